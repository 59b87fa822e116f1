import subprocess
import sys

import pytest


@pytest.mark.slow
def test_import_workspace_does_not_load_widgets_or_heavy_modules():
    script = "import sys, lcpde_gui.workspace; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"PySide6.QtWidgets", "numba", "scipy", "torch"} & set(modules)

import pytest

from lcpde.errors import LcpdeError
from lcpde.project.contents import Project


def test_sweep_controller_without_pairs(workspace):
    assert not workspace.path_sweep.can_start()
    with pytest.raises(LcpdeError, match="no pairs"):
        workspace.path_sweep.require_pairs()


@pytest.mark.slow
def test_sweep_controller_resets_with_project(workspace, fast_training_setup, wait_until_idle):
    sweep, updates = workspace.path_sweep, []
    sweep.points_changed.connect(updates.append)
    sweep.start("LambdaPath", lambdas=[0.001, 0.01])
    wait_until_idle()
    assert [point.values["lambda"] for point in updates[-1]] == [0.001, 0.01]
    workspace.document.restore(Project(), None)
    assert updates[-1] == [] and sweep.study is None

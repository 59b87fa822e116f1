import os
import subprocess
import sys

import pytest

from lcpde.cli import COMMANDS
from support.pair_directories import run_command


def run_in_subprocess(*arguments, python_flags=(), **environment):
    command = [sys.executable, *python_flags, "-m", "lcpde", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["--help"], ["methods"], *([command, "--help"] for command in COMMANDS)]
)
def test_main_help_and_methods_avoid_slow_imports(arguments):
    lines = (
        run_in_subprocess(*arguments, python_flags=["-X", "importtime"])
        .stderr.decode()
        .splitlines()
    )
    imported = {line.split("|")[-1].strip().split(".")[0] for line in lines}
    assert "lcpde" in imported
    assert not imported & {"numba", "scipy", "PySide6", "pyqtgraph", "torch", "matplotlib"}


@pytest.mark.parametrize("arguments", [[], ["polish"], ["train"], ["show"], ["methods", "magic"]])
def test_main_usage_error_exits_with_2(arguments, capsys):
    assert run_command(*arguments) == 2
    stdout, stderr = capsys.readouterr()
    assert not stdout and "error" in stderr


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_main_transliterates_unencodable_characters(model_path, encoding):
    assert b"du" in run_in_subprocess("show", model_path, PYTHONIOENCODING=encoding).stdout


def test_main_broken_pipe_prints_no_traceback():
    command = [sys.executable, "-m", "lcpde", "methods"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()

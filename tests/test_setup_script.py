"""Tests of run.py, with pip and the system's package manager mocked."""

import importlib.util
import sys
from pathlib import Path

import pytest


@pytest.fixture
def script(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("run", Path(__file__).parents[1] / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.PROJECT_ROOT = module.VENV_DIRECTORY = module.SCRIPTS_DIRECTORY = tmp_path
    module.commands, module.exit_status = [], 0

    def record_command(command, **_):
        module.commands.append(command)
        return module.exit_status

    monkeypatch.setattr("subprocess.call", record_command)
    monkeypatch.setattr("shutil.which", lambda name: name in ("apt-get", "env", "sudo"))
    return module


def test_install_project_skips_unchanged_requirements(script):
    for requirements, extras in [("a", ""), ("a", ""), ("a", "[test]"), ("a", ""), ("b", "")]:
        (script.PROJECT_ROOT / "pyproject.toml").write_text(requirements)
        script.install_project(extras)
    assert [command[-1] for command in script.commands] == [".", ".[test]", "."]


def test_install_project_retries_after_failure(script):
    (script.PROJECT_ROOT / "pyproject.toml").touch()
    script.exit_status = 1
    for _ in range(2):
        with pytest.raises(SystemExit, match="pip could not"):
            script.install_project("")


def test_install_qt_libraries_as_root_installs_only_missing(script, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0, raising=False)
    script.can_load_library = lambda name: name != "libEGL.so.1"
    script.install_qt_libraries()
    assert script.commands[-1][-4:] == ["apt-get", "install", "-y", "libegl1"]


def test_install_qt_libraries_without_permission_prints_command(script, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    script.can_load_library, script.exit_status = lambda name: name != "libEGL.so.1", 1
    with pytest.raises(SystemExit, match="sudo apt-get update && sudo apt-get install -y libegl1"):
        script.install_qt_libraries()
    assert script.commands == [["sudo", "-n", "true"]]


def test_run_tool_forwards_arguments_and_exit_status(script):
    python = Path(sys.executable)
    script.SCRIPTS_DIRECTORY = python.parent
    name = python.name.removesuffix(".exe")
    assert script.main(["tool", name, "-c", "raise SystemExit(3)"]) == 3
    assert script.commands == []


@pytest.mark.parametrize(
    ("arguments", "expected_message"), [([], "usage"), (["ruff"], "'ruff' is not installed")]
)
def test_run_tool_missing_tool_exits_without_installing(script, arguments, expected_message):
    with pytest.raises(SystemExit, match=expected_message):
        script.main(["tool", *arguments])
    assert script.commands == []

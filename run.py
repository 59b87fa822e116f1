"""Install LCPDE in .venv, then run or test it. Requires only Python 3.11 or newer.

python run.py [PATH ...]              open the window
python run.py test [PYTEST_ARGS ...]  install the development tools and run the tests
python run.py setup                   install only
python run.py lcpde COMMAND ...       run the command line
python run.py tool NAME [ARGS ...]    run a tool that is installed in .venv, such as ruff
"""

from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = PROJECT_ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
VENV_PYTHON = SCRIPTS_DIRECTORY / ("python.exe" if os.name == "nt" else "python")

# Shared libraries that Qt loads but its wheels omit, mapped to their Debian packages.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libOpenGL.so.0": "libopengl0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xinerama.so.0": "libxcb-xinerama0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def main(arguments: list[str]) -> int:
    """Run the command in `arguments` and return its exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("LCPDE requires Python 3.11 or newer.")
    command = arguments[0] if arguments else ""
    if command in ("-h", "--help"):
        print(__doc__)
        return 0
    if command == "tool":
        return run_tool(arguments[1:])
    create_venv()
    install_project("[test]" if command == "test" else "")
    if command == "lcpde":
        return run_process([VENV_PYTHON, "-m", *arguments])
    if sys.platform == "linux":
        install_qt_libraries()
    if command == "setup":
        print(f"The commands lcpde and lcpde-gui are in {SCRIPTS_DIRECTORY}")
        return 0
    if command == "test":
        os.chdir(PROJECT_ROOT)
        return run_process([VENV_PYTHON, "-m", "pytest", *arguments[1:]])
    return run_process([SCRIPTS_DIRECTORY / "lcpde-gui", *arguments])


def run_tool(arguments: list[str]) -> int:
    """Run the executable `arguments[0]` from .venv. Install nothing, because git hooks call it."""
    if not arguments:
        sys.exit("usage: python run.py tool NAME [ARGS ...]")
    name, *tool_arguments = arguments
    executable = SCRIPTS_DIRECTORY / (f"{name}.exe" if os.name == "nt" else name)
    if not executable.is_file():
        sys.exit(
            f"{name!r} is not installed in {SCRIPTS_DIRECTORY}. "
            "`python run.py test` installs the development tools."
        )
    return run_process([executable, *tool_arguments])


def create_venv() -> None:
    """Create the virtual environment, unless it exists and has pip."""
    if VENV_PYTHON.exists() and any(SCRIPTS_DIRECTORY.glob("pip*")):
        return
    if not importlib.util.find_spec("ensurepip"):
        package = f"python{sys.version_info.major}.{sys.version_info.minor}-venv"
        install_system_packages(["apt-get", "install", "-y", package], "Python's venv support")
        importlib.invalidate_caches()
    print_status(f"Creating {VENV_DIRECTORY}")
    venv.create(
        VENV_DIRECTORY, with_pip=True, clear=not VENV_PYTHON.exists(), symlinks=os.name != "nt"
    )


def install_project(extras: str) -> None:
    """Install in editable mode if pyproject.toml or `PROJECT_ROOT` changed, or `extras` is new."""
    configuration = (PROJECT_ROOT / "pyproject.toml").read_bytes()
    expected_stamp = hashlib.sha256(os.fsencode(PROJECT_ROOT) + configuration).hexdigest() + extras
    stamp_path = VENV_DIRECTORY / "lcpde-installed.txt"
    if stamp_path.exists() and stamp_path.read_text().startswith(expected_stamp):
        return
    print_status("Installing LCPDE and its dependencies. This takes a minute or two, once.")
    pip_install = [VENV_PYTHON, "-m", "pip", "install", "--disable-pip-version-check"]
    if subprocess.call([*pip_install, "-e", "." + extras], cwd=PROJECT_ROOT, stdout=sys.stderr):
        sys.exit("pip could not install LCPDE; see its output above.")
    stamp_path.write_text(expected_stamp)


def install_qt_libraries() -> None:
    """Install the entries of `QT_LIBRARIES` that cannot be loaded."""
    missing = [library for library in QT_LIBRARIES if not can_load_library(library)]
    if not missing:
        return
    if shutil.which("apt-get"):
        command = ["apt-get", "install", "-y", *(QT_LIBRARIES[library] for library in missing)]
    elif package_manager := next(filter(shutil.which, ["dnf", "zypper"]), None):
        command = [package_manager, "install", "-y", *(f"{name}()(64bit)" for name in missing)]
    else:
        names = ", ".join(missing)
        print_status(f"If the window does not open, install the packages that provide {names}")
        return
    install_system_packages(command, "Qt's system libraries")


def can_load_library(name: str) -> bool:
    """Return whether the dynamic loader can load the shared library `name`."""
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def install_system_packages(install_command: list[str], description: str) -> None:
    """Run `install_command` as root or with passwordless sudo; otherwise print it and exit."""
    commands = [["apt-get", "update"]] if install_command[0] == "apt-get" else []
    commands.append(install_command)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not sudo or try_command(["sudo", "-n", "true"], stderr=subprocess.DEVNULL):
        print_status(f"Installing {description}")
        prefix = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive"]
        # One unreachable source fails `apt-get update`, so only the last result counts.
        results = [try_command(prefix + command) for command in commands]
        if results[-1]:
            return
    command_line = " && ".join(shlex.join(sudo + command) for command in commands)
    sys.exit(f"Missing {description}. Run this command, then try again:\n\n    {command_line}\n")


def try_command(command: list[str], stderr: int | None = None) -> bool:
    """Run `command` and return whether it exists and exits with status 0."""
    if not shutil.which(command[0]):
        return False
    return subprocess.call(command, stdout=sys.stderr, stderr=stderr) == 0


def run_process(command: list[str | Path]) -> int:
    """Run `command` and return its exit status. Ignore Ctrl-C, which the child process handles."""
    process = subprocess.Popen(command)
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:
            continue


def print_status(message: str) -> None:
    """Print `message` to stderr."""
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

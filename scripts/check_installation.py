"""Install LCPDE from a wheel and from a git URL, and run a smoke test on each installation.

The virtual environment is new and outside the checkout, and the installation is made read-only.
"""

import os
import shutil
import stat
import subprocess
import sys
import time
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

PROJECT_ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    with TemporaryDirectory() as name:
        work_directory = Path(name).resolve()
        venv.create(work_directory / "environment", with_pip=True)
        bin_directory = work_directory / "environment" / ("Scripts" if os.name == "nt" else "bin")
        pip = [bin_directory / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
        repository = create_snapshot_repository(work_directory / "repository")
        build_command = [*pip, "wheel", "--no-deps", "--wheel-dir", work_directory, repository]
        run_command(build_command, work_directory)
        (wheel,) = work_directory.glob("*.whl")
        for source in wheel, f"git+{repository.as_uri()}":
            start_time = time.monotonic()
            run_command([*pip, "install", "--no-compile", source], work_directory)
            check_installation(bin_directory, work_directory)
            run_command([*pip, "uninstall", "--yes", "lcpde"], work_directory)
            print(f"{source} passed ({time.monotonic() - start_time:.0f} s)", flush=True)


def create_snapshot_repository(directory: Path) -> Path:
    """Commit a copy of the working tree, without ignored files, to a repository in `directory`."""
    ignore = shutil.ignore_patterns(".git", ".venv", ".*_cache")
    shutil.copytree(PROJECT_ROOT, directory, ignore=ignore)
    git = ["git", "-c", "user.name=check", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in "init --quiet", "add --all", "commit --quiet -m copy", "clean --quiet -Xdf":
        run_command([*git, *command.split()], directory)
    return directory


def check_installation(bin_directory: Path, work_directory: Path) -> None:
    """Run the smoke test, and check that it caches the kernels outside the installation."""
    package_paths = list(bin_directory.parent.glob("**/site-packages/lcpde*"))
    with TemporaryDirectory(dir=work_directory) as name:
        home = Path(name)
        os.environ.update(
            LCPDE_CACHE=str(home / "cache"),
            LCPDE_STATE=str(home / "state"),
            PYTHONPYCACHEPREFIX=str(work_directory / "bytecode"),
            QT_QPA_PLATFORM="offscreen",
        )
        set_writable(package_paths, False)
        package_mtimes = get_mtimes(package_paths)
        run_command([bin_directory / "lcpde-gui", "--version"], home)
        run_command([bin_directory / "python", PROJECT_ROOT / "scripts/run_smoke_test.py"], home)
        kernel_mtimes = get_mtimes(list(home.glob("cache/**/*.nbc")))
        apply_command = [bin_directory / "lcpde", "apply", "auto", "noisy.png", "-o", "clean.png"]
        run_command(apply_command, home)
        if not kernel_mtimes or get_mtimes(list(home.glob("cache/**/*.nbc"))) != kernel_mtimes:
            sys.exit("The kernels were not cached in LCPDE_CACHE: `lcpde apply` recompiled them.")
        # File permissions do not restrict an administrator, so also compare modification times.
        if get_mtimes(package_paths) != package_mtimes:
            sys.exit("LCPDE modified files of its installation in site-packages.")
        set_writable(package_paths, True)


def list_recursively(roots: list[Path]) -> list[Path]:
    return [path for root in roots for path in (root, *root.rglob("*"))]


def get_mtimes(roots: list[Path]) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in list_recursively(roots)}


def set_writable(roots: list[Path], is_writable: bool) -> None:
    for path in list_recursively(roots):
        path.chmod(path.stat().st_mode & ~0o222 | stat.S_IWUSR * is_writable)


def run_command(command: list, working_directory: Path) -> None:
    subprocess.run(command, cwd=working_directory, check=True, timeout=900)


if __name__ == "__main__":
    main()

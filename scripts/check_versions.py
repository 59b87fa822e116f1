"""Run the tests in an environment with other versions of the dependencies or of Python.

    python scripts/check_versions.py --oldest|--newest DIRECTORY [PYTEST_ARGS]

    --oldest   every dependency at the lowest version that pyproject.toml allows
    --newest   the newest Python on conda-forge, which needs `micromamba`

The environment is created in DIRECTORY, or reused if it exists.
"""

import argparse
import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[1]
PROJECT_METADATA = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT_METADATA["optional-dependencies"]
TEST_TOOLS = [
    requirement
    for requirement in EXTRAS["test"]
    if requirement.startswith(("cvxpy", "hypothesis", "pytest"))
]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    mode_group = parser.add_mutually_exclusive_group(required=True)
    mode_group.add_argument("--oldest", action="store_true")
    mode_group.add_argument("--newest", action="store_true")
    parser.add_argument(
        "--neural", action="store_true", help="also install PyTorch (gigabytes on Linux)"
    )
    parser.add_argument("directory", type=Path)
    arguments, pytest_arguments = parser.parse_known_args()
    directory, extras = arguments.directory.resolve(), ["cluster", *["neural"] * arguments.neural]

    python = create_venv(directory) if arguments.oldest else create_conda_environment(directory)
    pins = get_minimum_pins(extras) if arguments.oldest else []
    project_requirement = f"{PROJECT_ROOT}[{','.join(extras)}]"
    install_command = [python, "-m", "pip", "install", "--no-compile", "--only-binary", ":all:"]
    if subprocess.call([*install_command, *pins, *TEST_TOOLS, "-e", project_requirement]):
        return 1
    return subprocess.call([python, "-m", "pytest", *pytest_arguments], cwd=PROJECT_ROOT)


def get_minimum_pins(extras: list[str]) -> list[str]:
    """Return the required dependencies and those of `extras`, pinned to their lower bounds."""
    extra_requirements = [requirement for extra in extras for requirement in EXTRAS[extra]]
    return [
        requirement.replace(">=", "==")
        for requirement in PROJECT_METADATA["dependencies"] + extra_requirements
    ]


def create_venv(directory: Path) -> Path:
    """Create a virtual environment in `directory`, and return its interpreter."""
    venv.create(directory, with_pip=True)
    return directory / ("Scripts" if os.name == "nt" else "bin") / "python"


def create_conda_environment(directory: Path) -> Path:
    """Create an environment with the newest Python if needed, and return its interpreter."""
    if not directory.exists():
        command = ["micromamba", "create", "-y", "-p", str(directory), "-c", "conda-forge"]
        subprocess.run([*command, "python", "pip"], check=True)
    return directory / ("" if os.name == "nt" else "bin") / "python"


if __name__ == "__main__":
    sys.exit(main())

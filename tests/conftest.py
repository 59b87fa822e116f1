"""Fixtures and Hypothesis settings for all tests."""

import os
from pathlib import Path

import hypothesis
import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

# No deadline, because the first example may have to wait for a kernel to compile.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Return the directory of public datasets outside the repository, or skip the test."""
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("../shared/data is absent")
    return directory


@pytest.fixture(autouse=True)
def isolated_user_settings(tmp_path_factory, monkeypatch):
    """Redirect settings and autosaves to a temporary directory. The kernel cache stays shared."""
    home = tmp_path_factory.mktemp("user")
    for category in ("CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{category}_HOME", str(home / category.lower()))
    monkeypatch.setenv("LCPDE_STATE", str(home / "state"))
    return home

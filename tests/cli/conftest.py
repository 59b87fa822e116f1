import pytest

import lcpde
from support.pair_directories import FAST_SETTINGS, write_pairs


@pytest.fixture(scope="session")
def pair_directory(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("pairs"))


@pytest.fixture(scope="session")
def model_path(pair_directory, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "small.lcpde"
    lcpde.train(pair_directory, "lcpde", **FAST_SETTINGS).save(path)
    return path

"""Checks that the optional extras are installed, without importing them."""

from importlib.util import find_spec

from lcpde.errors import LcpdeError

NEURAL_INSTALL_COMMAND = 'pip install ".[neural]"'
CLUSTER_INSTALL_COMMAND = 'pip install ".[cluster]"'
_NEURAL_MODULES = "torch", "torchdiffeq", "gymnasium", "stable_baselines3"


def has_neural_extra() -> bool:
    return all(map(find_spec, _NEURAL_MODULES))


def require_neural_extra(feature_name: str) -> None:
    """Raise `LcpdeError`, naming `feature_name`, unless the `neural` extra is installed."""
    if not has_neural_extra():
        raise _create_missing_extra_error(
            f"{feature_name} needs PyTorch and related packages", NEURAL_INSTALL_COMMAND
        )


def require_cluster_extra() -> None:
    """Raise `LcpdeError` unless the `cluster` extra is installed."""
    if not find_spec("distributed"):
        raise _create_missing_extra_error(
            "running on a cluster needs Dask", CLUSTER_INSTALL_COMMAND
        )


def _create_missing_extra_error(requirement: str, command: str) -> LcpdeError:
    return LcpdeError(
        f"{requirement}. In the project's folder, with LCPDE's environment active, run:\n{command}"
    )

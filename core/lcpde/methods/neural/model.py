"""The base class of the models that contain a network."""

from copy import copy
from typing import Self

import numpy as np

from lcpde.errors import LcpdeError
from lcpde.methods.neural.network import Network, get_checked_array
from lcpde.model.base import Model
from lcpde.model.capabilities import AdaptiveStopping


class NetworkModel(Model):
    """A model whose `arrays` hold the weights of `network`. Implements `TimeStepping`."""

    is_slow = True
    tile_pixels = 1 << 18
    network: Network
    time_steps: int
    last_step: int | None = None
    active_step_count: int | None = None
    """The number of time steps to take, or None if the model selects it for each image."""

    def load_weights(self, network: Network) -> None:
        """Load `arrays` into `network`, and store it as `self.network` in inference mode."""
        self.network = network.load_arrays(self.arrays).requires_grad_(False).eval()

    def get_positive_scalar(self, name: str) -> float:
        """Return the value of the one-element array `name`; raise `LcpdeError` unless positive."""
        value = get_checked_array(self.arrays, name, (1,)).item()
        if value < np.finfo(np.float32).tiny:
            raise LcpdeError(f"array {name!r} is {value:g}; expected a positive value")
        return value

    def get_stored_channel_count(self) -> int:
        """Return the value of the array `channels`; raise `LcpdeError` unless it is 1 or 3."""
        if (channel_count := self.get_positive_scalar("channels")) not in (1, 3):
            raise LcpdeError(
                f"array 'channels' is {channel_count:g}; expected 1 (grey) or 3 (colour)"
            )
        return int(channel_count)

    def until(self, step: int) -> Self:
        model = copy(self)
        model.active_step_count = min(max(step, 0), self.time_steps)
        is_truncated = step < self.time_steps or isinstance(self, AdaptiveStopping)
        model.last_step = model.active_step_count if is_truncated else None
        return model


def encode_scalars(values: dict[str, float]) -> dict[str, np.ndarray]:
    """Return `values` as one-element arrays, for `NetworkModel.get_positive_scalar`."""
    return {name: np.array([value], np.float32) for name, value in values.items()}

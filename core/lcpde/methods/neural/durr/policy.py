"""The stop policy of DURR: a Q-network that is evaluated with NumPy."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lcpde.methods.neural.durr.restorer import OBSERVATION_SIZE
from lcpde.methods.neural.network import get_checked_array

STOP, CONTINUE = 0, 1
HIDDEN_SIZES = 64, 64
_LAYER_SIZES = OBSERVATION_SIZE, *HIDDEN_SIZES, 2


class Episode(NamedTuple):
    """The observation and the PSNR in dB at every time step, for one noisy image."""

    observations: np.ndarray
    psnr: np.ndarray


class StopPolicy(NamedTuple):
    """Selects `STOP` or `CONTINUE`, whichever has the higher action value."""

    layers: list[tuple[np.ndarray, np.ndarray]]
    """The weight and bias of each layer of the Q-network."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "StopPolicy | None":
        """Return the policy that is stored in a model's `arrays`, or None if there is none."""
        if not any(name.startswith("policy.") for name in arrays):
            return None
        return cls(
            [
                (
                    get_checked_array(arrays, f"policy.{index}.weight", (output_size, input_size)),
                    get_checked_array(arrays, f"policy.{index}.bias", (output_size,)),
                )
                for index, (input_size, output_size) in enumerate(pairwise(_LAYER_SIZES))
            ]
        )

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"policy.{index}.{name}": array
            for index, layer in enumerate(self.layers)
            for name, array in zip(("weight", "bias"), layer, strict=True)
        }

    def should_stop(self, observations: np.ndarray) -> np.ndarray:
        """Return a boolean for each of the (..., OBSERVATION_SIZE) `observations`."""
        activations = observations
        for weight, bias in self.layers[:-1]:
            activations = np.maximum(activations @ weight.T + bias, 0)
        weight, bias = self.layers[-1]
        return (activations @ weight.T + bias).argmax(axis=-1) == STOP

    def compute_regret(self, episodes: list[Episode]) -> float:
        """Return the mean PSNR loss in dB, relative to each episode's best stop step."""
        observations, psnr = map(np.array, zip(*episodes, strict=True))
        stop_flags = self.should_stop(observations)
        stop_flags[:, -1] = True
        return float((psnr.max(1) - psnr[np.arange(len(psnr)), stop_flags.argmax(1)]).mean())

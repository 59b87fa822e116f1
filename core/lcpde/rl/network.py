"""Policy inference and policy files: a multilayer perceptron in NumPy."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from os import PathLike
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np

from lcpde.errors import LcpdeError

HIDDEN_SIZES = 32, 32


@dataclass(frozen=True)
class PolicySpec:
    """The name of a policy, and the sizes of its observation and action vectors."""

    name: str
    observation_size: int
    action_size: int

    @property
    def layer_shapes(self) -> list[tuple[int, int]]:
        """The shape (input size + 1, output size) of each layer; the last row is the bias."""
        layer_sizes = self.observation_size, *HIDDEN_SIZES, self.action_size
        return [(layer_sizes[i] + 1, layer_sizes[i + 1]) for i in range(len(layer_sizes) - 1)]


@dataclass(frozen=True)
class Policy:
    """A multilayer perceptron with tanh activations, laid out as in `PolicySpec.layer_shapes`."""

    layers: list[np.ndarray]

    def compute_actions(self, observations: np.ndarray) -> np.ndarray:
        """Map (..., observation_size) `observations` to (..., action_size) actions in ±1."""
        *hidden_layers, output_layer = self.layers
        # Multiply row by row: BLAS runs matrix products on threads, which stall under load.
        rows = observations[..., None, :]
        for layer in hidden_layers:
            rows = np.tanh(rows @ layer[:-1] + layer[-1])
        return np.clip(rows @ output_layer[:-1] + output_layer[-1], -1, 1)[..., 0, :]

    def write(self, file: BinaryIO) -> None:
        """Write the weights to `file`, as an .npz archive of one flat float32 array."""
        np.savez(file, np.concatenate([layer.ravel() for layer in self.layers], dtype="<f4"))


def create_untrained_policy(spec: PolicySpec) -> Policy:
    """Return a policy whose actions are all 0, which is the starting point of training."""
    return Policy([np.zeros(shape) for shape in spec.layer_shapes])


@cache
def load_pretrained_policy(spec: PolicySpec) -> Policy:
    """Return the policy named `spec.name` from the package's resources."""
    return read_policy(str(files("lcpde.resources") / "policies" / f"{spec.name}.npz"), spec)


def read_policy(path: str | PathLike[str], spec: PolicySpec) -> Policy:
    """Read a file that `Policy.write` wrote. Raise `LcpdeError` if it does not match `spec`."""
    end_offsets = np.cumsum(
        [row_count * column_count for row_count, column_count in spec.layer_shapes]
    )
    try:
        with ZipFile(path) as archive, archive.open("arr_0.npy") as member:
            np.lib.format.read_magic(member)
            header = np.lib.format.read_array_header_1_0(member)
            weights = np.frombuffer(member.read(4 * int(end_offsets[-1])), "<f4").astype(float)
    except (BadZipFile, KeyError, ValueError) as error:
        raise LcpdeError(
            f"{path} is not a policy file; expected an .npz archive of weights"
        ) from error
    has_expected_layout = (
        header == ((len(weights),), False, np.dtype("<f4")) and len(weights) == end_offsets[-1]
    )
    if not (has_expected_layout and np.isfinite(weights).all()):
        raise LcpdeError(
            f"{path} does not contain a {spec.name} policy; "
            f"expected {end_offsets[-1]} finite float32 weights"
        )
    flat_layers = np.split(weights, end_offsets[:-1])
    return Policy(
        [
            flat_layer.reshape(shape)
            for flat_layer, shape in zip(flat_layers, spec.layer_shapes, strict=True)
        ]
    )

"""Transforms the patches of one pair into a PDE's training data: u(0) and the target."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lcpde.data.patch_dataset import Patch, PatchGroup
from lcpde.kernels.planes import to_planes
from lcpde.methods.pde.common.initial_condition import InitialCondition

PlanePair = tuple[np.ndarray, np.ndarray]
"""u(0) and the target, each of shape (channels, height, width)."""


@dataclass(frozen=True)
class TrainingImage:
    """A `PatchGroup` with its initial condition. Each `basis` maps colors to the PDE's channels."""

    group: PatchGroup[Patch]
    initial_condition: InitialCondition
    exposure: tuple[float, float] = 1.0, 0.0
    """The gain and offset of this target relative to the other pairs; the transform undoes them."""

    def iterate_planes(self, basis: np.ndarray) -> Iterator[PlanePair]:
        """Yield the planes of each patch."""
        return (self._transform_patch(patch, basis) for patch in self.group.patches)

    def sample_planes(
        self, rng: np.random.Generator, shape: tuple[int, ...], basis: np.ndarray
    ) -> PlanePair:
        """Return the planes of a random crop of `shape`, clipped to the size of the image."""
        condition = self.initial_condition
        crop, inner_region = self.group.sample_crop(shape, rng, condition.halo, condition.period)
        initial_state, target = self._transform_patch(crop, basis)
        slices = (slice(None), *inner_region.slices)
        return initial_state[slices], target[slices]

    def _transform_patch(self, patch: Patch, basis: np.ndarray) -> PlanePair:
        gain, offset = self.exposure
        matrix = basis.sum(1, keepdims=True) if patch.target.shape[-1] == 1 else basis
        color_map = np.column_stack([matrix, -offset * basis.sum(1)]) / gain
        initial_state = self.initial_condition.compute_planes(patch.input, basis)
        return initial_state, to_planes(patch.target, color_map)

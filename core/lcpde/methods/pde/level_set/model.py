"""Applies a learned level-set equation."""

import numpy as np

from lcpde.kernels.level_set import REACTION_COUNT, count_invariants, evolve
from lcpde.kernels.planes import to_planes
from lcpde.measure.thresholds import IntensityStatistics
from lcpde.methods.pde.common.model import SparseModel
from lcpde.methods.pde.level_set import EXTRA_LEVELS, description
from lcpde.model.description import Equation, Heatmap
from lcpde.model.segmentation import SegmentationModel
from lcpde.model.tile_processor import TileContext
from lcpde.settings import Settings


def get_weights_shape(settings: Settings, channel_count: int) -> tuple[int, int, int, int]:
    """Return (steps, levels, terms, reactions). The terms are the invariants, the bias and α."""
    term_count = count_invariants(channel_count) + 2
    return settings["time_steps"], settings["levels"] + EXTRA_LEVELS, term_count, REACTION_COUNT


class LevelSetModel(SparseModel, SegmentationModel):
    """∂φ/∂t = Σₖ αₖ σ(zₖ), summed over levels, with zₖ = bias + Σⱼ wⱼ invⱼ. Objects have φ > 0."""

    sparse_array_name = "w"
    statistics_key = "intensity_statistics"
    tile_pixels = 1 << 21

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        gray_invariant_count = count_invariants(1)
        self.channels_in: int = (
            1 if np.shape(arrays.get("w", ()))[3:] == (gray_invariant_count,) else 3
        )
        step_count, level_count, term_count, reaction_count = get_weights_shape(
            settings, self.channels_in
        )
        bias_shape = step_count, level_count, reaction_count
        self.check_array_shapes(
            {
                "w": (*bias_shape, term_count - 2),
                "bias": bias_shape,
                "rate": bias_shape,
                "start": (1,),
            }
        )
        sections = (
            arrays["w"].swapaxes(2, 3),
            arrays["bias"][:, :, None],
            arrays["rate"][:, :, None],
        )
        self.weights = np.ascontiguousarray(np.concatenate(sections, axis=2), np.float32)
        self.initial_scale = float(arrays["start"][0])
        self.alignment = 2 ** (level_count - 1)
        # A step's radius is 3 coarsest-level cells: downsampling, the stencil, and upsampling.
        self.halo = 3 * self.alignment * step_count

    def compute_image_statistics(self, pixels: np.ndarray) -> IntensityStatistics:
        return IntensityStatistics.from_pixels(pixels)

    def compute_level_set(
        self, tile: np.ndarray, context: TileContext[IntensityStatistics]
    ) -> np.ndarray:
        planes = to_planes(
            tile, context.image_statistics.get_color_transform(tile.shape[2], self.channels_in)
        )
        phi = evolve(planes, self.initial_scale, self.weights[: self.active_step_count])
        return phi[context.output_region.slices]

    def equations(self) -> list[Equation]:
        return description.build_equations(self.arrays, self.channels_in)

    def heatmaps(self) -> list[Heatmap]:
        return description.build_heatmaps(self.arrays["w"], self.channels_in)

"""Models and images for preview tests. The models need no kernel compilation."""

from threading import Event

import numpy as np

from lcpde._utils.cancellation import check_cancelled
from lcpde.errors import DivergedError
from lcpde.image.dtypes import from_float, to_float
from lcpde.model.base import Model

LARGE_IMAGE = np.random.default_rng(0).integers(0, 256, (1200, 1600), np.uint8)
SLOW_SECONDS_PER_PIXEL = 1e-5


class HeatModel(Model):
    """The heat equation. Term 0 is the second derivative along x, and term 1 that along y."""

    def __init__(self, rates=(0.2, 0.2), time_steps=3, gain=1.0):
        super().__init__("diffusion", {}, {"rates": np.array(rates, np.float32)})
        self.rates, self.time_steps, self.halo, self.gain = rates, time_steps, time_steps, gain
        self.coefficients, self.last_step = self.arrays["rates"], None
        self.processed_shapes = []

    def process_tile(self, tile, context, out):
        if not np.isfinite(self.rates).all():
            raise DivergedError(f"rates {self.rates} are not finite")
        self.processed_shapes.append(context.output_region.shape)
        u = to_float(tile)
        for _ in range(self.time_steps):
            padded = np.pad(u, ((1, 1), (1, 1), (0, 0)), "edge")
            u_xx = padded[1:-1, 2:] + padded[1:-1, :-2] - 2 * u
            u_yy = padded[2:, 1:-1] + padded[:-2, 1:-1] - 2 * u
            u = u + np.float32(context.strength) * (self.rates[0] * u_xx + self.rates[1] * u_yy)
        out[:] = from_float(self.gain * u[context.output_region.slices], out.dtype)

    def equations(self):
        return []

    def remove_terms(self, term_indices):
        rates = [0.0 if index in term_indices else rate for index, rate in enumerate(self.rates)]
        return HeatModel(rates, self.time_steps, self.gain)

    def until(self, step):
        return HeatModel(self.rates, step, self.gain)


class BlockingModel(HeatModel):
    """One heat step. Full-resolution tiles from `blocked_row` on wait until `unblocked` is set."""

    tile_pixels = 200 * 200

    def __init__(self):
        super().__init__(time_steps=1)
        self.blocked_row, self.unblocked = 0, Event()
        self.exact_tile_sizes = []

    def compute_image_statistics(self, pixels):
        return len(pixels) == len(LARGE_IMAGE)

    def process_tile(self, tile, context, out):
        is_exact, top = context.image_statistics, context.input_region.top + self.halo
        while is_exact and top >= self.blocked_row and not self.unblocked.wait(0.01):
            check_cancelled(context.cancel)
        super().process_tile(tile, context, out)
        if is_exact:
            self.exact_tile_sizes.append(context.output_region.size)


def create_noisy_pair():
    """Return a noisy and a clean uint8 image of shape (96, 128, 3)."""
    rows, columns = np.mgrid[:96, :128]
    clean = 0.5 + 0.3 * np.sin(rows / 9)[..., None] * np.cos(columns[..., None] / [7, 11, 13])
    noise = np.random.default_rng(0).normal(0, 0.05, clean.shape)
    return from_float(clean + noise, np.uint8), from_float(clean, np.uint8)

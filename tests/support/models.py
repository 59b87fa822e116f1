"""A model with a trivially predictable result that needs no kernel compilation."""

import numpy as np

from lcpde.image.dtypes import from_float, to_float
from lcpde.model.base import Model


class InvertModel(Model):
    """Maps each value u to 1 - u on the 0..1 scale."""

    halo = 0

    def __init__(self):
        super().__init__("invert", {}, {})

    def process_tile(self, tile, context, out):
        out[:] = from_float(1 - to_float(tile[context.output_region.slices]), out.dtype)

    def equations(self):
        return []


def generate_noise(shape, dtype=np.uint8, seed=0):
    return from_float(np.random.default_rng(seed).random(shape, np.float32), dtype)

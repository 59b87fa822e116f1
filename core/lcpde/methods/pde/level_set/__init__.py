"""The `diffusion` method for segmentation: a level-set equation whose speed is a sparse sum."""

from lcpde.methods.base import Implementation

IMPLEMENTATION = Implementation(
    "lcpde.methods.pde.level_set.trainer:LevelSetTrainer",
    "lcpde.methods.pde.level_set.model:LevelSetModel",
)
EXTRA_LEVELS = 2
"""Pyramid levels added to the `levels` setting, because objects are larger than noise."""

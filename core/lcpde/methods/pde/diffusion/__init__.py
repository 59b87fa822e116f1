"""Method `diffusion`: anisotropic diffusion whose conductance is a sparse sum of invariants."""

from lcpde.methods.base import Method
from lcpde.methods.pde import level_set
from lcpde.methods.pde.common import GROUP, create_solver_settings
from lcpde.model.task_types import SEGMENT, TASK_SETTING
from lcpde.settings import Setting

EFFORT_SETTING = Setting(
    "effort", "Effort", str, "standard",
    "draft trains fastest; best takes minutes and gives a more accurate, somewhat slower model.",
    choices=("draft", "standard", "best"),
    presets={
        "draft": {"time_steps": 2, "minibatch_steps": 150, "crops": 48},
        "best": {"time_steps": 6, "minibatch_steps": 6000, "crops": 512, "lambda": 1e-4},
    },
)  # fmt: skip
LEVELS_SETTING = Setting(
    "levels", "Scales", int, 4,
    "Pyramid levels. Each additional level removes noise that is twice as coarse.",
    limits=(1, 5), is_advanced=True,
)  # fmt: skip

METHOD = Method(
    name="diffusion",
    title="Learned diffusion",
    group=GROUP,
    summary="Multi-scale anisotropic diffusion whose conductance is a sparse sum of invariants.",
    settings=(
        EFFORT_SETTING,
        *create_solver_settings(
            penalty=3e-4, time_steps=3, iterations=6, minibatch_steps=500, crops=128
        ),
        LEVELS_SETTING,
        TASK_SETTING,
    ),
    trainer="lcpde.methods.pde.diffusion.trainer:DiffusionTrainer",
    model="lcpde.methods.pde.diffusion.model:DiffusionModel",
    alternatives={SEGMENT: level_set.IMPLEMENTATION},
)

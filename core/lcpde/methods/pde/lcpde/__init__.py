"""Method `lcpde`: Zhao, Hou, Lin and Fang's sparse combination of differential invariants."""

from lcpde.methods.base import Method
from lcpde.methods.pde.common import GROUP, create_solver_settings
from lcpde.settings import Setting

PRESET_SETTING = Setting(
    "preset", "Preset", str, "damped",
    "damped is stable on unseen images. paper is the published form: no damping, RGB, a zero "
    "border, the sum of squares, least-squares initialization and Algorithm 1. It can diverge.",
    choices=("damped", "paper"),
    presets={"paper": {"solver": "ista", "iterations": 100, "time_steps": 10}},
)  # fmt: skip

METHOD = Method(
    name="lcpde",
    title="Compact PDE (the paper's)",
    group=GROUP,
    summary="A sparse, time-varying sum of 37 differential invariants (6 for grey).",
    settings=(
        PRESET_SETTING,
        *create_solver_settings(
            penalty=4e-4, time_steps=16, iterations=20, minibatch_steps=1200, crops=96
        ),
    ),
    trainer="lcpde.methods.pde.lcpde.trainer:LcpdeTrainer",
    model="lcpde.methods.pde.lcpde.model:LcpdeModel",
)

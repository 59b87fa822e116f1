"""Method `lpde`: Liu, Lin, Zhang, Tang and Su's learned PDE, the predecessor of `lcpde`."""

from dataclasses import replace
from typing import Any

from lcpde.methods.base import Method
from lcpde.methods.pde.common import GROUP, create_solver_settings
from lcpde.methods.pde.lcpde import PRESET_SETTING

_SOLVER_SETTINGS = create_solver_settings(
    penalty=2e-5, time_steps=10, iterations=20, minibatch_steps=1000, crops=96
)
_SETTING_OVERRIDES: dict[str, dict[str, Any]] = {
    "lambda": {
        "help": "Weight of the L2 penalty. Higher values give smaller coefficients, not fewer."
    },
    "l0": {
        "help": "For the learned solver: initial estimate of the Lipschitz constant.",
        "is_advanced": True,
    },
    "eta": {
        "help": "For the learned solver: factor by which backtracking raises L.",
        "is_advanced": True,
    },
    "time_steps": {},
    "iterations": {"help": "Conjugate gradient iterations, in a run and in each resumption of it."},
    "solver": {
        "help": "cg is plain conjugate gradients; pcg adds a diagonal preconditioner; hybrid takes "
        "mini-batch steps before pcg; in learned, a trained policy sets the step and the momentum.",
        "choices": ("hybrid", "cg", "pcg", "learned"),
        "presets": {name: {"iterations": 100} for name in ("cg", "pcg", "learned")},
    },
    "minibatch_steps": {},
    "crops": {"help": "Size of the fixed set of crops on which conjugate gradients run."},
}

METHOD = Method(
    name="lpde",
    title="PDE with an indicator (LPDE)",
    group=GROUP,
    summary="The paper's predecessor: a further PDE for an indicator, 69 invariants, all in use.",
    settings=(
        replace(
            PRESET_SETTING,
            help=PRESET_SETTING.help.replace("Algorithm 1", "plain conjugate gradients"),
            presets={"paper": {"solver": "cg", "iterations": 100}},
        ),
        *(
            replace(setting, **_SETTING_OVERRIDES[setting.name])
            for setting in _SOLVER_SETTINGS
            if setting.name in _SETTING_OVERRIDES
        ),
    ),
    trainer="lcpde.methods.pde.lpde.trainer:LpdeTrainer",
    model="lcpde.methods.pde.lpde.model:LpdeModel",
)

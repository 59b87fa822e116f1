"""A learned finite-volume scheme for u_t + f(u)_x = 0. This module does not import Numba."""

from lcpde.conservation.fluxes import FLUXES
from lcpde.conservation.initial_conditions import PROFILES, RANDOM
from lcpde.settings import Setting

SETTINGS = (
    Setting("flux", "Flux", str, "burgers", "The flux function f.", choices=tuple(FLUXES)),
    Setting(
        "initial", "Initial data", str, "stairs", "u at time 0, on the periodic interval [0, 1).",
        choices=(*PROFILES, RANDOM),
    ),
    Setting("seed", "Seed", int, 0, "The seed of the random initial data.", limits=(0, 2**31 - 1)),
    Setting("cells", "Cells", int, 100, "The number of grid cells.", limits=(16, 4000)),
    Setting("time", "End time", float, 0.5, "The final value of t.", limits=(0.001, 100)),
    Setting(
        "refinement", "Refinement", int, 16,
        "The number of reference cells per grid cell.", limits=(2, 64),
    ),
)  # fmt: skip
ROUNDS_SETTING = Setting(
    "rounds", "Rounds", int, 150, "The number of policy training rounds.", limits=(1, 100_000)
)  # fmt: skip

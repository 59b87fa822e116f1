"""Code shared by the learned PDEs. This module defines their solver settings."""

from lcpde.settings import Setting

GROUP = "Learned PDEs"


def create_solver_settings(
    *, penalty: float, time_steps: int, iterations: int, minibatch_steps: int, crops: int
) -> tuple[Setting, ...]:
    """Return the solver settings, with the arguments as defaults. `penalty` is the default λ."""
    return (
        Setting(
            "lambda", "λ", float, penalty,
            "Weight of the L1 penalty. Higher values give fewer terms; too high reduces quality.",
            limits=(0, 1e6), slider=(1e-6, 1), is_logarithmic=True, is_live=True,
        ),
        Setting(
            "l0", "L₀", float, 1.0,
            "Initial estimate of the Lipschitz constant L. The step size is 1/L, so higher values "
            "give smaller steps.",
            limits=(1e-9, 1e12), slider=(1e-3, 1e5), is_logarithmic=True, is_live=True,
        ),
        Setting(
            "eta", "η", float, 2.0,
            "Factor by which backtracking raises L when a step is too long. It must exceed 1.",
            limits=(1.01, 100), slider=(1.05, 10), is_logarithmic=True, is_live=True,
        ),
        Setting(
            "time_steps", "Time steps", int, time_steps,
            "Explicit Euler steps of the PDE, each with its own coefficients.",
            limits=(1, 50),
        ),
        Setting(
            "iterations", "Iterations", int, iterations,
            "Backtracking iterations, in a run and in each resumption of it.",
            limits=(1, 100_000),
        ),
        Setting(
            "solver", "Solver", str, "hybrid",
            "hybrid takes mini-batch steps and then backtracks; ista is the paper's Algorithm 1; "
            "fista adds momentum, restarts and a diagonal metric to it; in learned, a trained "
            "policy sets the step and the momentum.",
            choices=("hybrid", "ista", "fista", "learned"),
            presets={name: {"iterations": 100} for name in ("ista", "fista", "learned")},
        ),
        Setting(
            "minibatch_steps", "Mini-batch steps", int, minibatch_steps,
            "Initial steps of the hybrid solver, each on new random crops.",
            limits=(0, 1_000_000), is_advanced=True,
        ),
        Setting(
            "crops", "Crops", int, crops,
            "Size of the fixed set of crops on which backtracking runs.",
            limits=(1, 4096), is_advanced=True,
        ),
    )  # fmt: skip

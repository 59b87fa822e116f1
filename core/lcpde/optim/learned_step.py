"""Proximal steps whose size and momentum a policy selects, with backtracking as the safeguard.

An iteration first backtracks to a proximal step (the safeguard step), which also measures the
curvature. It then computes the policy's trial step, and accepts it only if the objective decreases
sufficiently.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from lcpde.optim.backtracking import Ista
from lcpde.optim.problem import Iterate, L1Penalty, SmoothFunction, SolverParameters, StopReason
from lcpde.rl.network import Policy, PolicySpec, load_pretrained_policy

_MAX_OPTIMAL_STEP = 200.0
_MAX_COSINE = 0.95
_STEP_MULTIPLIER_RANGE = 0.3, 10.0


@dataclass(frozen=True)
class QuadraticModel:
    """A quadratic model of the objective along the safeguard step and the previous step.

    The policy observes it. Only `predicted_decrease` depends on the scale of the objective.
    """

    optimal_step: float
    """The optimal multiple of the safeguard step, without momentum."""
    predicted_decrease: float
    """The decrease of the objective at `optimal_step`."""
    cosine: float = 0.0
    """The cosine of the angle between the two directions, in the Hessian's inner product."""
    step_ratio: float = 0.0
    """The length of the optimal step over that of the previous step; 0 without a previous step."""
    optimal_momentum_only: float = 0.0
    """The optimal multiple of the previous step, without the safeguard step."""

    @classmethod
    def fit(
        cls,
        descent_rates: tuple[float, float],
        curvatures: tuple[float, float],
        cross_curvature: float,
    ) -> "QuadraticModel":
        """Build the model from negated slopes and second derivatives along the two directions.

        Each tuple is ordered (safeguard step, previous step).
        """
        descent_rate = max(descent_rates[0], 1e-150)
        curvature = max(curvatures[0], descent_rate / _MAX_OPTIMAL_STEP)
        step_only_fields = descent_rate / curvature, descent_rate * descent_rate / curvature / 2
        if not (mean_curvature := math.sqrt(curvature * max(curvatures[1], 0))):
            return cls(*step_only_fields)
        cosine = min(max(cross_curvature / mean_curvature, -_MAX_COSINE), _MAX_COSINE)
        return cls(
            *step_only_fields,
            cosine,
            descent_rate / mean_curvature,
            descent_rates[1] / curvatures[1],
        )

    @property
    def step_multiplier(self) -> float:
        """The step at the model's minimum, as a multiple of `optimal_step`."""
        if not self.step_ratio:
            return 1.0
        numerator = 1 - self.cosine * self.optimal_momentum_only / self.step_ratio
        multiplier = numerator / (1 - self.cosine**2)
        return min(max(multiplier, _STEP_MULTIPLIER_RANGE[0]), _STEP_MULTIPLIER_RANGE[1])

    @property
    def momentum(self) -> float:
        """The momentum at the model's minimum."""
        return (self.optimal_momentum_only - self.cosine * self.step_ratio) / (1 - self.cosine**2)


POLICY_SPEC = PolicySpec("solver", observation_size=13, action_size=2)
ACTION_RANGES = np.array([2.0, 1.4])
"""The scales from an action in ±1 to the log step multiplier and the momentum."""
_MIN_DECREASE_FRACTION = 0.1
"""The fraction of the safeguard step's decrease that a trial step must achieve."""
_TRIAL_STEP_FRACTIONS = 1.0, 0.5, 0.25
_CURVATURE_DECAY, _METRIC_EXPONENT, _METRIC_FLOOR = 0.9, 0.6, 0.005
_REFERENCE_OPTIMAL_STEP = 4.0
_LIPSCHITZ_RELAXATION_RANGE = 1.05, 10.0


@dataclass(frozen=True)
class _EvaluatedPoint:
    x: np.ndarray
    value: float
    gradient: np.ndarray


class _CachedFunction:
    """A `SmoothFunction` that caches its last gradient for the next `compute_step_state`."""

    def __init__(self, smooth_function: SmoothFunction) -> None:
        self._smooth_function = smooth_function
        self.compute_value = smooth_function.compute_value
        self.estimate_curvature = smooth_function.estimate_curvature
        self.evaluate_minibatch = smooth_function.evaluate_minibatch
        self._cached_point: _EvaluatedPoint | None = None

    def evaluate_point(self, x: np.ndarray) -> _EvaluatedPoint:
        if self._cached_point is None or self._cached_point.x is not x:
            self._cached_point = _EvaluatedPoint(
                x, *self._smooth_function.compute_value_and_gradient(x)
            )
        return self._cached_point

    def compute_value_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        point = self.evaluate_point(x)
        return point.value, point.gradient


@dataclass(frozen=True)
class StepState:
    """The measurements at the current point, from which the policy's observation is computed."""

    point: _EvaluatedPoint
    objective: float
    curvature: np.ndarray
    """A moving average of the squared gradient differences, from which `metric` is derived."""
    metric: np.ndarray
    safeguard_step: Iterate
    previous_step: np.ndarray
    quadratic_model: QuadraticModel


@dataclass(frozen=True)
class _TrialRecord:
    """The outcome of one trial step."""

    state: StepState
    action: np.ndarray
    is_full_step: bool
    """Whether the policy's step was accepted without being shortened."""
    decrease: float


class LearnedStepSolver(Ista):
    """A policy-driven proximal solver. The objective never increases, for any action."""

    def __init__(
        self,
        smooth_function: SmoothFunction,
        l1: L1Penalty,
        parameters: SolverParameters,
        x: np.ndarray,
        lipschitz: float,
        policy: Policy | None = None,
    ) -> None:
        self._cached_function = _CachedFunction(smooth_function)
        super().__init__(self._cached_function, l1, parameters, x, lipschitz)
        self._policy = policy or load_pretrained_policy(POLICY_SPEC)
        self._previous_trial: _TrialRecord | None = None
        self._lipschitz_relaxation = 1.0

    def reset(self, lipschitz: float) -> None:
        super().reset(lipschitz)
        self._lipschitz_relaxation = 1.0

    def restart(self) -> None:
        """Discard the previous trial and the cached gradient. Call it after f has changed."""
        self._previous_trial, self.x = None, self.x.copy()

    def step(self) -> Iterate:
        state = self.compute_step_state()
        action = self._policy.compute_actions(self.get_observation(state))
        return self.take_trial_step(state, action)

    def compute_step_state(self) -> StepState:
        """Measure the current point without changing the solver, so cancellation is safe."""
        point = self._cached_function.evaluate_point(self.x)
        previous_point = self._previous_trial.state.point if self._previous_trial else point
        curvature = self._estimate_curvature(point)
        metric = _normalize_mean(curvature**_METRIC_EXPONENT) + _METRIC_FLOOR
        safeguard_step = self._run_backtracking(
            point.x, self.lipschitz / self._lipschitz_relaxation, metric
        )
        if (
            safeguard_step.stop_reason is StopReason.STALLED
            and (safeguard_step.lipschitz or 0) <= self.parameters.eta * self.lipschitz
        ):
            # The search only undid the relaxation of L; the unrelaxed step is below the tolerance.
            safeguard_step = replace(safeguard_step, stop_reason=StopReason.CONVERGED)
        objective = point.value + self.parameters.penalty_weight * self.l1.compute_value(point.x)
        # Mask the coefficients that have just reached 0: momentum would flip their sign.
        previous_step = (point.x - previous_point.x) * (point.x != 0)
        quadratic_model = (
            QuadraticModel(1.0, 1.0)
            if safeguard_step.stop_reason
            else self._fit_quadratic_model(previous_point, point, safeguard_step, previous_step)
        )
        return StepState(
            point, objective, curvature, metric, safeguard_step, previous_step, quadratic_model
        )

    def get_observation(self, state: StepState) -> np.ndarray:
        """Return the policy's `POLICY_SPEC.observation_size` features, clipped to ±3."""
        quadratic_model, x = state.quadratic_model, state.point.x
        previous_trial = self._previous_trial
        sign_change_count = np.count_nonzero(np.sign(state.safeguard_step.x) != np.sign(x))
        current_features = [
            2 * quadratic_model.cosine + 1,
            math.log(quadratic_model.step_ratio + 0.01) + 0.5,
            2 * quadratic_model.optimal_momentum_only,
            2 * math.log(quadratic_model.step_multiplier) - 1,
            2 * quadratic_model.momentum - 1.5,
            math.log(quadratic_model.optimal_step / _REFERENCE_OPTIMAL_STEP),
            float(not quadratic_model.step_ratio),
            5 * math.sqrt(sign_change_count / (np.count_nonzero(x) + 1)),
        ]
        history_features = [0.0] * 5
        if previous_trial and previous_trial.decrease > 0:
            previous_prediction = previous_trial.state.quadratic_model.predicted_decrease
            history_features = [
                math.log(quadratic_model.predicted_decrease / previous_trial.decrease) + 0.5,
                math.log(previous_trial.decrease / previous_prediction) - 0.5,
                2 * float(not previous_trial.is_full_step),
                *2 * previous_trial.action,
            ]
        return np.clip([*current_features, *history_features], -3, 3)

    def take_trial_step(self, state: StepState, action: np.ndarray) -> Iterate:
        """Apply `action`. A zero action is the optimal multiple of the safeguard step alone."""
        if state.safeguard_step.stop_reason:
            return self._accept_iterate(state.safeguard_step)
        optimal_step = state.quadratic_model.optimal_step
        log_multiplier, momentum = action * ACTION_RANGES
        iterate, is_full_step = self._search_trial_step(
            state, optimal_step * math.exp(log_multiplier), momentum
        )
        self._previous_trial = _TrialRecord(
            state, action, is_full_step, state.objective - iterate.objective
        )
        self._lipschitz_relaxation = float(
            np.clip(optimal_step / _REFERENCE_OPTIMAL_STEP, *_LIPSCHITZ_RELAXATION_RANGE)
        )
        return self._accept_iterate(iterate)

    def _search_trial_step(
        self, state: StepState, step_multiple: float, momentum: float
    ) -> tuple[Iterate, bool]:
        """Return the first trial fraction with sufficient decrease, or else the safeguard step.

        The second value is whether the full step was accepted.
        """
        point, safeguard_step = state.point, state.safeguard_step
        penalty_weight = self.parameters.penalty_weight
        assert safeguard_step.lipschitz
        step_sizes = step_multiple / (safeguard_step.lipschitz * state.metric)
        displacement = momentum * state.previous_step - step_sizes * point.gradient
        safeguard_decrease = max(state.objective - safeguard_step.objective, 0)
        max_objective = state.objective - _MIN_DECREASE_FRACTION * safeguard_decrease
        for fraction in _TRIAL_STEP_FRACTIONS:
            x = self.l1.apply_prox(
                point.x + fraction * displacement, fraction * penalty_weight * step_sizes
            )
            is_full_step = fraction == 1
            # The next iteration reuses the gradient at a full step, which is usually accepted.
            value = (
                self._cached_function.evaluate_point(x).value
                if is_full_step
                else self.smooth_function.compute_value(x)
            )
            penalty = penalty_weight * self.l1.compute_value(x)
            iterate = replace(safeguard_step, x=x, data_term=value, penalty=penalty)
            if iterate.objective <= max_objective:
                return iterate, is_full_step
        return safeguard_step, False

    def _estimate_curvature(self, point: _EvaluatedPoint) -> np.ndarray:
        if self._previous_trial is None:
            return _normalize_mean(np.square(self.smooth_function.estimate_curvature(point.x)))
        previous_state = self._previous_trial.state
        squared_differences = _normalize_mean(
            np.square(point.gradient - previous_state.point.gradient)
        )
        return (
            _CURVATURE_DECAY * previous_state.curvature
            + (1 - _CURVATURE_DECAY) * squared_differences
        )

    def _fit_quadratic_model(
        self,
        previous_point: _EvaluatedPoint,
        point: _EvaluatedPoint,
        safeguard_step: Iterate,
        previous_step: np.ndarray,
    ) -> QuadraticModel:
        x, gradient, penalty_weight = point.x, point.gradient, self.parameters.penalty_weight
        step, gradient_difference = safeguard_step.x - x, gradient - previous_point.gradient
        slope = np.sum(gradient * step)
        descent_rates = (
            penalty_weight * self.l1.compute_value(x) - safeguard_step.penalty - slope,
            -np.sum((gradient + penalty_weight * self.l1.weights * np.sign(x)) * previous_step),
        )
        curvatures = (
            2 * (safeguard_step.data_term - point.value - slope),
            np.sum((x - previous_point.x) * gradient_difference),
        )
        return QuadraticModel.fit(descent_rates, curvatures, np.sum(step * gradient_difference))


def _normalize_mean(values: np.ndarray) -> np.ndarray:
    """Replace NaN and +inf in `values` by 0, and scale the result to a mean of 1."""
    finite = np.nan_to_num(values, posinf=0)
    return finite / (finite.mean() or 1)

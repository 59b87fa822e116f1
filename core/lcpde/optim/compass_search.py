"""Derivative-free minimization of a function that has few parameters and is slow to evaluate."""

import math
from collections.abc import Iterator

import numpy as np

_MAX_COORDINATE = 12.0


class CompassSearch:
    """Tries a step along ± each row of `directions`, and halves the step if none improves.

    The search starts at the origin and ends when the step size is below `min_step_size`.
    """

    def __init__(
        self, directions: np.ndarray, initial_step_size: float, min_step_size: float
    ) -> None:
        self._directions = [sign * row for row in directions for sign in (1, -1)]
        self._initial_step_size = self._step_size = initial_step_size
        self._min_step_size = min_step_size
        self._evaluated_points: set[tuple[float, ...]] = set()
        self.best_point, self.best_value = np.zeros(directions.shape[1]), math.inf
        self.trial_point: np.ndarray | None = self.best_point
        """The point to evaluate next, or None when the search has finished."""

    @property
    def fraction(self) -> float:
        """The progress in 0..1, measured in halvings of the step size."""
        halving_count = math.log2(self._initial_step_size / self._step_size)
        return halving_count / (1 + math.log2(self._initial_step_size / self._min_step_size))

    def report_value(self, value: float) -> bool:
        """Record the `value` at the trial point, and return whether it is the lowest so far."""
        assert self.trial_point is not None
        self._evaluated_points.add(tuple(self.trial_point))
        is_improvement = value < self.best_value
        if is_improvement:
            # Try the successful direction first at the next point.
            displacement = self.trial_point - self.best_point
            self._directions.sort(
                key=lambda direction: np.abs(direction * self._step_size - displacement).sum()
            )
            self.best_point, self.best_value = self.trial_point, value
        self.trial_point = next(self._iterate_candidates(), None)
        return is_improvement

    def _iterate_candidates(self) -> Iterator[np.ndarray]:
        """Yield the unevaluated neighbors of the best point, at decreasing step sizes."""
        while self._step_size >= self._min_step_size:
            for direction in self._directions:
                point = self.best_point + self._step_size * direction
                if (
                    tuple(point) not in self._evaluated_points
                    and np.abs(point).max() <= _MAX_COORDINATE
                ):
                    yield point
            self._step_size /= 2

"""The DURR model: repeats the restorer's step until the policy stops it."""

import math
from collections.abc import Iterator
from threading import Lock

import numpy as np
from torch import Tensor

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde._utils.torch_threads import limit_torch_threads
from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.image.region import Region
from lcpde.image.sampling import extract_region, sample_grid_regions
from lcpde.kernels.planes import from_planes
from lcpde.methods.neural.durr.policy import StopPolicy
from lcpde.methods.neural.durr.restorer import STEP_RADIUS, Restorer, estimate_noise_level
from lcpde.methods.neural.model import NetworkModel
from lcpde.methods.neural.network import batch_to_planes, depth_to_space, to_batch
from lcpde.methods.pde.common.initial_condition import InitialCondition
from lcpde.model.description import Equation
from lcpde.model.tile_processor import TileContext
from lcpde.settings import Settings

_MAX_OBSERVED_PIXELS = 1 << 18
"""The maximum number of pixels that the policy observes. A larger image is sampled on a grid."""


class StopDecision:
    """The stop step for one image. It is computed lazily, so that it can be cancelled."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.step_count: int | None = None
        self.result: np.ndarray | None = None
        """The (C, H, W) planes at the stop step, if the policy observed the full image."""
        self.lock = Lock()

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle without `lock` and `result`, and without `pixels` once `step_count` is known."""
        return (
            StopDecision,
            (self.pixels if self.step_count is None else None,),
            {"step_count": self.step_count},
        )


class DurrModel(NetworkModel):
    """uₙ₊₁ = uₙ + f(uₙ, y), until a policy stops it. Strength scales the number of steps."""

    tile_pixels = 1 << 19
    network: Restorer

    def __init__(self, method: str, settings: Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(method, settings, arrays)
        self.initial_condition = InitialCondition.from_arrays(arrays)
        self.channels_in = self.initial_condition.channels_in
        self.channels_out = self.initial_condition.channels_out
        self.load_weights(Restorer(self.channels_out))
        self.policy = StopPolicy.from_arrays(arrays)
        self.unit = self.get_positive_scalar("unit")
        self.steps_per_noise = self.get_positive_scalar("pace")
        self.time_steps = settings["time_steps"]
        self.halo, self.alignment = STEP_RADIUS * self.time_steps + self.initial_condition.halo, 2
        self.statistics_key = self.fingerprint
        self._basis = get_opponent_basis(self.channels_out)

    def compute_image_statistics(self, pixels: np.ndarray) -> StopDecision:
        return StopDecision(pixels)

    def select_stop_step(
        self, image_statistics: StopDecision, cancel: CancellationToken | None
    ) -> int:
        decision = image_statistics
        with decision.lock:
            if decision.step_count is None:
                regions = sample_grid_regions(decision.pixels.shape, _MAX_OBSERVED_PIXELS)
                patches = [
                    self._compute_network_input(extract_region(decision.pixels, region))
                    for region in regions
                ]
                step_count, blocks = next(
                    (step, u)
                    for step, u, should_stop in self._iterate_decisions(patches, cancel)
                    if should_stop
                )
                if regions == [Region.from_shape(decision.pixels.shape[:2])]:
                    decision.result = _convert_blocks_to_planes(blocks, patches[0])
                decision.step_count = step_count
            return decision.step_count

    def iterate_states(self, pixels: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
        """Yield u and the policy's stop decision at each step, for small (H, W, C) `pixels`."""
        network_input = self._compute_network_input(pixels)
        for _, blocks, should_stop in self._iterate_decisions([network_input]):
            image = np.empty((*pixels.shape[:2], len(self._basis)), np.float32)
            self._write_planes(_convert_blocks_to_planes(blocks, network_input), image)
            yield image, should_stop

    def process_tile(
        self, tile: np.ndarray, context: TileContext[StopDecision], out: np.ndarray
    ) -> None:
        decision, output_region = context.image_statistics, context.output_region
        if (step_count := self.active_step_count) is None:
            step_count = self.select_stop_step(decision, context.cancel)
        end_time = min(step_count * context.strength, self.time_steps)
        if end_time == decision.step_count and decision.result is not None:
            image_region = output_region.translate(context.input_region.start)
            return self._write_planes(decision.result[:, *image_region.slices], out)
        rounded_step_count = math.ceil(end_time)
        input_region = output_region.expand(
            STEP_RADIUS * rounded_step_count + self.initial_condition.halo, self.alignment
        )
        input_region = input_region.intersect(Region.from_shape(tile.shape[:2]))
        network_input = self._compute_network_input(tile[input_region.slices])
        with limit_torch_threads():
            states = self.network.iterate_states(network_input)
            u = next(states)
            for step in range(rounded_step_count):
                check_cancelled(context.cancel)
                u = u.lerp(next(states), min(end_time - step, 1))
        planes = _convert_blocks_to_planes(u, network_input)
        self._write_planes(planes[:, *output_region.relative_to(input_region).slices], out)

    def equations(self) -> list[Equation]:
        section, weight_count = "Recurrent restorer", f"{self.network.parameter_count:,}"
        criterion = (
            "Q(sₙ, stop) ≥ Q(sₙ, continue)",
            r"Q(s_n, \mathrm{stop}) \geq Q(s_n, \mathrm{continue})",
        )
        if self.policy is None:
            steps_per_sigma = f"{self.steps_per_noise / self.unit:.3g}"
            criterion = f"n ≥ {steps_per_sigma} σ", rf"n \geq {steps_per_sigma}\,\sigma"
        return [
            *self.initial_condition.build_equations(),
            Equation(
                f"{section}: one network of {weight_count} weights",
                "uₙ₊₁ = uₙ + F(uₙ, u₀)",
                "u_{n+1} = u_n + F(u_n, u_0)",
            ),
            Equation("Stopping criterion", *criterion),
        ]

    @limit_torch_threads()
    def _compute_network_input(self, pixels: np.ndarray) -> Tensor:
        """Return the network's input for `pixels`: u₀ in the opponent basis, divided by `unit`."""
        return to_batch([self.initial_condition.compute_planes(pixels, self._basis / self.unit)])

    def _write_planes(self, planes: np.ndarray, out: np.ndarray) -> None:
        from_planes(planes, out, to_affine(self._basis.T * self.unit))

    def _iterate_decisions(
        self, patches: list[Tensor], cancel: CancellationToken | None = None
    ) -> Iterator[tuple[int, Tensor, bool]]:
        """Yield the step index, the first patch's state as blocks, and whether to stop there.

        The decision uses the mean observation of all `patches`. A model whose training was stopped
        before it had a policy stops according to the estimated noise level.
        """
        iterators = [self.network.iterate_observations(patch, self.time_steps) for patch in patches]
        for step in range(self.time_steps + 1):
            check_cancelled(cancel)
            blocks, observations = zip(*parallel_map(_take_step, iterators), strict=True)
            observation = np.concatenate(observations).mean(axis=0)
            if self.policy is None:
                should_stop = step + 0.5 > self.steps_per_noise * estimate_noise_level(observation)
            else:
                should_stop = bool(self.policy.should_stop(observation))
            yield step, blocks[0], should_stop or step == self.time_steps


@limit_torch_threads()
def _take_step(iterator: Iterator[tuple[Tensor, np.ndarray]]) -> tuple[Tensor, np.ndarray]:
    return next(iterator)


@limit_torch_threads()
def _convert_blocks_to_planes(blocks: Tensor, like: Tensor) -> np.ndarray:
    return batch_to_planes(depth_to_space(blocks, like))

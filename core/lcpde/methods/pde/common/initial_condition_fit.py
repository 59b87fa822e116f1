"""Fits the initial condition to the pairs: a stencil if necessary, then the color transform."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from lcpde._utils.cancellation import check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde.data.patch_dataset import Patch, PatchDataset, PatchGroup
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError
from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.kernels.planes import to_planes
from lcpde.measure.statistics import compute_block_means
from lcpde.methods.base import TrainingContext
from lcpde.methods.pde.common.initial_condition import InitialCondition
from lcpde.methods.pde.common.training_image import TrainingImage

_BLOCK_SIZE = 16
_IDENTITY_TOLERANCE = 0.005
"""The fraction of the target range below which an exposure change is ignored."""
_COLOR_RIDGE = 1e-6
_MIN_OUTLIER_ERROR = 0.05
"""The RMS error, relative to the target's RMS, above which a pair can be an exposure outlier."""
_MAX_GAIN_RATIO = 1.2
"""Pairs whose gain is within this factor of the median gain determine the color transform."""

_MOSAIC_STENCIL_SIZE, _BLUR_STENCIL_SIZE = 9, 17
_SAMPLE_COUNT = 40_000
_MAX_PATCH_COUNT = 48
_MIN_SHARPENING_RATIO = 1.12
"""The `_measure_sharpening` ratio above which the input is treated as blurred."""
_STENCIL_RIDGE = 1e-7


def compute_block_colors(planes: np.ndarray) -> np.ndarray:
    """Return the block means of the (C, H, W) `planes`, as an array of shape (blocks, C)."""
    channel_count, height, width = planes.shape
    block_size = max(1, min(_BLOCK_SIZE, height // 4, width // 4))
    means = compute_block_means(planes, block_size, block_size)
    return means.reshape(channel_count, -1).T.astype(float)


def fit_color_transform(
    input_means: np.ndarray, target_means: np.ndarray, target_range: float
) -> np.ndarray:
    """Return the affine map from `input_means` to `target_means`, each of shape (blocks, C).

    A map that is close to the identity is replaced by the exact identity.
    """
    channels_in, channels_out = input_means.shape[1], target_means.shape[1]
    is_square = channels_in == channels_out
    base_matrix = (
        np.eye(channels_in) if is_square else np.full((channels_out, channels_in), 1 / channels_in)
    )
    gain, _ = fit_exposure(input_means @ base_matrix.T, target_means)
    # Regularize toward a pure exposure change, which determines colors absent from the pairs.
    centered = input_means - input_means.mean(0)
    covariance = centered.T @ centered
    ridge = (_COLOR_RIDGE * np.trace(covariance) or 1) * np.eye(channels_in)
    residual = target_means - target_means.mean(0) - gain * centered @ base_matrix.T
    matrix = gain * base_matrix + np.linalg.solve(covariance + ridge, centered.T @ residual).T
    offset = target_means.mean(0) - matrix @ input_means.mean(0)
    fitted = input_means @ matrix.T + offset
    # A map whose effect is below its residual has fitted noise, such as JPEG color quantization.
    tolerance = max(_IDENTITY_TOLERANCE * target_range, _compute_rms(fitted - target_means))
    if is_square and _compute_rms(fitted - input_means) <= tolerance:
        return np.eye(channels_in, channels_in + 1)
    return np.column_stack([matrix, offset])


def fit_exposure(input_means: np.ndarray, target_means: np.ndarray) -> tuple[float, float]:
    """Return the least-squares gain and offset to `target_means`, shared by all channels."""
    centered = input_means - input_means.mean()
    variance = np.square(centered).sum()
    gain = (
        float((centered * target_means).sum() / variance)
        if variance > 1e-12 * np.square(input_means).sum()
        else 1
    )
    return gain, float(target_means.mean() - gain * input_means.mean())


def fit_pair_exposure(
    initial_means: np.ndarray, target_means: np.ndarray
) -> tuple[float, float] | None:
    """Return the gain and offset from u(0) to one pair's target, or None if it is no outlier."""
    gain, offset = fit_exposure(initial_means, target_means)
    original_error = _compute_rms(target_means - initial_means)
    corrected_error = _compute_rms(target_means - gain * initial_means - offset)
    threshold = max(3 * corrected_error, _MIN_OUTLIER_ERROR * _compute_rms(target_means))
    is_reliable = gain > 0 and target_means.std() > 2 * corrected_error
    return (gain, offset) if original_error > threshold and is_reliable else None


def _compute_rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.square(values).mean()))


def fit_stencil(patches: list[Patch], channels_in: int, channel_count: int) -> np.ndarray | None:
    """Return an `InitialCondition.stencil` for mosaic or blurred inputs, and otherwise None."""
    patches = [
        patch
        for patch in patches[:: -(-len(patches) // _MAX_PATCH_COUNT)]
        if min(patch.input.shape[:2]) > 2 * _BLUR_STENCIL_SIZE
        and (patch.input.shape[2], patch.target.shape[2]) == (channels_in, channel_count)
    ]
    if patches and channel_count > channels_in:
        return _fit_mosaic_stencil(patches)
    if (
        patches
        and channel_count == channels_in
        and np.median([*map(_measure_sharpening, patches)]) > _MIN_SHARPENING_RATIO
    ):
        return _fit_blur_stencil(patches, channel_count)
    return None


def _measure_sharpening(patch: Patch) -> float:
    """Return the input-to-target gain of fine detail, divided by that of coarse structure."""
    images = patch.input, patch.target
    input_plane, target_plane = (
        to_planes(image[:256, :256]).sum(0, dtype=float) for image in images
    )

    def compute_gain(block_size: int) -> float:
        input_detail, target_detail = (
            _compute_laplacian(compute_block_means(plane, block_size, block_size))
            for plane in (input_plane, target_plane)
        )
        return float(
            (input_detail * target_detail).sum() / (np.square(input_detail).sum() or np.inf)
        )

    return max(compute_gain(1), compute_gain(2), compute_gain(4)) / (compute_gain(11) or np.inf)


def _compute_laplacian(plane: np.ndarray) -> np.ndarray:
    return np.diff(plane, 2, 0)[:, 1:-1] + np.diff(plane, 2, 1)[1:-1]


def _fit_mosaic_stencil(patches: list[Patch]) -> np.ndarray:
    planes = [(to_planes(patch.input)[0], to_planes(patch.target)) for patch in patches]
    phases = [_fit_kernels(planes, _MOSAIC_STENCIL_SIZE, 2, phase) for phase in np.ndindex(2, 2)]
    return np.reshape(phases, (2, 2, 3, 1, _MOSAIC_STENCIL_SIZE, _MOSAIC_STENCIL_SIZE))


def _fit_blur_stencil(patches: list[Patch], channel_count: int) -> np.ndarray:
    """Fit one filter per opponent channel, because chroma has less recoverable detail."""
    basis = get_opponent_basis(channel_count)
    planes = [
        [to_planes(image, to_affine(basis)) for image in (patch.input, patch.target)]
        for patch in patches
    ]

    def fit_filter(channel: int) -> np.ndarray:
        pairs = [(inputs[channel], targets[channel : channel + 1]) for inputs, targets in planes]
        return _fit_kernels(pairs, _BLUR_STENCIL_SIZE, 1, (0, 0))[0]

    filters = np.array([fit_filter(channel) for channel in range(channel_count)])
    # Normalize to preserve flat areas; the color transform applies any exposure change.
    dc_gains = filters.sum((1, 2), keepdims=True)
    filters /= np.where(np.abs(dc_gains) > 0.1 * abs(dc_gains[0]), dc_gains, dc_gains[0])
    return np.einsum("ca,ckl,cb->abkl", basis, filters, basis)[None, None]


def _fit_kernels(
    plane_pairs: list[tuple[np.ndarray, np.ndarray]],
    stencil_size: int,
    period: int,
    phase: tuple[int, ...],
) -> np.ndarray:
    """Fit kernels by least squares, from the window at each pixel of `phase` to its targets."""
    rng, radius = np.random.default_rng(0), stencil_size // 2
    sample_blocks = []
    for input_plane, target_planes in plane_pairs:
        windows = sliding_window_view(input_plane, (stencil_size, stencil_size))
        y, x = (
            rng.choice(
                np.arange((phase_offset - radius) % period, axis_length, period),
                _SAMPLE_COUNT // len(plane_pairs),
            )
            for phase_offset, axis_length in zip(phase, windows.shape, strict=False)
        )
        targets = target_planes[:, y + radius, x + radius].T
        sample_blocks.append(np.hstack([windows[y, x].reshape(len(y), -1), targets]))
    samples = np.vstack(sample_blocks, dtype=float)
    samples -= samples.mean(0)
    tap_count = stencil_size * stencil_size
    with threadpool_limits(1):
        gram = samples.T @ samples
        input_gram, cross_gram = gram[:tap_count, :tap_count], gram[:tap_count, tap_count:]
        ridge = (_STENCIL_RIDGE * np.trace(input_gram) / tap_count or 1) * np.eye(tap_count)
        solution = np.linalg.solve(input_gram + ridge, cross_gram)
    return solution.T.reshape(-1, stencil_size, stencil_size)


def fit_training_images(
    dataset: PatchDataset[Patch],
    initial_condition: InitialCondition | None,
    context: TrainingContext,
) -> list[TrainingImage]:
    """Return a `TrainingImage` per group, with its exposure and the shared initial condition.

    `initial_condition` is fitted if it is None. Exposure outliers are reported to
    `context.diagnostics`.
    """
    groups, patches = dataset.groups, dataset.patches
    channels_in = dataset.input_channel_count
    channel_count = max(patch.target.shape[2] for patch in patches)
    if initial_condition and (
        initial_condition.channels_in < channels_in
        or initial_condition.channels_out != channel_count
    ):
        raise LcpdeError(
            f"the initial model maps {initial_condition.channels_in} channels to "
            f"{initial_condition.channels_out}, but the pairs map {channels_in} to "
            f"{channel_count}; both must be grey or both colour"
        )
    stencil = None if initial_condition else fit_stencil(patches, channels_in, channel_count)
    base_condition = initial_condition or InitialCondition(
        to_affine(np.eye(channels_in if stencil is None else channel_count)), stencil
    )

    def compute_means(group: PatchGroup[Patch]) -> tuple[np.ndarray, np.ndarray]:
        check_cancelled(context.cancel)
        initial_planes = (
            base_condition.compute_planes(patch.input, np.eye(base_condition.channels_out))
            for patch in group.patches
        )
        target_means = np.vstack(
            [_compute_target_means(patch.target, channel_count) for patch in group.patches]
        )
        return np.vstack([*map(compute_block_colors, initial_planes)]), target_means

    input_means, target_means = map(list, zip(*parallel_map(compute_means, groups), strict=True))
    if initial_condition is None:
        transform = _fit_majority_color_transform(input_means, target_means)
        initial_condition = replace(base_condition, color_transform=transform)
        input_means = [means @ transform[:, :-1].T + transform[:, -1] for means in input_means]
    exposures = [*map(fit_pair_exposure, input_means, target_means)]
    if outlier_names := [
        group.name for group, exposure in zip(groups, exposures, strict=True) if exposure
    ]:
        names_text = ", ".join(outlier_names[:3]) + (" and others" if outlier_names[3:] else "")
        message = (
            f"The target of {names_text} differs in exposure from most pairs. "
            "A model has a single exposure, so it learns the most common."
        )
        context.diagnostics.add(Diagnostic("exposure-outlier", message, outlier_names[0]))
    return [
        TrainingImage(group, initial_condition, exposure or (1.0, 0.0))
        for group, exposure in zip(groups, exposures, strict=True)
    ]


def _compute_target_means(target: np.ndarray, channel_count: int) -> np.ndarray:
    means = compute_block_colors(to_planes(target))
    return np.broadcast_to(means, (len(means), channel_count))


def _fit_majority_color_transform(
    input_means: list[np.ndarray], target_means: list[np.ndarray]
) -> np.ndarray:
    """Fit only the pairs near the median gain: the average of gains 1 and 9 would fit no pair."""
    pairs = [
        (pair_input.mean(1), pair_target.mean(1))
        for pair_input, pair_target in zip(input_means, target_means, strict=True)
    ]
    gains = np.abs([fit_exposure(*pair)[0] for pair in pairs])
    median_gain = np.sort(gains)[(len(gains) - 1) // 2]
    inlier_indices = np.flatnonzero(
        (gains <= median_gain * _MAX_GAIN_RATIO) & (gains >= median_gain / _MAX_GAIN_RATIO)
    )
    inlier_inputs = np.vstack([input_means[index] for index in inlier_indices])
    inlier_targets = np.vstack([target_means[index] for index in inlier_indices])
    return fit_color_transform(inlier_inputs, inlier_targets, np.abs(inlier_targets).max())

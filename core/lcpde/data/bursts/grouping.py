"""Grouping of a series of frames by field of view, with each frame's shift and exposure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.data.bursts.sources import BurstFrame
from lcpde.data.sources import Source
from lcpde.measure.registration import (
    NO_SHIFT,
    MultiscaleImage,
    Registration,
    Shift,
    get_overlap_region,
    register_images,
)
from lcpde.measure.statistics import (
    compute_block_means,
    compute_brightness,
    estimate_signal_fraction,
)

MAX_CANDIDATE_FIELDS = 8
"""The number of recent fields that a frame is compared with, to support interleaved fields."""
BLOCK_SIZE = 8
MAX_COMPARED_SIZE = 1024


@dataclass(frozen=True)
class RegisteredFrame:
    """A frame and the result of its comparison with the first frame of its field of view."""

    index: int
    """The index of the frame in its series."""
    frame: BurstFrame
    has_moved: bool
    """Whether the difference from the first frame exceeds noise, exposure change and shift."""
    standard_error: float
    """The standard deviation of `frame.mean` that is due to noise."""


@dataclass
class FieldOfView:
    """The frames that show the same scene, and their array `shape`."""

    shape: tuple[int, ...]
    frames: list[RegisteredFrame] = field(default_factory=list)


def group_frames(
    series: Sequence[Source], cancel: CancellationToken | None = None
) -> list[FieldOfView]:
    """Group `series`, reading each frame once and retaining only recent fields' first frames."""
    fields: list[FieldOfView] = []
    candidates: list[tuple[FieldOfView, MultiscaleImage]] = []
    for index, source in enumerate(series):
        check_cancelled(cancel)
        image = MultiscaleImage(source.read())
        for candidate, reference in candidates:
            if registration := _match_frame(
                reference, image, is_latest=candidate is candidates[0][0]
            ):
                frame = _measure_frame(index, source, reference, image, registration)
                if registration.is_strong_match or not frame.has_moved:
                    candidate.frames.append(frame)
                    break
        else:
            first_frame = _measure_frame(index, source, image, image, Registration())
            fields.append(FieldOfView(image.pixels.shape, [first_frame]))
            candidates = [(fields[-1], image), *candidates][:MAX_CANDIDATE_FIELDS]
    return fields


def _match_frame(
    reference: MultiscaleImage, image: MultiscaleImage, is_latest: bool
) -> Registration | None:
    """Return the registration of `image` to `reference`, or None if their fields differ."""
    if (reference.pixels.shape, reference.pixels.dtype) != (image.pixels.shape, image.pixels.dtype):
        return None
    registration = register_images(reference, image)
    # If noise prevents registration, consecutive frames are assumed to show the same field.
    is_noise_dominated = (
        max(
            estimate_signal_fraction(reference.thumbnail), estimate_signal_fraction(image.thumbnail)
        )
        < 0.3
    )
    return registration if registration.is_match or (is_latest and is_noise_dominated) else None


def _measure_frame(
    index: int,
    source: Source,
    reference: MultiscaleImage,
    image: MultiscaleImage,
    registration: Registration,
) -> RegisteredFrame:
    """Measure the exposure and the motion of `image` relative to `reference`."""
    reference_gray, frame_gray = _extract_overlap(reference, image, registration.shift)
    reference_thumbnail, thumbnail = (
        MultiscaleImage(gray).thumbnail for gray in (reference_gray, frame_gray)
    )
    contrast = (
        float(thumbnail.std() / reference_thumbnail.std())
        if reference_thumbnail.std() and thumbnail.std()
        else 1.0
    )
    mean = float(
        thumbnail.mean() + contrast * (reference.overview.mean() - reference_thumbnail.mean())
    )
    has_moved = registration.is_nonrigid or _detect_motion(
        reference_gray * contrast, frame_gray, float(thumbnail.std())
    )
    standard_error = float(np.std(thumbnail - contrast * reference_thumbnail)) / math.sqrt(
        thumbnail.size
    )
    return RegisteredFrame(
        index, BurstFrame(source, registration.shift, mean, contrast), has_moved, standard_error
    )


def _extract_overlap(
    first: MultiscaleImage, second: MultiscaleImage, shift: Shift
) -> list[np.ndarray]:
    """Return the aligned brightness of both images, subsampled to at most `MAX_COMPARED_SIZE`."""
    region = get_overlap_region(first.pixels.shape, shift)
    step = math.ceil(max(region.shape) / MAX_COMPARED_SIZE)
    return [
        compute_brightness(image.pixels[region.translate(offset).slices][::step, ::step])
        for image, offset in ((first, NO_SHIFT), (second, shift))
    ]


def _detect_motion(reference: np.ndarray, frame: np.ndarray, contrast: float) -> bool:
    """Return whether `frame` differs in its block means, which cancel noise but not motion."""
    if min(reference.shape) <= 2 * BLOCK_SIZE:
        return False
    difference = frame - reference
    change = compute_block_means(difference[1:], BLOCK_SIZE, BLOCK_SIZE)
    change = np.abs(change - np.median(change))
    noise = compute_block_means(np.abs(np.diff(difference, axis=0)), BLOCK_SIZE, BLOCK_SIZE)
    ratio = change / (noise + 1e-9)
    # Subpixel shifts are not corrected, and cause differences along every edge.
    edge_strength = sum(
        np.abs(compute_block_means(gradient[1:], BLOCK_SIZE, BLOCK_SIZE))
        for gradient in np.gradient(reference)
    )
    is_changed = (ratio > max(0.8, 9 * np.median(ratio))) & (
        change > 0.2 * contrast + edge_strength
    )
    return int(is_changed.sum()) >= max(2, is_changed.size // 2000)

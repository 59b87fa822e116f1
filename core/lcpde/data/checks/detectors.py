"""Detection of defects in a pair. Thresholds are conservative, as false positives cost more."""

from dataclasses import dataclass

import numpy as np

from lcpde.data.checks.quality import compare_quality
from lcpde.diagnostics import Diagnostic
from lcpde.image.dtypes import to_float
from lcpde.measure.registration import (
    NO_SHIFT,
    MultiscaleImage,
    Registration,
    Shift,
    estimate_subpixel_shift,
    get_overlap_region,
    register_images,
)
from lcpde.measure.statistics import compute_correlation, estimate_signal_fraction

MIN_IMAGE_SIZE = 48
"""In pixels. In smaller images, only shifts and exact copies can be detected reliably."""
CORRECTABLE_CODES = frozenset({"shifted"})
"""Diagnostics that aligning the pair resolves."""
MISLEADING_CODES = frozenset({"swapped", "identical", "unrelated"})
"""Diagnostics of a pair that would train a different mapping than the valid pairs."""


@dataclass(frozen=True)
class DetectionResult:
    """The result of `run_detectors`."""

    shift: Shift = NO_SHIFT
    """The target's displacement (dy, dx) in pixels."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """Without a subject: each message is a clause that `inspection` appends to the pair name."""
    quality_deltas: tuple[float, ...] = ()
    """`QualityComparison.quality_deltas`, or empty if the images cannot be compared."""


def run_detectors(
    input_image: MultiscaleImage, target_image: MultiscaleImage, has_mask_target: bool
) -> DetectionResult:
    """Check whether two images of equal size are identical, misaligned, unrelated or swapped."""
    if _are_identical(input_image.pixels, target_image.pixels):
        reason = "the input and the target are identical, so there is nothing to learn"
        return DetectionResult(diagnostics=(Diagnostic("identical", reason),))
    registration = register_images(input_image, target_image)
    if has_mask_target or (_is_flat(target_image.pixels) and not _is_flat(input_image.pixels)):
        # The contour of a mask need not coincide with any edge in the input.
        mask_registration = Registration(
            registration.shift if registration.is_strong_match else NO_SHIFT
        )
        return DetectionResult(
            mask_registration.shift, tuple(_diagnose_registration(mask_registration))
        )
    diagnostics, overlap = (
        _diagnose_registration(registration),
        get_overlap_region(input_image.pixels.shape, registration.shift),
    )
    if min(overlap.shape) >= MIN_IMAGE_SIZE and not registration.is_nonrigid:
        if not registration.is_match:
            diagnostics += _diagnose_unrelated(input_image, target_image)
        elif input_image.pixels.ndim == target_image.pixels.ndim:
            diagnostics += _diagnose_subpixel_shift(input_image, target_image, registration.shift)
            window = input_image.select_windows(overlap)[0]
            quality = compare_quality(
                input_image.get_window(window), target_image.get_window(window, registration.shift)
            )
            if quality.degradation_reason:
                diagnostics.append(
                    create_swap_diagnostic(f"the target is {quality.degradation_reason}")
                )
            return DetectionResult(registration.shift, tuple(diagnostics), quality.quality_deltas)
    return DetectionResult(registration.shift, tuple(diagnostics))


def create_swap_diagnostic(evidence: str) -> Diagnostic:
    return Diagnostic("swapped", f"the pair seems swapped: {evidence}")


def _format_shift(shift: tuple[float, float]) -> str:
    directions = ("down" if shift[0] > 0 else "up"), ("right" if shift[1] > 0 else "left")
    return " and ".join(
        f"{abs(distance):g} px {direction}"
        for distance, direction in zip(shift, directions, strict=True)
        if distance
    )


def _are_identical(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and all(
        np.allclose(to_float(first_rows), to_float(second_rows), rtol=1e-6, atol=0, equal_nan=True)
        for first_rows, second_rows in (
            (first[row : row + 8], second[row : row + 8]) for row in range(0, len(first), 8)
        )
    )


def _is_flat(pixels: np.ndarray) -> bool:
    """Return whether `pixels` is piecewise constant, with at most 16 values in sampled rows."""
    rows = pixels[:: max(1, len(pixels) // 32)]
    return (rows == np.roll(rows, 1, axis=1)).mean() > 0.85 and len(np.unique(rows)) <= 16


def _diagnose_registration(registration: Registration) -> list[Diagnostic]:
    if registration.is_nonrigid:
        reason = "the shift varies across the target, which suggests rotation, scaling or motion"
        return [Diagnostic("misaligned", reason)]
    if registration.shift != NO_SHIFT:
        return [Diagnostic("shifted", f"the target is shifted {_format_shift(registration.shift)}")]
    return []


def _diagnose_subpixel_shift(
    input_image: MultiscaleImage, target_image: MultiscaleImage, shift: Shift
) -> list[Diagnostic]:
    if (residual := estimate_subpixel_shift(input_image, target_image, shift)) is None:
        return []
    dy, dx = (round(distance, 1) if abs(distance) >= 0.15 else 0 for distance in residual)
    description = f"{'' if shift == NO_SHIFT else 'a further '}{_format_shift((dy, dx))}"
    reason = (
        f"the target is shifted {description}; "
        "a subpixel shift is not corrected, and may cause blur"
    )
    return [Diagnostic("misaligned", reason)]


def _diagnose_unrelated(
    input_image: MultiscaleImage, target_image: MultiscaleImage
) -> list[Diagnostic]:
    """Diagnose images that failed to register, unless either is mostly noise or they correlate."""
    signal_fraction = min(
        estimate_signal_fraction(image.overview) for image in (input_image, target_image)
    )
    correlation = compute_correlation(input_image.overview, target_image.overview)
    if signal_fraction < 0.5 or abs(correlation) > 0.9 * np.sqrt(signal_fraction):
        return []
    reason = "the input and the target seem unrelated: no detail matches at any shift"
    return [Diagnostic("unrelated", f"{reason} (correlation {correlation:.2f})")]

"""PSNR, SSIM and bias of a result against its target.

The arrays are (H, W) or (H, W, C), and their dtypes may differ. A gray image is compared with each
channel of a color image. If the target has an integer dtype, the result is clipped to its range, as
it is when saved. Non-finite values are excluded; if no value remains, the score is NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde._utils.threads import parallel_map
from lcpde.errors import LcpdeError
from lcpde.image.dtypes import ensure_channel_axis, get_white_level, to_float

StripResult = TypeVar("StripResult")

SSIM_WINDOW = 7
_SAMPLES_PER_STRIP = 1 << 18
_MIN_BIT_DEPTH = 12


@dataclass(frozen=True)
class RestorationScores:
    """The restoration metrics of one image, or their means."""

    psnr: float
    ssim: float
    bias: float
    """The mean of result minus target, as a fraction of the peak."""

    def as_dict(self) -> dict[str, float]:
        """Return the scores, keyed by `Metric.name` as in model files and `--json` output."""
        return {"psnr": self.psnr, "ssim": self.ssim, "bias": self.bias}


def compute_restoration_scores(
    result: np.ndarray,
    target: np.ndarray,
    peak: float | None = None,
    cancel: CancellationToken | None = None,
) -> RestorationScores:
    """Return the PSNR, SSIM and bias of `result`. `peak` defaults to `get_peak_value(target)`."""
    peak = peak or get_peak_value(target)
    decibels, mean_error = compute_psnr_and_bias(result, target, peak)
    return RestorationScores(decibels, ssim(result, target, peak, cancel), mean_error)


def psnr(result: np.ndarray, target: np.ndarray, peak: float | None = None) -> float:
    """Return the peak signal-to-noise ratio of a result against its target.

    Non-finite values are excluded. If `target` has an integer dtype, `result` is clipped to its
    range, as it is when saved.

    Parameters
    ----------
    result : numpy.ndarray
        An (H, W) or (H, W, C) image. Integers span the range of their dtype, and floats use 0..1.
    target : numpy.ndarray
        The reference image, of any dtype. If only one of the two is gray, it is compared with each
        channel of the other.
    peak : float, optional
        The white level on the 0..1 scale, such as ``4095 / 65535``. The default is 1, with two
        exceptions: for integers of more than 8 bits it is the smallest range of 12, 14, 16... bits
        that holds `target`, and for floats that exceed ±2 it is their maximum magnitude.

    Returns
    -------
    float
        The PSNR in dB. It is infinite for equal images, and NaN if no value is finite.

    Raises
    ------
    LcpdeError
        If an image is empty, or if the shapes are incompatible.

    Examples
    --------
    >>> import numpy as np
    >>> from lcpde.metrics import psnr
    >>> round(psnr(np.full((8, 8), 0.6), np.full((8, 8), 0.5)), 2)
    20.0
    """
    return compute_psnr_and_bias(result, target, peak)[0]


def bias(result: np.ndarray, target: np.ndarray, peak: float | None = None) -> float:
    """Return the mean signed error of a result against its target.

    Parameters
    ----------
    result : numpy.ndarray
        An (H, W) or (H, W, C) image, which is scaled and clipped as in `psnr`.
    target : numpy.ndarray
        The reference image, as in `psnr`.
    peak : float, optional
        The white level on the 0..1 scale. By default it is inferred from `target`, as in `psnr`.

    Returns
    -------
    float
        The mean of ``result - target``, as a fraction of `peak`. It is positive if `result` is
        brighter, and NaN if no value is finite.

    Raises
    ------
    LcpdeError
        If an image is empty, or if the shapes are incompatible.

    Examples
    --------
    >>> import numpy as np
    >>> from lcpde.metrics import bias
    >>> round(bias(np.full((8, 8), 0.6), np.full((8, 8), 0.5)), 3)
    0.1
    """
    return compute_psnr_and_bias(result, target, peak)[1]


def compute_psnr_and_bias(
    result: np.ndarray, target: np.ndarray, peak: float | None = None
) -> tuple[float, float]:
    """Return `psnr` and `bias`, computed in one pass over the images."""
    error_sum, squared_error_sum, count = map(
        sum, zip(*_map_strips(_sum_errors, result, target), strict=True)
    )
    if not count:
        return math.nan, math.nan
    peak = peak or get_peak_value(target)
    decibels = (
        10 * math.log10(peak**2 * count / squared_error_sum) if squared_error_sum else math.inf
    )
    return decibels, error_sum / count / peak


def ssim(
    result: np.ndarray,
    target: np.ndarray,
    peak: float | None = None,
    cancel: CancellationToken | None = None,
) -> float:
    """Return the mean structural similarity of a result and its target.

    The mean is over all channels and 7x7 uniform windows, as in scikit-image's default. The window
    shrinks to fit a smaller image.

    Parameters
    ----------
    result : numpy.ndarray
        An (H, W) or (H, W, C) image, which is scaled and clipped as in `psnr`.
    target : numpy.ndarray
        The reference image, as in `psnr`.
    peak : float, optional
        The white level on the 0..1 scale. By default it is inferred from `target`, as in `psnr`.
    cancel : CancellationToken, optional
        Interrupts the computation, which then raises `Cancelled`.

    Returns
    -------
    float
        The dimensionless SSIM, from -1 to 1 for equal images. It is NaN if no window is finite.

    Raises
    ------
    LcpdeError
        If an image is empty, or if the shapes are incompatible.

    Examples
    --------
    >>> import numpy as np
    >>> from lcpde.metrics import ssim
    >>> image = np.random.default_rng(0).random((16, 16))
    >>> round(ssim(image, image), 3), ssim(image / 2, image) < 0.7
    (1.0, True)
    """
    from lcpde.kernels.similarity import sum_ssim

    _check_shapes(result, target)
    window_height, window_width = (min(SSIM_WINDOW, length) for length in target.shape[:2])
    scale = float(peak or get_peak_value(target))

    def sum_strip_ssim(*strips: np.ndarray) -> tuple[float, int]:
        check_cancelled(cancel)
        return sum_ssim(strips[0], strips[1], (window_height, window_width), scale)

    total, count = map(
        sum, zip(*_map_strips(sum_strip_ssim, result, target, window_height - 1), strict=True)
    )
    return total / count if count else math.nan


def get_peak_value(target: np.ndarray) -> float:
    """Return the white level of `target`, on the 0..1 scale of its dtype.

    It is 1, with two exceptions. Integers of more than 8 bits use the smallest bit depth among 12,
    14, 16... that holds their values, because cameras write 12-bit data into 16-bit files. Floats
    that exceed ±2 are not on the 0..1 scale, and use their maximum magnitude.
    """
    if target.dtype.itemsize == 1:
        return 1.0
    if target.dtype.kind == "f":
        max_magnitude = max(
            parallel_map(
                _get_max_finite_magnitude, [target[rows] for rows in _split_into_strips(target)]
            )
        )
        return max_magnitude if max_magnitude > 2 else 1.0
    bit_depth = max(int(target.max()).bit_length(), int(target.min()).bit_length(), _MIN_BIT_DEPTH)
    return min(1.0, (2 ** (bit_depth + bit_depth % 2) - 1) / get_white_level(target.dtype))


def _get_max_finite_magnitude(strip: np.ndarray) -> float:
    max_magnitude = float(max(strip.max(), -strip.min()))
    if math.isfinite(max_magnitude):
        return max_magnitude
    return float(np.abs(strip[np.isfinite(strip)]).max(initial=0))


def _sum_errors(result: np.ndarray, target: np.ndarray) -> tuple[float, float, int]:
    """Return the sum, the sum of squares and the count of the finite differences."""
    with np.errstate(invalid="ignore"):
        error = np.subtract(result, target, dtype=np.float64).ravel()
        if not math.isfinite(total := error.sum()):
            error = error[np.isfinite(error)]
            total = error.sum()
    return float(total), float(np.einsum("i,i", error, error)), error.size


def _check_shapes(result: np.ndarray, target: np.ndarray) -> None:
    if {result.ndim, target.ndim} <= {2, 3} and result.size and target.size:
        channel_counts = {ensure_channel_axis(image).shape[2] for image in (result, target)}
        if result.shape[:2] == target.shape[:2] and len(channel_counts - {1}) <= 1:
            return
    raise LcpdeError(
        f"result has shape {result.shape} and target has shape {target.shape}; expected non-empty "
        "(H, W) or (H, W, C) arrays with equal H and W, and with C equal or 1"
    )


def _split_into_strips(image: np.ndarray, overlap: int = 0) -> list[slice]:
    """Return row slices that depend only on the shape, so no sum depends on the thread count."""
    row_count = max(_SAMPLES_PER_STRIP // image[0].size, 2 * overlap, 1)
    return [
        slice(top, top + row_count + overlap) for top in range(0, len(image) - overlap, row_count)
    ]


def _map_strips(
    function: Callable[[np.ndarray, np.ndarray], StripResult],
    result: np.ndarray,
    target: np.ndarray,
    overlap: int = 0,
) -> list[StripResult]:
    """Map `function` over float32 strips of shape (rows, W, C), without copying a full image."""
    _check_shapes(result, target)
    should_clip = target.dtype.kind != "f" and result.dtype.kind in "fi"
    min_value = -1 if target.dtype.kind == "i" else 0

    def process_strip(rows: slice) -> StripResult:
        result_strip, target_strip = (
            to_float(ensure_channel_axis(image[rows])) for image in (result, target)
        )
        if should_clip:
            result_strip = np.where(
                np.isinf(result_strip), result_strip, result_strip.clip(min_value, 1)
            )
        shape = np.broadcast_shapes(result_strip.shape, target_strip.shape)
        return function(
            *(
                strip if strip.shape == shape else strip.repeat(shape[2], 2)
                for strip in (result_strip, target_strip)
            )
        )

    return parallel_map(process_strip, _split_into_strips(target, overlap))

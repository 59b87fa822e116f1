"""The structural similarity index of Wang et al. (2004), doi:10.1109/TIP.2003.819861."""

import numpy as np

from lcpde.kernels.jit import kernel


def sum_ssim(
    first: np.ndarray, second: np.ndarray, window_shape: tuple[int, int], peak: float
) -> tuple[float, int]:
    """Return the sum of SSIM over all finite windows and channels, and the number of its terms.

    `first` and `second` are (H, W, C). `peak` is their dynamic range.
    """
    # With one array type, the kernel is compiled once.
    images = (
        np.require(image.reshape(len(image), -1), None, ("C", "A", "W"))
        for image in (first, second)
    )
    return _sum_ssim_windows(*images, first.shape[2], *window_shape, peak)


@kernel
def _sum_ssim_windows(
    first: np.ndarray,
    second: np.ndarray,
    channel_count: int,
    window_height: int,
    window_width: int,
    peak: float,
) -> tuple[float, int]:
    """Return the SSIM sum and term count of `first` and `second`, both (H, W · channel_count).

    Each window is summed independently, because a running sum would propagate NaN along the row.
    """
    height, width = first.shape
    position_count = width - (window_width - 1) * channel_count
    window_area = float(window_height * window_width)
    # Both factors of SSIM are scaled so that window sums can replace window means.
    c1 = (0.01 * peak * window_area) ** 2
    c2 = (0.03 * peak) ** 2 * window_area * max(window_area - 1, 1)
    column_sums, window_sums = np.empty((4, width)), np.empty((4, position_count))
    totals, counts = np.zeros(position_count), np.zeros(position_count)
    for top in range(height - window_height + 1):
        column_sums[:] = 0.0
        for row in range(top, top + window_height):
            for i in range(width):
                x, y = np.float64(first[row, i]), np.float64(second[row, i])
                column_sums[0, i] += x
                column_sums[1, i] += y
                column_sums[2, i] += x * x + y * y
                column_sums[3, i] += x * y
        window_sums[:] = 0.0
        for moment in range(4):
            for column in range(window_width):
                shifted = column_sums[moment, column * channel_count :]
                for i in range(position_count):
                    window_sums[moment, i] += shifted[i]
        for i in range(position_count):
            product = window_sums[0, i] * window_sums[1, i]
            squares = window_sums[0, i] ** 2 + window_sums[1, i] ** 2
            covariance = window_area * window_sums[3, i] - product
            variances = window_area * window_sums[2, i] - squares
            ssim = ((2 * product + c1) * (2 * covariance + c2)) / (
                (squares + c1) * (variances + c2)
            )
            is_finite = ssim == ssim
            totals[i] += ssim if is_finite else 0.0
            counts[i] += 1.0 if is_finite else 0.0
    total, count = 0.0, 0.0
    for i in range(position_count):
        total += totals[i]
        count += counts[i]
    return total, int(count)

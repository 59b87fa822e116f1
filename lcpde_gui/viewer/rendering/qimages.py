"""Converts between NumPy arrays and `QImage`."""

import numpy as np
from PySide6.QtGui import QColorSpace, QImage, qRgb

from lcpde.data.sources import to_gray_or_rgb
from lcpde.image.dtypes import get_white_level

DIVERGING_COLORS = ((200, 232, 255), (52, 140, 220), (18, 18, 18), (225, 120, 20), (255, 230, 170))
"""A colorblind-safe colormap from blue to orange, whose brightness increases with magnitude."""

_CHANNEL_RAMPS = [
    np.interp(range(255), np.linspace(0, 254, 5), knots) for knots in np.transpose(DIVERGING_COLORS)
]
_COLOR_TABLE = [qRgb(*map(round, color)) for color in zip(*_CHANNEL_RAMPS, strict=True)]
_FORMATS_BY_CHANNEL_COUNT = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


def array_to_qimage(pixels: np.ndarray, icc_profile: bytes | None = None) -> QImage:
    """Convert (H, W, C) uint8 `pixels` to sRGB, in a format that Qt paints without conversion."""
    if pixels.shape[2] == 2:
        pixels = pixels[..., [0, 0, 0, 1]]
    image = _copy_to_qimage(pixels, _FORMATS_BY_CHANNEL_COUNT[pixels.shape[2]])
    if icc_profile:
        image.setColorSpace(QColorSpace.fromIccProfile(icc_profile))
        image.convertToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    if image.hasAlphaChannel():
        return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def difference_to_qimage(difference: np.ndarray, limit: float) -> QImage:
    """Map the (H, W) `difference` from `-limit`..`limit` to `DIVERGING_COLORS`."""
    normalized = np.nan_to_num(difference.clip(-limit, limit) / limit)
    indices = np.rint(127 * (normalized + 1)).astype(np.uint8)
    image = _copy_to_qimage(indices, QImage.Format.Format_Indexed8)
    image.setColorTable(_COLOR_TABLE)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def qimage_to_array(image: QImage) -> np.ndarray:
    """Convert `image` to sRGB at its bit depth, dropping unused color and alpha channels."""
    if image.colorSpace().isValid():
        image = image.convertedToColorSpace(QColorSpace(QColorSpace.NamedColorSpace.SRgb))
    is_16_bit = image.depth() > 32 or image.format() == QImage.Format.Format_Grayscale16
    image = image.convertToFormat(
        QImage.Format.Format_RGBA64 if is_16_bit else QImage.Format.Format_RGBA8888
    )
    samples = np.frombuffer(image.constBits(), np.uint16 if is_16_bit else np.uint8)
    samples = samples.reshape(image.height(), image.width(), 4)
    colors, alpha = to_gray_or_rgb(samples), samples[..., 3]
    is_opaque = alpha.min() == get_white_level(alpha.dtype)
    return colors.copy() if is_opaque else np.dstack([colors, alpha])


def _copy_to_qimage(pixels: np.ndarray, image_format: QImage.Format) -> QImage:
    pixels = np.ascontiguousarray(pixels)
    height, width = pixels.shape[:2]
    return QImage(pixels.data, width, height, pixels.size // height, image_format).copy()

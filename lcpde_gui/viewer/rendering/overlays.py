"""Overlays segmentation contours, mask labels and errors on (H, W, C) uint8 images."""

import numpy as np

from lcpde.image.dtypes import drop_alpha
from lcpde.measure.masks import BACKGROUND, OBJECT, UNLABELED

Color = tuple[int, int, int]
Legend = tuple[tuple[str, Color], ...]

CONTOUR_COLOR: Color = 255, 235, 60
LABEL_COLORS: dict[int, Color] = {OBJECT: (0, 220, 160), BACKGROUND: (225, 95, 200)}
FALSE_POSITIVE_COLOR: Color = 255, 140, 20
FALSE_NEGATIVE_COLOR: Color = 60, 165, 255
ERROR_LEGEND: Legend = (
    ("False positives", FALSE_POSITIVE_COLOR),
    ("False negatives", FALSE_NEGATIVE_COLOR),
)
_LABEL_LEGEND: Legend = ("Object", LABEL_COLORS[OBJECT]), ("Background", LABEL_COLORS[BACKGROUND])


def overlay_contour(image: np.ndarray, prediction: np.ndarray, magnification: int) -> np.ndarray:
    """Tint and outline the boolean `prediction`, magnified so that the line hides no pixel."""
    overlay = _copy_as_rgb(image)
    _blend_color(overlay, prediction, CONTOUR_COLOR, 0.12)
    return _draw_outline(overlay, prediction, CONTOUR_COLOR, magnification)


def overlay_labels(
    image: np.ndarray, labels: np.ndarray, magnification: int
) -> tuple[np.ndarray, Legend]:
    """Tint and outline the objects. With unpainted pixels, tint the background and add a legend."""
    overlay, is_object = _copy_as_rgb(image), labels == OBJECT
    is_sparse = bool((labels == UNLABELED).any())
    _blend_color(overlay, is_object, LABEL_COLORS[OBJECT], 0.35 if is_sparse else 0.2)
    if is_sparse:
        _blend_color(overlay, labels == BACKGROUND, LABEL_COLORS[BACKGROUND], 0.35)
    overlay = _draw_outline(overlay, is_object, LABEL_COLORS[OBJECT], magnification)
    return overlay, _LABEL_LEGEND if is_sparse else ()


def overlay_errors(image: np.ndarray, prediction: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Color the false positives and false negatives of `prediction` on a dimmed gray `image`."""
    overlay = np.repeat(drop_alpha(image).mean(axis=2, keepdims=True) * 0.7, 3, 2).astype(np.uint8)
    _blend_color(overlay, prediction & (labels == OBJECT), (255, 255, 255), 0.25)
    overlay[prediction & (labels == BACKGROUND)] = FALSE_POSITIVE_COLOR
    overlay[~prediction & (labels == OBJECT)] = FALSE_NEGATIVE_COLOR
    return overlay


def _copy_as_rgb(image: np.ndarray) -> np.ndarray:
    return np.broadcast_to(drop_alpha(image), (*image.shape[:2], 3)).copy()


def _blend_color(image: np.ndarray, mask: np.ndarray, color: Color, opacity: float) -> None:
    image[mask] = image[mask] * np.float32(1 - opacity) + np.array(color, np.float32) * opacity


def _draw_outline(
    image: np.ndarray, mask: np.ndarray, color: Color, magnification: int
) -> np.ndarray:
    image, mask = (
        array.repeat(magnification, 0).repeat(magnification, 1) for array in (image, mask)
    )
    padded = np.pad(mask, 1, "edge")
    is_interior = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    image[mask & ~is_interior] = color
    return image

"""The report's full-resolution crops of an input, its result and its target."""

import io

import numpy as np
from PIL import Image

from lcpde._utils.cancellation import CancellationToken
from lcpde.data.checks.inspection import align_pair
from lcpde.data.pairs import Pair
from lcpde.image.dtypes import from_float, to_float
from lcpde.image.region import Region
from lcpde.model.base import Model
from lcpde.model.inference import TiledInference
from lcpde.report.markup import render_element, render_image

_CROP_SIZE = 320
_CANDIDATES_PER_AXIS = 5


def render_image_strip(model: Model, pair: Pair, cancel: CancellationToken | None) -> str:
    """Return HTML that shows the input, result and target in the most varied region of `pair`."""
    images = pair.read_sources()
    [aligned_pair] = model.task_type.configure_pairs([align_pair(pair, images)])
    input_image, target = aligned_pair.prepare_images(images)
    region = _select_crop_region(input_image if target is None else target)
    inference = TiledInference(model.for_channel(pair.channel), input_image)
    result = inference.compute_result(region, cancel=cancel)
    crops = {"Input": input_image[region.slices], "Result": result}
    if target is not None:
        crops["Target"] = target[region.slices]
    low, high = _compute_display_range(list(crops.values()))
    pngs = {role: _encode_png(crop, low, high) for role, crop in crops.items()}
    figures = [
        f"<figure>{render_image(png, 'image/png', f'{role} of {pair.name}')}"
        f"{render_element('figcaption', role)}</figure>"
        for role, png in pngs.items()
    ]
    return f'{render_element("h3", pair.name)}<div class="strip">{"".join(figures)}</div>'


def _select_crop_region(pixels: np.ndarray) -> Region:
    """Return the crop with the highest standard deviation among a grid of candidates."""
    bounds = Region.from_shape(pixels.shape[:2])
    tops, lefts = (
        np.linspace(0, max(size - _CROP_SIZE, 0), _CANDIDATES_PER_AXIS, dtype=int).tolist()
        for size in bounds.shape
    )
    regions = [
        Region((y, x), (y + _CROP_SIZE, x + _CROP_SIZE)).intersect(bounds)
        for y in tops
        for x in lefts
    ]
    return max(
        regions, key=lambda region: np.nan_to_num(to_float(pixels[region.slices][::4, ::4])).std()
    )


def _compute_display_range(crops: list[np.ndarray]) -> tuple[float, float]:
    """Return one range for all `crops`: 0..1 for uint8, and otherwise auto contrast.

    Images with a higher bit depth rarely span the range of their dtype.
    """
    if all(crop.dtype == np.uint8 for crop in crops):
        return 0.0, 1.0
    values = np.concatenate([to_float(crop).ravel() for crop in crops])
    values = values[np.isfinite(values)]
    low, high = np.percentile(values, (0.1, 99.9)) if values.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


def _encode_png(pixels: np.ndarray, low: float, high: float) -> bytes:
    normalized = np.nan_to_num((to_float(pixels) - low) / (high - low)).clip(0, 1)
    buffer = io.BytesIO()
    Image.fromarray(from_float(normalized, np.uint8)).save(buffer, "PNG")
    return buffer.getvalue()

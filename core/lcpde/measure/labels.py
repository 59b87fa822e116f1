"""Connected-component labeling of masks, and object measurements in calibrated units."""

from collections.abc import Iterator

import numpy as np

from lcpde.image.image import Metadata

_CONNECTIVITY = np.ones((3, 3), bool)
_MIN_PROMINENCE = 1.0
"""The minimum prominence in pixels of a distance-transform peak that seeds a separate object."""
_MIN_PROMINENCE_FRACTION = 0.12
"""The minimum prominence as a fraction of the highest peak. Both minimums apply."""


def label_objects(mask: np.ndarray, split: bool = False) -> np.ndarray:
    """Return the int32 labels, starting at 1, of the 8-connected objects in `mask`.

    If `split` is true, separate touching objects by a watershed of the distance transform.
    """
    from scipy import ndimage

    labels, label_count = ndimage.label(mask, _CONNECTIVITY)
    if split:
        for label, bounding_box in enumerate(ndimage.find_objects(labels), 1):
            if (
                min(axis_slice.stop - axis_slice.start for axis_slice in bounding_box)
                > 2 * _MIN_PROMINENCE + 2
            ):
                sublabels = _split_object(labels[bounding_box] == label)
                labels[bounding_box][sublabels > 1] = label_count + sublabels[sublabels > 1] - 1
                label_count += int(sublabels.max()) - 1
    return labels


def _split_object(object_mask: np.ndarray) -> np.ndarray:
    """Return int32 watershed labels, starting at 1, for the single object in `object_mask`."""
    from scipy import ndimage
    from skimage.morphology import local_maxima, reconstruction
    from skimage.segmentation import watershed

    padded = np.pad(object_mask, 1)
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(padded), 0.7, mode="constant")
    if np.count_nonzero(padded & (distance == ndimage.maximum_filter(distance, 3))) < 2:
        return object_mask.astype(np.int32)
    prominence = max(_MIN_PROMINENCE, _MIN_PROMINENCE_FRACTION * distance.max())
    # The h-maxima transform merges peaks whose saddle is less than `prominence` below them.
    peaks = local_maxima(reconstruction(distance - prominence, distance)) & padded
    seeds, seed_count = ndimage.label(peaks, _CONNECTIVITY)
    if seed_count < 2:
        return object_mask.astype(np.int32)
    return watershed(-distance, seeds, connectivity=2, mask=padded)[1:-1, 1:-1]


OBJECT_COLUMNS = "label", "area", "unit", "pixels", "x", "y", "touches_border"


def measure_objects(labels: np.ndarray, metadata: Metadata) -> Iterator[list[object]]:
    """Yield a row of `OBJECT_COLUMNS` per object; x and y are its 0-based centroid in pixels."""
    pixel_width, pixel_height = metadata.pixel_size or (1.0, 1.0)
    is_calibrated = metadata.pixel_size is not None and metadata.unit is not None
    pixel_area, unit = (
        (pixel_width * pixel_height, f"{metadata.unit}²") if is_calibrated else (1, "px²")
    )
    rows, columns = np.nonzero(labels)
    pixel_labels = labels[rows, columns]
    pixel_counts = np.bincount(pixel_labels)
    x_sums, y_sums = (np.bincount(pixel_labels, coordinates) for coordinates in (columns, rows))
    border_labels = set(
        np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]).tolist()
    )
    for label in np.flatnonzero(pixel_counts).tolist():
        pixel_count = int(pixel_counts[label])
        centroid = [round(float(sums[label]) / pixel_count, 2) for sums in (x_sums, y_sums)]
        area = float(f"{pixel_count * pixel_area:.9g}") if is_calibrated else pixel_count
        yield [label, area, unit, pixel_count, *centroid, int(label in border_labels)]

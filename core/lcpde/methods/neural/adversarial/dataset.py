"""The degraded and the clean images of adversarial training, and their unpaired statistics."""

import math

import numpy as np

from lcpde.data.augmentation import Orientation, pad_to_shape
from lcpde.data.loading import cancellable_map
from lcpde.data.pairing import create_single_image_pairs
from lcpde.data.patch_dataset import DEFAULT_PIXEL_BUDGET
from lcpde.data.samplers import UniformSampler
from lcpde.diagnostics import Diagnostic
from lcpde.errors import LcpdeError, SettingError
from lcpde.image.color import get_opponent_basis, to_affine
from lcpde.kernels.planes import to_planes
from lcpde.methods import find_method
from lcpde.methods.base import TrainingContext, get_clean_directory
from lcpde.methods.supervision import load_image_dataset
from lcpde.methods.variational.blur import create_gaussian_kernel, read_kernel
from lcpde.methods.variational.model import VariationalStatistics
from lcpde.methods.variational.tuning import measure_blur

_PIXEL_BUDGET = DEFAULT_PIXEL_BUDGET // 2
"""The budget of the degraded images, and separately that of the clean images."""
_MAX_MEASURED_COUNT = 48
_MIN_RELATIVE_NOISE = 1e-3
"""As a fraction of the images' standard deviation."""
_MAX_CONTRAST_RATIO = 6.0


class AdversarialDataset:
    """Two sets of patches. Their pairing, if any, is used only to measure the blur."""

    def __init__(self, context: TrainingContext) -> None:
        self._context = context
        dataset = load_image_dataset(context, _PIXEL_BUDGET)
        paired_groups = (group for group in dataset.groups if group.supervision.has_targets)
        self._paired_patches = [patch for group in paired_groups for patch in group.patches]
        self.degraded_images = [patch.input for patch in dataset.patches]
        self.clean_images = self._load_clean_images()
        clean_channel_count = max(image.shape[-1] for image in self.clean_images)
        self.channel_count = min(dataset.input_channel_count, clean_channel_count)
        if dataset.input_channel_count > self.channel_count:
            message = "The clean images are grayscale, so each channel is restored separately."
            context.diagnostics.add(Diagnostic("gray-clean-images", message))

    def convert_to_planes(self, pixels: np.ndarray, unit: float) -> np.ndarray:
        """Return `pixels` divided by `unit`, as `channel_count` planes in the opponent basis."""
        mixing = np.eye(self.channel_count)
        if pixels.shape[2] != self.channel_count:
            mixing = np.full((self.channel_count, pixels.shape[2]), 1 / pixels.shape[2])
        return to_planes(pixels, to_affine(get_opponent_basis(self.channel_count) @ mixing / unit))

    def select_blur_kernel(self) -> np.ndarray | None:
        """Return the kernel of the settings `kernel` or `blur`, or else the measured one."""
        settings = self._context.settings
        if settings["kernel"]:
            return read_kernel(settings["kernel"])
        if settings["blur"] is None and self._paired_patches:
            return create_gaussian_kernel(measure_blur(self._paired_patches))
        return create_gaussian_kernel(settings["blur"] or 0.0)

    def estimate_noise(self) -> float:
        """Return the median noise level of the degraded images; warn of a contrast mismatch."""
        statistics = [
            VariationalStatistics(image) for image in _subsample_images(self.degraded_images)
        ]
        clean_statistics = (
            VariationalStatistics(image) for image in _subsample_images(self.clean_images)
        )
        levels = cancellable_map(lambda item: item.noise, statistics, self._context.cancel)
        contrast = float(np.median([item.sample.std() for item in statistics]))
        clean_contrast = float(np.median([item.sample.std() for item in clean_statistics]))
        if max(contrast, clean_contrast) > _MAX_CONTRAST_RATIO * min(contrast, clean_contrast):
            message = (
                "The clean and the degraded images differ in contrast (standard deviations "
                f"{clean_contrast:.3g} and {contrast:.3g}). The critic may learn that difference "
                "instead of the degradation."
            )
            self._context.diagnostics.add(Diagnostic("contrast-mismatch", message))
        return max(float(np.median(levels)), _MIN_RELATIVE_NOISE * contrast) or 1.0

    def measure_roughness(self) -> float:
        """Return the mean squared horizontal finite difference of the clean images."""
        images = (
            self.convert_to_planes(image, 1.0) for image in _subsample_images(self.clean_images)
        )
        differences = (np.diff(planes, append=planes[..., -1:]) for planes in images)
        return float(np.mean([np.square(dx, dtype=float).mean() for dx in differences]))

    def _load_clean_images(self) -> list[np.ndarray]:
        if directory := get_clean_directory(self._context.settings):
            if not (pairs := create_single_image_pairs([directory])):
                raise SettingError(f"clean: there are no images in {directory}")
            accepted_channels = None, self._context.pairs[0].channel
            pairs = [pair for pair in pairs if pair.channel in accepted_channels] or pairs
            dataset = load_image_dataset(self._context, _PIXEL_BUDGET, pairs)
            return [patch.input for patch in dataset.patches]
        if not self._paired_patches:
            title = find_method(self._context.method).title
            raise LcpdeError(
                f"{title} needs clean images: provide targets, or set `clean` to a directory"
            )
        return [patch.target for patch in self._paired_patches]


def sample_crop(images: list[np.ndarray], size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a square crop from channel-first `images`, padded to `size` if necessary.

    The only augmentation is a rotation by 180°, which preserves the direction of a motion blur.
    """
    planes = images[rng.integers(len(images))]
    region = UniformSampler(planes.shape[1:]).sample_region((size, size), rng)
    crop = pad_to_shape(planes[:, *region.slices], (size, size), "symmetric")
    is_rotated = rng.random() < 0.5
    return Orientation(flip_y=is_rotated, flip_x=is_rotated).apply(crop)


def _subsample_images(images: list[np.ndarray]) -> list[np.ndarray]:
    return images[:: math.ceil(len(images) / _MAX_MEASURED_COUNT)]

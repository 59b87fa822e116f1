"""Selects the `Supervision` of each training pair, and loads a trainer's `PatchDataset`."""

from collections.abc import Sequence

from lcpde.data.degradations import parse_degradation
from lcpde.data.mask_supervision import MaskPatch, MaskSupervision
from lcpde.data.pairs import Pair
from lcpde.data.patch_dataset import DEFAULT_PIXEL_BUDGET, Patch, PatchDataset, Supervision
from lcpde.data.supervision import DegradationSupervision, PairedSupervision, UnpairedSupervision
from lcpde.errors import LcpdeError
from lcpde.measure.masks import BACKGROUND, OBJECT
from lcpde.methods.base import CLEAN_SETTING, TrainingContext
from lcpde.methods.recorruption import RecorruptionSupervision


def select_supervision(pair: Pair, context: TrainingContext) -> Supervision[Patch]:
    """Return the supervision that `pair` provides to the restoration method of `context`."""
    if pair.degrade:
        return DegradationSupervision(parse_degradation(pair.degrade))
    if pair.target is not None:
        return PairedSupervision()
    if CLEAN_SETTING.name in context.settings:
        return UnpairedSupervision()
    return RecorruptionSupervision(context.seed, context.cancel)


def load_image_dataset(
    context: TrainingContext,
    pixel_budget: int = DEFAULT_PIXEL_BUDGET,
    pairs: Sequence[Pair] | None = None,
) -> PatchDataset[Patch]:
    """Load `pairs`, which default to `context.pairs`, with images as their targets."""
    return PatchDataset.load(
        context.pairs if pairs is None else pairs,
        lambda pair: select_supervision(pair, context),
        context.cancel,
        pixel_budget,
    )


def load_mask_dataset(
    context: TrainingContext, pixel_budget: int = DEFAULT_PIXEL_BUDGET
) -> PatchDataset[MaskPatch]:
    """Load the pairs that have masks. Raise `LcpdeError` unless both classes are labeled."""
    pairs = [pair for pair in context.pairs if pair.target is not None]
    dataset = PatchDataset.load(pairs, lambda _: MaskSupervision(), context.cancel, pixel_budget)
    for label, class_name in (OBJECT, "object"), (BACKGROUND, "background"):
        if not any(label in patch.target for patch in dataset.patches):
            raise LcpdeError(
                f"the training masks do not contain any {class_name} pixels; label both classes"
            )
    return dataset

"""Helpers that run small batches and read their outputs."""

from lcpde.batch import Recipe, plan_batch, run_batch
from support.models import InvertModel

RECIPE = Recipe(InvertModel())
IMAGE_NAMES = ["a.png", "b.JPG", "sub/é 日本.tif", "sub/d.npy", "sub/e.bmp"]


def run_and_get_statuses(inputs, output, recipe=RECIPE, cancel=None, **options):
    """Plan and run a batch, and return each job's status by the name of its input."""
    events = run_batch(plan_batch(recipe, inputs, output, **options), cancel)
    return {
        event.outcome.job.source.name: event.outcome.status for event in events if event.outcome
    }


def read_directory(directory):
    return {
        path.relative_to(directory): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


class IdentityModel(InvertModel):
    def process_tile(self, tile, context, out):
        out[:] = tile[context.output_region.slices]

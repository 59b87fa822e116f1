import pytest

from lcpde.preview.scheduling import PreviewScheduler
from lcpde.preview.variants import ModelVariant
from support.previews import LARGE_IMAGE, HeatModel


@pytest.mark.parametrize(
    ("exact_seconds", "display_factor", "is_training", "expected_factors"),
    [
        (0.05, 2, False, (1, None, 1)),
        (0.5, 2, False, (4, None, 1)),
        (3, 2, False, (8, 4, 1)),
        (30, 2, False, (None, 4, 1)),
        (30, 1, False, (None, None, 1)),
        (0.1, 2, True, (1, None, 1)),
        (0.5, 2, True, (2, None, 2)),
        (30, 2, True, (None, None, 2)),
    ],
)
def test_scheduler_factors_depend_on_cost(
    create_cache, exact_seconds, display_factor, is_training, expected_factors
):
    cache = create_cache(LARGE_IMAGE, seconds_per_pixel=exact_seconds / LARGE_IMAGE.size)
    variants, region = [ModelVariant(HeatModel())], cache.view_data.region
    scheduler = PreviewScheduler(cache, variants, region, display_factor, is_training)
    assert expected_factors == (
        scheduler.select_initial_factor(),
        scheduler.select_intermediate_factor(),
        scheduler.select_final_factor(),
    )

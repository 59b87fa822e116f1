from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from lcpde._utils.cancellation import CancellationToken, Cancelled
from lcpde.image.dtypes import from_float, to_float
from lcpde.image.region import Region
from lcpde.preview.variants import ModelVariant
from lcpde.preview.view_data import ViewData
from support.previews import (
    LARGE_IMAGE,
    SLOW_SECONDS_PER_PIXEL,
    BlockingModel,
    HeatModel,
    create_noisy_pair,
)

NOISY, CLEAN = create_noisy_pair()
REGION = Region((10, 20), (50, 90))


@pytest.fixture
def slow_cache(create_cache):
    return create_cache(LARGE_IMAGE, seconds_per_pixel=SLOW_SECONDS_PER_PIXEL)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_compute_result_equals_apply(create_cache, token, dtype):
    pixels = from_float(to_float(NOISY), dtype)
    variant = ModelVariant(HeatModel(), 0.6, disabled_terms=frozenset({1}), last_step=2)
    result = create_cache(pixels).compute_result(variant, REGION, 1, token)
    expected = HeatModel((0.2, 0), time_steps=2).apply(pixels, 0.6)[REGION.slices]
    np.testing.assert_array_equal(result.read_region(REGION), expected, strict=True)


def test_compute_result_downscaled_divides_strength(create_cache, token):
    cache, variant = create_cache(NOISY), ModelVariant(HeatModel())
    result = cache.compute_result(variant, cache.view_data.region, 4, token)
    expected = HeatModel().apply(cache.view_data.input.get_level(4), 0.25)
    np.testing.assert_array_equal(result.pixels, expected)
    assert cache.get_cached_result(variant, REGION) is None


def test_compute_result_reuses_containing_region(create_cache, token):
    cache, variant = create_cache(NOISY), ModelVariant(model := HeatModel())
    result = cache.compute_result(variant, REGION, 1, token)
    assert cache.compute_result(variant, REGION.expand(-5), 1, token) is result
    assert model.processed_shapes == [REGION.shape]
    assert cache.estimate_seconds([variant], REGION) == 0
    assert cache.estimate_seconds([variant], REGION.expand(1)) > 0


def test_compute_result_resumes_strips_after_cancellation(slow_cache, token):
    variant, region = ModelVariant(model := BlockingModel()), slow_cache.view_data.region
    model.unblocked.set()
    with pytest.raises(Cancelled):
        slow_cache.compute_result(variant, region, 1, token, lambda fraction: token.cancel())
    assert 0 < sum(model.exact_tile_sizes) < LARGE_IMAGE.size
    fractions = []
    result = slow_cache.compute_result(variant, region, 1, CancellationToken(), fractions.append)
    assert len(fractions) > 1 and fractions == sorted(fractions) and fractions[-1] < 1
    assert sum(model.exact_tile_sizes) == LARGE_IMAGE.size
    np.testing.assert_array_equal(result.pixels[..., 0], HeatModel(time_steps=1).apply(LARGE_IMAGE))


def test_compute_result_concurrent_calls_share_work(slow_cache, token):
    variant, region = ModelVariant(model := BlockingModel()), slow_cache.view_data.region
    model.blocked_row = 600
    futures = []
    with ThreadPoolExecutor(2) as executor:
        try:
            for progressed in Event(), Event():
                arguments = variant, region, 1, token, lambda _, event=progressed: event.set()
                futures.append(executor.submit(slow_cache.compute_result, *arguments))
                assert progressed.wait(30)
        finally:
            model.unblocked.set()
    assert futures[0].result() is futures[1].result()
    assert sum(model.exact_tile_sizes) == LARGE_IMAGE.size


def test_retain_variants_evicts_others(create_cache, token):
    cache = create_cache(NOISY)
    retained, evicted = (ModelVariant(HeatModel(), strength) for strength in (1, 2))
    for variant in retained, evicted:
        cache.compute_result(variant, REGION, 1, token)
    cache.retain_variants([retained])
    assert cache.get_cached_result(retained, REGION)
    assert not cache.get_cached_result(evicted, REGION)


def test_with_view_data_shares_results_only_for_same_input(create_cache, token):
    cache, variant = create_cache(NOISY), ModelVariant(HeatModel())
    result = cache.compute_result(variant, REGION, 1, token)
    same_input = ViewData(NOISY, CLEAN, previous=cache.view_data)
    assert cache.with_view_data(same_input).get_cached_result(variant, REGION) is result
    assert cache.with_view_data(ViewData(CLEAN)).get_cached_result(variant, REGION) is None

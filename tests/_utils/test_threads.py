import pytest

from lcpde._utils.threads import MIN_SAMPLES_PER_THREAD, THREADS_VARIABLE, split_rows


@pytest.mark.parametrize(
    ("sample_count", "min_rows", "expected"),
    [
        (10 * MIN_SAMPLES_PER_THREAD, 1, [(0, 3), (3, 6), (6, 10)]),
        (10 * MIN_SAMPLES_PER_THREAD, 4, [(0, 5), (5, 10)]),
        (MIN_SAMPLES_PER_THREAD, 1, [(0, 10)]),
    ],
)
def test_split_rows_limits_range_count(monkeypatch, sample_count, min_rows, expected):
    monkeypatch.setenv(THREADS_VARIABLE, "3")
    assert split_rows(10, sample_count, min_rows) == expected

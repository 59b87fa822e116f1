from pathlib import Path

import numpy as np
import pytest

from lcpde import read_image, write_image
from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.threads import get_available_thread_count
from lcpde.image.image import Image
from support.batches import IMAGE_NAMES, RECIPE, read_directory, run_and_get_statuses
from support.models import InvertModel, generate_noise


def test_run_batch_isolates_failure_and_preserves_subdirectories(input_directory, tmp_path):
    (input_directory / "bad.png").write_bytes((input_directory / "a.png").read_bytes()[:200])
    statuses = run_and_get_statuses([input_directory], tmp_path / "out")
    assert statuses.pop("bad.png") == "failed"
    assert set(statuses.values()) == {"done"}
    assert set(read_directory(tmp_path / "out")) == set(map(Path, IMAGE_NAMES))
    image = read_image(tmp_path / "out" / "a.png")
    np.testing.assert_array_equal(image.pixels, ~generate_noise((20, 30, 3)))
    assert RECIPE.model.fingerprint in image.metadata.provenance


def test_run_batch_cancelled_writes_no_files(input_directory, tmp_path):
    cancel = CancellationToken()
    cancel.cancel()
    assert set(
        run_and_get_statuses([input_directory], tmp_path / "out", cancel=cancel).values()
    ) == {"cancelled"}
    assert not read_directory(tmp_path / "out")


@pytest.mark.parametrize(
    ("file_count", "plane_count", "expected_thread_count"), [(8, 1, 1), (1, 8, 1), (2, 2, 2)]
)
def test_run_batch_uses_one_thread_per_image_for_many_small_images(
    tmp_path, monkeypatch, file_count, plane_count, expected_thread_count
):
    monkeypatch.setenv("LCPDE_THREADS", "2")
    thread_counts = set()
    monkeypatch.setattr(
        InvertModel,
        "compute_image_statistics",
        lambda *_: thread_counts.add(get_available_thread_count()),
    )
    for index in range(file_count):
        write_image(
            tmp_path / f"in/{index}.tif", Image(generate_noise((plane_count, 5, 6)), stack_axes="Z")
        )
    assert set(run_and_get_statuses([tmp_path / "in"], tmp_path / "out").values()) == {"done"}
    assert thread_counts == {expected_thread_count}

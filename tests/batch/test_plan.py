import pytest

from lcpde import LcpdeError, write_image
from lcpde.batch import export, plan_batch
from lcpde.errors import SettingError
from support.batches import IMAGE_NAMES, RECIPE, run_and_get_statuses
from support.models import generate_noise


def test_plan_batch_excludes_nested_output_directory(input_directory):
    run_and_get_statuses([input_directory], input_directory / "out")
    assert list(run_and_get_statuses([input_directory], input_directory / "out").values()) == [
        "skipped"
    ] * len(IMAGE_NAMES)


def test_plan_batch_and_export_reject_path_collisions(input_directory, tmp_path):
    with pytest.raises(SettingError, match="would overwrite the input"):
        plan_batch(RECIPE, [input_directory], input_directory, overwrite=True)
    with pytest.raises(LcpdeError, match="never overwritten"):
        export(RECIPE, input_directory / "a.png", input_directory / "a.png", overwrite=True)
    write_image(input_directory / "A.bmp", generate_noise((4, 4)))
    with pytest.raises(SettingError, match="both be written"):
        plan_batch(RECIPE, [input_directory], tmp_path / "out", format="png")

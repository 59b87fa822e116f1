import pytest

from lcpde import write_image
from support.batches import IMAGE_NAMES
from support.models import generate_noise


@pytest.fixture
def input_directory(tmp_path):
    for seed, name in enumerate(IMAGE_NAMES):
        write_image(tmp_path / "in" / name, generate_noise((20, 30, 3), seed=seed))
    for non_image_name in "Thumbs.db", "._a.png", "notes.txt":
        (tmp_path / "in" / non_image_name).write_text("not an image")
    return tmp_path / "in"

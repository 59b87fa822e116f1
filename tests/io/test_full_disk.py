import pytest

from lcpde import LcpdeError, write_image
from support.models import generate_noise


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".npy", ".png", ".jpg", ".bmp", ".pnm"])
@pytest.mark.parametrize("size", [20, 200])
def test_write_image_preserves_file_when_disk_fills_at_last_byte(tmp_path, suffix, size):
    resource = pytest.importorskip("resource")
    path = tmp_path / f"a{suffix}"
    write_image(path, generate_noise((size, size)))
    original_bytes, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(original_bytes) - 1, limits[1]))
    try:
        with pytest.raises(LcpdeError, match="too large"):
            write_image(path, generate_noise((size, size)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], original_bytes)

import pytest

from lcpde_gui.widgets.file_dialogs import sanitize_file_stem


@pytest.mark.parametrize(
    ("name", "expected_stem"),
    [
        ("a/b: λ = 2", "a_b_ λ = 2"),
        ("..", "model"),
        ("nul", "nul_"),
        ("COM1.b", "COM1_.b"),
        ("contrast", "contrast"),
    ],
)
def test_sanitize_file_stem_is_valid_on_every_platform(name, expected_stem):
    assert sanitize_file_stem(name) == expected_stem

import imageio.v3 as iio
import pytest
from PySide6.QtWidgets import QFileDialog, QPushButton

from lcpde._utils import optional_dependencies
from lcpde.metrics import psnr
from support.pair_directories import make_array_pairs


@pytest.mark.slow
def test_train_adversarial_regularizer_on_unpaired_directories(driver, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    for pair_index, name in enumerate(("holiday", "studio")):
        (tmp_path / name).mkdir()
        for suffix, pair in zip(("one", "two"), make_array_pairs(2, seed=pair_index), strict=True):
            iio.imwrite(tmp_path / name / f"{name} {suffix}.png", pair[pair_index])
    monkeypatch.setattr(driver.workspace.compiler, "ensure_compiled", lambda method, cancel: None)
    monkeypatch.setattr(driver.workspace.untrained_models, "ensure_model", lambda: None)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "studio"))
    driver.drop_paths(tmp_path / "holiday", tmp_path / "studio")
    driver.select_method("adversarial")
    assert not driver.window.commands["train"].isEnabled()
    driver.setting_rows["clean"].findChild(QPushButton).click()
    driver.type_setting("iterations", 20)
    driver.trigger_command("train")
    model, [(noisy, clean)] = driver.runs.current.model, make_array_pairs(1, seed=4)
    assert model.record["training_pairs"] == 2
    assert psnr(model.apply(noisy), clean) > psnr(noisy, clean) + 1


def test_select_method_without_extra_shows_install_command(driver, monkeypatch):
    monkeypatch.setattr(optional_dependencies, "find_spec", lambda name: None)
    driver.select_method("durr")
    assert 'pip install ".[neural]"' in driver.window.settings_panel.error_label.text()
    driver.select_method("diffusion")
    assert not driver.window.settings_panel.error_label.text()

"""Train a sample in the window, and apply the resulting and the pretrained model.

`check_installation.py` runs this in the new environment, and then reads noisy.png, which this
writes to the working directory.
"""

import sys
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer

import lcpde
from lcpde.image.dtypes import from_float
from lcpde.metrics import psnr
from lcpde.model.base import Model
from lcpde.samples import SAMPLES
from lcpde_gui.app import launch_window

FAST_SETTINGS = {"minibatch_steps": 60, "iterations": 2, "crops": 8}


def train_sample_in_window() -> Model:
    """Open the first sample from the menu, train on it, and return the model."""
    window = launch_window()
    workspace = window.workspace
    errors: list[Exception] = []
    workspace.messages.error_reported.connect(errors.append)

    def wait_until_idle() -> None:
        idle_poll_count, loop = 0, QEventLoop()
        while idle_poll_count < 3:
            QTimer.singleShot(50, loop.quit)
            loop.exec()
            idle_poll_count = 0 if workspace.jobs.is_busy else idle_poll_count + 1
        assert not errors, errors

    try:
        assert window.isVisible()
        assert not window.windowIcon().pixmap(32).isNull()
        window.commands.menus["samples"].actions()[0].trigger()
        wait_until_idle()
        for name, value in FAST_SETTINGS.items():
            workspace.run_config.set_value(name, value)
        window.commands["train"].trigger()
        wait_until_idle()
        entry = workspace.runs.current
        assert entry and entry.history and entry.model
        return entry.model
    finally:
        window.force_close()


def main() -> None:
    assert Path(lcpde.__file__).is_relative_to(sys.prefix), lcpde.__file__
    trained_model, pretrained_model = train_sample_in_window(), lcpde.load("auto")
    color_pair, gray_pair = (sample.pairs()[0].load() for sample in SAMPLES[:2])
    for model, (noisy, clean) in (
        (trained_model, color_pair),
        (pretrained_model, color_pair),
        (pretrained_model, gray_pair),
    ):
        noisy = from_float(noisy, "uint8")
        assert psnr(model.apply(noisy), clean) > psnr(noisy, clean) + 3
    lcpde.write_image("noisy.png", noisy)


if __name__ == "__main__":
    main()

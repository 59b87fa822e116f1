"""Take the screenshots in docs/images, by driving the real window on the bundled samples.

xvfb-run -a -s "-screen 0 1440x900x24" python scripts/take_screenshots.py [NAME ...]
"""

import argparse
import contextlib
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

import lcpde
from lcpde.image.dtypes import from_float, to_float
from lcpde.project.contents import Project
from lcpde.samples import SAMPLES
from lcpde_gui import theme
from lcpde_gui.app import launch_window

OUTPUT_DIRECTORY = Path(__file__).resolve().parents[1] / "docs" / "images"
WINDOW_SIZE = 1366, 800


class ScreenshotSession:
    """The main window. Each `set_up_` method puts it in the state that one screenshot shows."""

    def __init__(self, work_directory: Path) -> None:
        self.work_directory, self.window = work_directory, launch_window()
        self.workspace = self.window.workspace
        self.errors: list[Exception] = []
        self.workspace.messages.error_reported.connect(self.errors.append)

    def take_screenshot(self, name: str) -> None:
        """Reset the window, run the scenario `name`, and save NAME.png."""
        self.workspace.document.restore(Project(), None)
        theme.set_theme("Light")
        self.window.showNormal()
        self.window.resize(*WINDOW_SIZE)
        self.window.docks.apply_default_layout()
        SCENARIOS[name](self)
        self.window.statusBar().clearMessage()
        self.save_widget(self.window, name)

    def save_widget(self, widget: QWidget, name: str) -> None:
        self.wait_until_idle()
        widget.grab().save(str(OUTPUT_DIRECTORY / f"{name}.png"))

    def wait_until_idle(self) -> None:
        """Process events until no job runs. Raise the first error that the window reported."""
        idle_poll_count = 0
        while idle_poll_count < 20:
            QTest.qWait(1)
            time.sleep(0.02)
            idle_poll_count = 0 if self.workspace.jobs.is_busy else idle_poll_count + 1
        if self.errors:
            raise self.errors[0]

    def run_command(self, name: str) -> None:
        assert self.window.commands[name].isEnabled(), f"command {name!r} is disabled"
        self.window.commands[name].trigger()
        self.wait_until_idle()

    def open_file(self, path: Path) -> None:
        self.window.files.open([path])
        self.wait_until_idle()

    def open_samples(self) -> None:
        self.window.central_panel.welcome.sample_button.click()
        self.wait_until_idle()
        self.run_command("view_side_by_side")

    def set_up_training(self) -> None:
        self.open_samples()
        self.run_command("train")

    def set_up_split_view(self) -> None:
        noisy = next(pair for pair in SAMPLES[0].pairs() if pair.name == "coffee").load()[0]
        lcpde.write_image(self.work_directory / "coffee.png", from_float(noisy, np.uint8))
        self.open_file(self.work_directory / "coffee.png")
        self.run_command("view_split")

    def set_up_burst(self) -> None:
        """Train on eight frames with Poisson noise, drift and bleaching. Also save batch.png."""
        clean = to_float(SAMPLES[1].pairs()[-1].load()[1])
        rng = np.random.default_rng(0)
        frames = np.array(
            [rng.poisson(60 * 0.98**t * clean[t : t + 272, :272]) * 30 + 100 for t in range(8)],
            np.uint16,
        )
        stack_path = self.work_directory / "burst.tif"
        tifffile.imwrite(stack_path, frames, imagej=True, metadata={"axes": "TYX"})
        theme.set_theme("Dark")
        self.open_file(stack_path)
        self.run_command("train")
        self.run_command("view_residual")

        (self.work_directory / "cells").mkdir()
        for index, frame in enumerate(frames[:5], 1):
            lcpde.write_image(self.work_directory / "cells" / f"dish {index}.tif", frame)
        self.run_command("batch")
        panel = self.window.batch_panel
        panel.source.set_paths([Path("cells")])
        panel.start_button.click()
        self.save_widget(self.window.docks["batch"], "batch")
        self.window.docks["batch"].hide()

    def set_up_comparison(self) -> None:
        self.open_samples()
        runs = self.workspace.runs
        for method, name in ("diffusion", "Diffusion"), ("lcpde", "Compact PDE"):
            self.workspace.run_config.select_method(method)
            self.run_command("train")
            runs.rename(runs.entries[-1], name)
        self.workspace.images.set_current(self.workspace.images.pairs[3])
        runs.set_compared(runs.entries)
        self.window.docks.raise_dock("equations")


SCENARIOS = {
    "welcome": lambda session: None,
    "window": ScreenshotSession.set_up_training,
    "photographer": ScreenshotSession.set_up_split_view,
    "microscopist": ScreenshotSession.set_up_burst,
    "researcher": ScreenshotSession.set_up_comparison,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCENARIOS))
    names = parser.parse_args().names or SCENARIOS
    with tempfile.TemporaryDirectory() as work_directory, contextlib.chdir(work_directory):
        os.environ["LCPDE_STATE"] = work_directory
        session = ScreenshotSession(Path(work_directory))
        try:
            for name in names:
                session.take_screenshot(name)
        finally:
            session.window.force_close()


if __name__ == "__main__":
    main()

"""Measure the window's launch time, its stalls, and its overhead over the command line.

    python benchmarks/window.py PAIR_DIRECTORY [--only launch training ...]

The kernels must already be compiled. A stall is a gap in the event loop. For the strength slider
on 24 megapixels, see preview.py.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmark_utils import run_cli
from PySide6.QtCore import QTimer
from window_driver import WindowDriver

from lcpde.data.pairing import find_pairs
from lcpde_gui.dialogs.compare import CompareDialog
from lcpde_gui.panels.lambda_path import LambdaPathPanel

LAUNCH_COUNT = 5
LARGE_PAIR_COUNT = 500
LAUNCH_SCRIPT = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from lcpde_gui.app import launch_window
window = launch_window()
QTimer.singleShot(0, lambda: (window.repaint(), print(flush=True), window.close()))
QApplication.exec()
"""


def report_launch() -> None:
    """Print the time from process start until the window is painted and its event loop runs."""
    durations = []
    for _ in range(LAUNCH_COUNT):
        start_time = time.perf_counter()
        command = [sys.executable, "-c", LAUNCH_SCRIPT]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout and process.stdout.readline(), "the window did not open"
            durations.append(time.perf_counter() - start_time)
    median_seconds = statistics.median(durations)
    print(f"launch: {median_seconds:.2f} s (maximum {max(durations):.2f})", flush=True)


def time_cli(*arguments: str | Path) -> float:
    start_time = time.perf_counter()
    run_cli(*arguments)
    return time.perf_counter() - start_time


class WindowBenchmark(WindowDriver):
    """The cases that share one window. Each `report_` method prints its measurements."""

    def __init__(self, pair_directory: Path, work_directory: Path) -> None:
        super().__init__()
        self.pair_directory, self.work_directory = pair_directory, work_directory
        self.print_measurement(f"background start-up: {self.wait_until_idle():.2f} s")

    def run_command(self, name: str) -> float:
        """Trigger the command from the event loop, so that its duration counts as a stall."""
        QTimer.singleShot(0, self.window.commands[name].trigger)
        return self.wait_until_idle()

    def open_pairs(self) -> float:
        seconds = self.open_in_new_project(self.pair_directory)
        self.print_measurement(f"opening the pairs: {seconds:.2f} s")
        return seconds

    def ensure_pairs_open(self) -> None:
        if not self.workspace.images.pairs:
            self.open_pairs()

    def report_single_image(self) -> None:
        path = find_pairs([self.pair_directory]).pairs[0].paths[0]
        self.print_measurement(f"denoising one image: {self.open_in_new_project(path):.2f} s")

    def report_training(self) -> None:
        model_path = self.work_directory / "model.lcpde"
        cli_seconds = time_cli("train", self.pair_directory, "-o", model_path)
        open_seconds = self.open_pairs()
        self.window.commands["train"].trigger()
        seconds = self.wait_until(lambda: not self.workspace.training.is_busy)
        self.print_measurement(
            f"training: {seconds:.1f} s; with opening, {(open_seconds + seconds) / cli_seconds:.2f}"
            f" times the command line's {cli_seconds:.1f} s"
        )
        self.wait_until_idle()

    def report_editing(self) -> None:
        self.ensure_pairs_open()
        self.window.pairs_panel.pairs.selectAll()
        seconds = self.run_command("toggle_validation") + self.run_command("undo")
        self.print_measurement(f"moving all pairs to one split, and undoing it: {seconds:.2f} s")

    def report_project(self) -> None:
        self.ensure_pairs_open()
        path = self.workspace.document.path = self.work_directory / "project.lcpdeproj"
        self.print_measurement(f"saving the project: {self.run_command('save_project'):.2f} s")
        self.print_measurement(f"reopening it: {self.open_in_new_project(path):.2f} s")

    def report_studies(self) -> None:
        self.ensure_pairs_open()
        self.workspace.run_config.set_value("effort", "draft")
        path_panel = self.window.findChild(LambdaPathPanel)
        assert path_panel
        path_panel.count_editor.setValue(2)
        seconds = self.run_command("lambda_path")
        self.print_measurement(f"a draft λ path of two points: {seconds:.1f} s")
        self.run_command("compare_methods")
        dialog = self.window.findChild(CompareDialog)
        assert dialog
        dialog.select_methods(["diffusion", "rof"])
        dialog.controls.toggle()
        self.print_measurement(f"comparing a draft with rof: {self.wait_until_idle():.1f} s")
        dialog.close()

    def report_batch(self) -> None:
        cli_output, window_output = self.work_directory / "cli", self.work_directory / "window"
        cli_seconds = time_cli("apply", "auto", self.pair_directory, "-o", cli_output)
        self.run_command("use_pretrained_model")
        self.run_command("batch")
        self.window.batch_panel.queue.add_batch([self.pair_directory], window_output, None, False)
        self.print_measurement(
            f"batch export: {self.wait_until_idle():.1f} s; command line {cli_seconds:.1f} s"
        )

    def report_loading(self) -> None:
        directory = self.work_directory / "large-dataset"
        pairs = islice(cycle(find_pairs([self.pair_directory]).pairs), LARGE_PAIR_COUNT)
        for index, pair in enumerate(pairs):
            for role, path in zip(("input", "target"), pair.paths, strict=True):
                (directory / role).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, directory / role / f"{index}{path.suffix}")
        seconds = self.open_in_new_project(directory)
        self.print_measurement(f"loading and checking {LARGE_PAIR_COUNT} pairs: {seconds:.1f} s")


CASES = {
    "single-image": WindowBenchmark.report_single_image,
    "training": WindowBenchmark.report_training,
    "editing": WindowBenchmark.report_editing,
    "project": WindowBenchmark.report_project,
    "studies": WindowBenchmark.report_studies,
    "batch": WindowBenchmark.report_batch,
    "loading": WindowBenchmark.report_loading,
}


def main() -> None:
    case_names = ["launch", *CASES]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pair_directory", type=Path)
    parser.add_argument("--only", nargs="+", choices=case_names, default=case_names)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work_directory:
        os.environ["LCPDE_STATE"] = work_directory
        if "launch" in arguments.only:
            report_launch()
        benchmark = WindowBenchmark(arguments.pair_directory, Path(work_directory))
        for name, run_case in CASES.items():
            if name in arguments.only:
                run_case(benchmark)


if __name__ == "__main__":
    main()

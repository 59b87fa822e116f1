"""Measure the preview latency of the strength slider on 24 megapixels, and of a stack's slider.

    python benchmarks/preview.py IMAGE_DIRECTORY [--model MODEL]

Each latency is the time from the slider's value change until the panes are painted.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from benchmark_utils import build_collage
from window_driver import WindowDriver

import lcpde

STRENGTH_PERCENTAGES = range(40, 190, 10)
MOVE_INTERVAL_SECONDS = 0.25
"""Long enough that the exact result is being computed when the slider moves again."""
MEGAPIXELS = 24
STACK_PLANE_COUNT = 200


def format_latencies(seconds: list[float]) -> str:
    return f"{1000 * statistics.median(seconds):.0f} ms (maximum {1000 * max(seconds):.0f})"


def report_strength_latency(label: str, driver: WindowDriver) -> None:
    slider, renderer = driver.viewer.strength_slider.slider, driver.viewer.renderer

    def is_rendered() -> bool:
        strengths = {variant.strength for variant in renderer.frame.request.variants}
        return strengths == {slider.value() / 100}

    latencies = []
    for percentage in STRENGTH_PERCENTAGES:
        next_move_time = time.perf_counter() + MOVE_INTERVAL_SECONDS
        slider.setValue(percentage)
        latencies.append(driver.wait_until_painted(is_rendered))
        driver.wait_until(lambda deadline=next_move_time: time.perf_counter() > deadline)
    slider.setValue(100)
    exact_ms = 1000 * driver.wait_until_idle()
    driver.print_measurement(
        f"{label}: first frame in {format_latencies(latencies)}, exact in {exact_ms:.0f} ms"
    )


def report_plane_latency(driver: WindowDriver) -> None:
    viewer = driver.viewer
    slider = viewer.stack_bar.sliders["Z"].slider

    def is_rendered() -> bool:
        plane = viewer.plane_loader.plane
        return (
            plane.index == slider.value() - 1
            and viewer.renderer.frame.view_data is plane.view_data
            and driver.has_exact_result()
        )

    latencies = []
    for position in range(1, STACK_PLANE_COUNT + 1):
        slider.setValue(position)
        latencies.append(driver.wait_until_painted(is_rendered))
    driver.print_measurement(f"next plane of a stack: exact in {format_latencies(latencies)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("image_directory", type=Path)
    parser.add_argument("--model", default="auto")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        model_path, image_path, stack_path = (
            Path(directory, name) for name in ("model.lcpde", "image.jpg", "stack.tif")
        )
        lcpde.load(arguments.model).save(model_path)
        lcpde.write_image(image_path, build_collage(arguments.image_directory, MEGAPIXELS))
        plane = build_collage(arguments.image_directory, 0.26)[..., 1] * np.uint16(16)
        planes = np.array([np.roll(plane, shift, 1) for shift in range(STACK_PLANE_COUNT)])
        tifffile.imwrite(stack_path, planes, imagej=True, metadata={"axes": "ZYX"})

        driver = WindowDriver()
        driver.open_in_new_project(model_path, image_path)
        driver.max_stall_seconds = 0.0
        report_strength_latency("fit", driver)
        driver.viewer.grid.camera.set_zoom(1)
        report_strength_latency("100%", driver)
        driver.window.commands["copy_result"].trigger()
        driver.print_measurement(f"copy: {1000 * driver.wait_until_idle():.0f} ms")
        driver.open_in_new_project(model_path, stack_path)
        report_plane_latency(driver)


if __name__ == "__main__":
    main()

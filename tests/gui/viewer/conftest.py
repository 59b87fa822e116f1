import numpy as np
import pytest
import tifffile
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMainWindow

from lcpde.data.pairs import ArraySource, Pair
from lcpde.training.record import RunEntry
from lcpde_gui.factories import create_viewer
from lcpde_gui.state.images import PairItem, UnpairedImage
from support.previews import create_noisy_pair


class ViewerHarness:
    """Drives a viewer through the workspace's state objects, as the other panels do."""

    def __init__(self, viewer, workspace, qtbot):
        self.viewer, self.workspace, self._qtbot = viewer, workspace, qtbot
        self.camera = viewer.grid.camera

    def wait_until_idle(self):
        """Wait until no job runs, including those that finished jobs schedule."""
        while True:
            self._qtbot.wait(5)
            if not self.workspace.jobs.is_busy:
                return
            self._qtbot.waitUntil(lambda: not self.workspace.jobs.is_busy, timeout=120_000)

    def add_item(self, item):
        """Add and display an image item, and return it."""
        self.workspace.images.add([item])
        self.wait_until_idle()
        return item

    def add_pair(self, pixels, target, shift=(0, 0)):
        """Add and display a pair of arrays, and return its item."""
        pair = Pair("pair", ArraySource(pixels), ArraySource(target), shift=shift)
        return self.add_item(PairItem(pair))

    def add_image(self, pixels):
        """Add and display an unpaired array, and return its item."""
        return self.add_item(UnpairedImage("image", pixels=pixels))

    def add_model(self, model, name="Run"):
        """Add `model` as the current run, and return its entry."""
        entry = self.workspace.runs.add(RunEntry.from_model(name, model))
        self.wait_until_idle()
        return entry

    def select_plane(self, **position):
        """Move the stack sliders to the zero-based `position`, and return the loaded plane."""
        for axis, index in position.items():
            self.viewer.stack_bar.sliders[axis].slider.setValue(index + 1)
        self.wait_until_idle()
        return self.viewer.plane_loader.plane.view_data.input.pixels[..., 0]

    @property
    def panes(self):
        """The visible panes."""
        return self.viewer.grid.panes

    @property
    def titles(self):
        """The titles of all displayed layers."""
        return [displayed.layer.title for pane in self.panes for displayed in pane.layers]

    def get_layer(self, title):
        """Return the first `DisplayedLayer` with `title`."""
        layers = (displayed for pane in self.panes for displayed in pane.layers)
        return next(displayed for displayed in layers if displayed.layer.title == title)

    def get_pixels(self, title):
        """Return the rendered RGB pixels of the layer with `title`."""
        return self.convert_to_rgb(self.get_layer(title).rendered.image)

    @staticmethod
    def convert_to_rgb(image):
        """Convert a `QImage` to an (H, W, 3) uint8 array."""
        image = image.convertToFormat(QImage.Format.Format_RGBX8888)
        shape = image.height(), image.width(), 4
        return np.frombuffer(image.constBits(), np.uint8).reshape(shape)[..., :3].copy()


@pytest.fixture
def harness(qtbot, workspace, actions, monkeypatch):
    monkeypatch.setattr(workspace.compiler, "ensure_compiled", lambda compile_target, cancel: None)
    window = QMainWindow()
    actions.populate_menu_bar(window.menuBar())
    viewer = create_viewer(workspace, actions)
    window.setCentralWidget(viewer)
    window.resize(760, 440)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield ViewerHarness(viewer, workspace, qtbot)
    workspace.close()
    window.close()
    window.deleteLater()


@pytest.fixture
def noisy_pair():
    return create_noisy_pair()


@pytest.fixture
def stack_file(tmp_path):
    """The path and pixels of a TZCYX stack. Channel 0 is dim, and time point 1 is bleached."""
    noise = np.random.default_rng(0).random((2, 5, 2, 40, 48))
    pixels = (noise * np.array([200, 9000])[:, None, None]).astype(np.uint16)
    pixels[1] //= 2
    path = tmp_path / "cells.tif"
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": "TZCYX", "spacing": 0.7})
    return path, pixels

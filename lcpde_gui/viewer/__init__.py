"""The image viewer. `Viewer` is the widget; previews are computed on worker threads.

The subpackages are layered, highest first: `tools`, `controls`, `canvas`, `rendering`.
"""

from lcpde_gui.viewer.viewer import Viewer

__all__ = ["Viewer"]

"""The Quick Start and About pages of the Help menu."""

from PySide6.QtWidgets import QMessageBox, QWidget

from lcpde.version import __version__
from lcpde_gui.actions import Actions
from lcpde_gui.widgets.dialogs import remove_button_icons

QUICK_START_HTML = """
<h3>One noisy photograph</h3>
<p>Drop it. Move <b>Strength</b>, hold <b>O</b> to see the original, and press <b>Export Result</b>.
<b>Learn from This Image</b> fits a model to the noise in that image.</p>
<h3>Pairs, or repeated frames</h3>
<p>Drop a folder with <i>input/</i> and <i>target/</i> in it, the frames of a burst, or a time
stack. Press <b>Train</b>. Then <b>Apply to Folder</b> runs the model over your other files.</p>
<h3>Tuning by eye</h3>
<p>Move <b>λ</b> during or after a run: a larger λ gives fewer terms. <b>L₀</b> and <b>η</b> set how
the solver finds its step. Click a cell of the heatmap to see where that term acts.</p>
<p>Point at any control to read what it does.</p>
"""
ABOUT_HTML = f"""
<h3>LCPDE {__version__}</h3>
<p>Learns a small, readable partial differential equation from a few image pairs.</p>
<p>After Zhao, Hou, Lin and Fang's compact PDEs. Made with Qt for Python, NumPy and Numba.</p>
"""


def bind_help(actions: Actions, window: QWidget) -> None:
    """Bind the Help menu's commands to non-modal message boxes over `window`."""
    actions.bind("quick_start", lambda: _show_page(window, "Quick Start", QUICK_START_HTML))
    actions.bind("about", lambda: _show_page(window, "About LCPDE", ABOUT_HTML))


def _show_page(window: QWidget, title: str, html: str) -> None:
    message_box = QMessageBox(QMessageBox.Icon.NoIcon, title, html, parent=window)
    message_box.setIconPixmap(window.windowIcon().pixmap(48))
    remove_button_icons([message_box.addButton(QMessageBox.StandardButton.Close)])
    message_box.setModal(False)
    message_box.finished.connect(message_box.deleteLater)
    message_box.show()

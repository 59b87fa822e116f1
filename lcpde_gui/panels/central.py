"""The central widget of the main window."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStackedWidget, QWidget

from lcpde.methods import find_method
from lcpde_gui.actions import Actions
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.controllers.importer import Importer
from lcpde_gui.panels.welcome import WelcomePage
from lcpde_gui.state.document import ProjectDocument
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.messages import Messages
from lcpde_gui.viewer import Viewer
from lcpde_gui.widgets.banner import Banner
from lcpde_gui.widgets.layouts import create_column

BANNER_DELAY_MS = 400
"""The loading banner appears only if loading takes longer than this."""


class CentralPanel(QWidget):
    """The viewer or the welcome page, below the banners."""

    def __init__(
        self,
        messages: Messages,
        document: ProjectDocument,
        images: ImageCollection,
        compiler: Compiler,
        importer: Importer,
        actions: Actions,
        viewer: Viewer,
        recovery_banner: Banner,
    ) -> None:
        super().__init__()
        self._images = images
        self._actions = actions
        self.message_banner = Banner()
        self.compilation_banner = Banner(is_busy=True)
        self._loading_banner = Banner(is_busy=True)
        self.welcome, self.viewer = WelcomePage(actions, importer), viewer
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.viewer)
        banners = (
            recovery_banner,
            self.compilation_banner,
            self._loading_banner,
            self.message_banner,
        )
        self.setLayout(create_column(*banners, self._pages, stretch=self._pages, spacing=0))

        self._loading_banner_timer = QTimer(self, singleShot=True, interval=BANNER_DELAY_MS)
        self._loading_banner_timer.timeout.connect(
            lambda: self._loading_banner.show_message("Reading the images…")
        )
        importer.worker.busy_changed.connect(self._on_importer_busy_changed)
        images.current_changed.connect(self._show_page)
        compiler.compilation_changed.connect(self._show_compilation_banner)
        messages.banner_posted.connect(self._show_message_banner)
        document.about_to_reset.connect(self.message_banner.hide)
        for name in ("train", "learn_from_image", "degrade", "undo"):
            actions[name].triggered.connect(self.message_banner.hide)

    def _show_page(self) -> None:
        self._pages.setCurrentWidget(self.viewer if self._images.current else self.welcome)

    def _on_importer_busy_changed(self, is_busy: bool) -> None:
        (self._loading_banner_timer.start if is_busy else self._loading_banner_timer.stop)()
        self._loading_banner.hide()

    def _show_compilation_banner(self, method_name: str) -> None:
        self.compilation_banner.show_message(
            method_name
            and f"Compiling “{find_method(method_name).title}” for this computer. "
            "That takes up to 20 seconds, once for each method."
        )

    def _show_message_banner(self, text: str, action_names: tuple[str, ...]) -> None:
        banner_actions = [self._actions[name] for name in action_names]
        self.message_banner.show_message(
            text, {action.iconText(): action.trigger for action in banner_actions}
        )

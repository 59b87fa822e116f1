"""The main window, which assembles the panels and handles drop and close events."""

from functools import partial

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QWidget

from lcpde_gui import factories, theme
from lcpde_gui.actions import TOOLBAR, Actions
from lcpde_gui.dialogs.errors import ErrorReporter
from lcpde_gui.dialogs.help import bind_help
from lcpde_gui.panels.docks import DockManager
from lcpde_gui.widgets.dialogs import Role, prompt_for_choice
from lcpde_gui.widgets.drag_drop import accept_files, get_dropped_paths
from lcpde_gui.workspace import Workspace

STATUS_TIMEOUT_MS = 10_000
_WRITER_WORKER_NAMES = ("batch", "export", "writing")
"""The workers that write files. Closing the window while one is busy requires confirmation."""
_PANEL_COMMANDS_WITH_ICONS = ("train", "pause", "stop", "swap_pairs", "remove_pairs")


class MainWindow(QMainWindow):
    """The top-level window that displays `workspace`."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.workspace = workspace
        workspace.images.current_changed.connect(
            workspace.untrained_models.ensure_model_for_current_image
        )
        self.commands = commands = Actions(self)
        self.errors = ErrorReporter(self)
        self.projects = factories.create_project_commands(workspace, commands, self)
        self.files = factories.create_file_commands(workspace, commands, self.projects, self)
        self.central_panel = factories.create_central_panel(
            workspace, commands, self.projects.recovery_banner
        )
        self.pairs_panel = factories.create_pairs_panel(workspace, commands)
        self.settings_panel = factories.create_settings_panel(workspace, commands)
        self.batch_panel = factories.create_batch_panel(workspace, commands)
        panels: dict[str, tuple[str, QWidget]] = {
            "pairs": ("Pairs", self.pairs_panel),
            "settings": ("Settings", self.settings_panel),
            "convergence": ("Convergence", factories.create_convergence_panel(workspace, commands)),
            "heatmap": ("Coefficients", factories.create_heatmap_panel(workspace, commands)),
            "runs": ("Runs", factories.create_runs_panel(workspace, commands)),
            "equations": ("Equations", factories.create_equations_panel(workspace, commands)),
            "lambda_path": ("λ Path", factories.create_lambda_path_panel(workspace, commands)),
            "batch": ("Batch", self.batch_panel),
        }
        self.docks = DockManager(self, panels)
        self._should_force_close = False

        self.setCentralWidget(self.central_panel)
        self._bind_commands()
        commands.populate_menu_bar(self.menuBar())
        self._create_toolbar()
        self._update_icons()
        self.statusBar().setSizeGripEnabled(False)
        self.docks.restore_layout()
        workspace.messages.error_reported.connect(self.errors.show_error)
        workspace.messages.status_posted.connect(self._show_status)
        self.central_panel.viewer.open_requested.connect(self.files.open)
        workspace.changed.connect(commands.refresh)
        workspace.changed.connect(self._update_title)
        workspace.undo_stack.indexChanged.connect(self._update_undo_actions)
        self._update_title()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.open(get_dropped_paths(event))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._update_icons()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        is_writing = any(
            self.workspace.jobs.get_worker(name).is_busy for name in _WRITER_WORKER_NAMES
        )
        if self._should_force_close or not (is_writing or self.workspace.document.has_unsaved_work):
            self.docks.save_layout()
            self.hide()
            self.workspace.close()
            self.projects.autosave.close()
            return
        event.ignore()
        save_and_close = partial(self.projects.confirm_unsaved_changes, self.force_close)
        if is_writing:
            text = "Files are still being written. If you stop, only the finished ones are kept."
            prompt_for_choice(self, text, {"&Stop and Quit": (Role.AcceptRole, save_and_close)})
        else:
            save_and_close()

    def force_close(self) -> None:
        """Close the window without confirming unsaved work or unfinished writes."""
        self._should_force_close = True
        self.close()

    def _bind_commands(self) -> None:
        commands, undo_stack = self.commands, self.workspace.undo_stack
        commands.bind("quit", self.close)
        commands.bind("undo", undo_stack.undo, undo_stack.canUndo)
        commands.bind("redo", undo_stack.redo, undo_stack.canRedo)
        commands.bind("reset_layout", self.docks.apply_default_layout)
        commands.bind_menu("panels", self.docks.menu)
        commands.bind_menu("theme", self._create_theme_menu())
        factories.bind_studies(self.workspace, commands, self)
        factories.bind_tools(self.workspace, commands, self)
        bind_help(commands, self)

    def _create_theme_menu(self) -> QMenu:
        menu, action_group = QMenu(self), QActionGroup(self)
        for name in theme.THEMES:
            action = action_group.addAction(menu.addAction(name, partial(theme.set_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == theme.get_theme())
        return menu

    def _create_toolbar(self) -> None:
        toolbar = QToolBar("Toolbar", self, movable=False, iconSize=QSize(18, 18))
        toolbar.setObjectName("toolbar")
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.toggleViewAction().setVisible(False)
        for section in TOOLBAR:
            if toolbar.actions():
                toolbar.addSeparator()
            toolbar.addActions([self.commands[name] for name in section])
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        toolbar.addWidget(spacer)
        toolbar.addActions(self.docks.toggle_actions)
        self.addToolBar(toolbar)

    def _update_icons(self) -> None:
        for name in (
            *_PANEL_COMMANDS_WITH_ICONS,
            *(name for section in TOOLBAR for name in section),
        ):
            self.commands[name].setIcon(theme.load_icon(name))

    def _show_status(self, text: str) -> None:
        self.statusBar().showMessage(text, STATUS_TIMEOUT_MS)

    def _update_title(self) -> None:
        path = self.workspace.document.path
        self.setWindowTitle(f"{path.stem}[*] – LCPDE" if path else "LCPDE[*]")
        self.setWindowModified(self.workspace.document.has_unsaved_work)

    def _update_undo_actions(self) -> None:
        undo_stack = self.workspace.undo_stack
        self.commands["undo"].setText(f"&Undo {undo_stack.undoText()}".strip())
        self.commands["redo"].setText(f"&Redo {undo_stack.redoText()}".strip())
        self.commands.refresh()

"""The command table, from which the menus, shortcuts and toolbar are built."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

StandardKey = QKeySequence.StandardKey
MenuRole = QAction.MenuRole


@dataclass(frozen=True)
class Command:
    """The specification of one `QAction`. `name` is its key in `Actions` and its object name."""

    name: str
    text: str
    shortcut: str | QKeySequence.StandardKey = ""
    tooltip: str = ""
    checkable: bool = False
    role: QAction.MenuRole = MenuRole.NoRole


# Maps each menu title to its sections, which are delimited by separators.
MENUS: dict[str, list[list[Command]]] = {
    "&File": [
        [
            Command("new_project", "&New Project", StandardKey.New),
            Command("open", "&Open…", StandardKey.Open, "Open images, pairs, a model or a project"),
            Command("open_folder", "Open &Folder…", "Ctrl+Shift+O", "Open a folder of pairs"),
            Command("recent", "Open &Recent"),
            Command("samples", "Open Sa&mple"),
        ],
        [
            Command("save_project", "&Save Project", StandardKey.Save),
            Command("save_project_as", "Save Project &As…", "Ctrl+Shift+S"),
        ],
        [
            Command("open_model", "Open Mo&del…"),
            Command(
                "save_model", "Sa&ve Model…", "Ctrl+Shift+M", "Save the current model as a file"
            ),
        ],
        [
            Command("export_result", "&Export Result…", "Ctrl+E", "Save the image that is shown"),
            Command("batch", "Apply to Fo&lder…", "Ctrl+B", "Run the model over many files"),
        ],
        [Command("quit", "&Quit", "Ctrl+Q", role=MenuRole.QuitRole)],
    ],
    "&Edit": [
        [Command("undo", "&Undo", StandardKey.Undo), Command("redo", "&Redo", StandardKey.Redo)],
        [
            Command("copy_result", "&Copy Result", StandardKey.Copy),
            Command("paste_image", "&Paste Image", StandardKey.Paste),
        ],
    ],
    "&Pairs": [
        [
            Command("toggle_validation", "Switch &Training / Validation", "Ctrl+Shift+V"),
            Command("swap_pairs", "&Swap Input and Target"),
            Command("remove_pairs", "&Remove"),
        ],
        [
            Command("pair_by_hand", "&Pair the Two Selected Images"),
            Command(
                "burst", "Make Pairs from a &Burst", tooltip="Repeated frames of a still field"
            ),
            Command(
                "degrade", "Make Pairs by &Degrading…", tooltip="Add noise or blur to clean images"
            ),
        ],
    ],
    "&Masks": [
        [
            Command("brush", "&Brush", "Ctrl+Shift+B", "Paint or correct a mask", checkable=True),
            Command(
                "result_as_mask", "Take &Result as Mask", tooltip="To correct it with the brush"
            ),
            Command(
                "start_shape",
                "&Start Shape",
                tooltip="Draw where the contour starts",
                checkable=True,
            ),
        ],
        [
            Command(
                "export_labels", "Export &Labels…", tooltip="Save the result's numbered objects"
            ),
            Command(
                "export_areas", "Export &Areas…", tooltip="Save a table of the result's objects"
            ),
            Command(
                "split_objects", "Split &Touching Objects", tooltip="In all exports", checkable=True
            ),
        ],
        [
            Command(
                "export_painted", "Export &Painted Mask…", tooltip="Unpainted pixels become grey"
            )
        ],
    ],
    "&Learn": [
        [
            Command("train", "&Train", "Ctrl+T", "Learn a new model from the pairs"),
            Command("pause", "&Pause", "Ctrl+P", "Pause or resume the run", checkable=True),
            Command("stop", "&Stop", "Ctrl+.", "Stop, and keep the best model so far"),
            Command(
                "continue_run", "&Continue Run", "Ctrl+Shift+T", "Train the current run further"
            ),
        ],
        [
            Command(
                "learn_from_image", "&Learn from This Image", "Ctrl+L", "Needs no clean target"
            ),
            Command(
                "use_pretrained_model",
                "Use the P&retrained Model",
                tooltip="Denoise without training",
            ),
        ],
    ],
    "&Study": [
        [
            Command("lambda_path", "Sweep the λ &Path", tooltip="Trade quality against terms"),
            Command("step_grid", "L₀ and η &Grid…", tooltip="See their effect on convergence"),
            Command(
                "compare_methods", "Compare &Methods…", tooltip="Train several on the same pairs"
            ),
        ],
        [
            Command("switch_term", "&Switch Term Off or On", tooltip="See the result without it"),
            Command("restore_terms", "Switch &All Terms On"),
        ],
        [
            Command(
                "copy_command",
                "Copy as &Command",
                tooltip="The command line that reproduces the run",
            ),
            Command("copy_latex", "Copy Equations as &LaTeX", tooltip="Copy all the equations"),
        ],
        [
            Command("export_plots", "&Export Plots…", tooltip="Save the curves as PNG, SVG or CSV"),
            Command(
                "export_heatmap", "Export &Heatmap…", tooltip="Save the heatmap as PNG, SVG or CSV"
            ),
            Command("export_report", "Export &Report…", tooltip="Save the run as one HTML file"),
        ],
    ],
    "&View": [
        [
            Command("view_side_by_side", "&Side by Side", "Ctrl+1", checkable=True),
            Command(
                "view_split", "S&plit View", "Ctrl+2", "Drag a line to compare", checkable=True
            ),
            Command(
                "view_residual", "&Input − Result", "Ctrl+3", "What was removed", checkable=True
            ),
            Command("view_error", "&Error", "Ctrl+4", "Result minus target", checkable=True),
            Command("view_components", "C&omponents", "Ctrl+5", checkable=True),
        ],
        [
            Command("zoom_fit", "&Fit", "Ctrl+0", "Show the whole image"),
            Command("zoom_actual", "&100%", "Ctrl+9", "One screen pixel for each image pixel"),
            Command("zoom_in", "&Zoom In", StandardKey.ZoomIn),
            Command("zoom_out", "Zoom O&ut", StandardKey.ZoomOut),
        ],
        [
            Command(
                "contrast", "&Contrast", tooltip="Change the display, not the data", checkable=True
            ),
            Command("profile", "P&rofile", tooltip="Plot the row under the cursor", checkable=True),
            Command("regions", "Re&gions", tooltip="Draw the regions to train on", checkable=True),
        ],
        [
            Command("panels", "Pa&nels"),
            Command("theme", "&Theme"),
            Command("reset_layout", "Reset &Layout"),
        ],
    ],
    "&Tools": [
        [Command("scheme", "Learned &Scheme…", tooltip="Solve a conservation law, beside WENO5")],
        [Command("cluster", "&Cluster…", tooltip="Run batches and studies on a Dask cluster")],
    ],
    "&Help": [
        [
            Command("quick_start", "&Quick Start", StandardKey.HelpContents),
            Command("about", "&About LCPDE", role=MenuRole.AboutRole),
        ],
    ],
}
TOOLBAR = [
    ["open", "open_folder"],
    ["learn_from_image"],
    ["save_model", "export_result", "batch"],
]


class Actions(QObject):
    """One `QAction` for each command in `MENUS`. An action is disabled until it is bound."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        sections = chain.from_iterable(MENUS.values())
        commands = chain.from_iterable(sections)
        self._actions = {command.name: self._create_action(command) for command in commands}
        self.menus: dict[str, QMenu] = {}
        self._enabled_predicates: dict[str, Callable[[], object]] = {}

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def bind(
        self,
        name: str,
        handler: Callable[[], object],
        is_enabled: Callable[[], object] = lambda: True,
    ) -> QAction:
        """Connect the command `name` to `handler`, and return its action.

        Every `refresh` calls `is_enabled` to update the enabled state of the action.
        """
        self[name].triggered.connect(lambda: handler())
        self._enabled_predicates[name] = is_enabled
        self[name].setEnabled(bool(is_enabled()))
        return self[name]

    def bind_menu(self, name: str, menu: QMenu) -> None:
        """Attach `menu` as the submenu of the command `name`, and enable the command."""
        self.menus[name] = menu
        self[name].setMenu(menu)
        self[name].setEnabled(True)

    def refresh(self) -> None:
        """Update the enabled state of every bound action. Call this after each state change."""
        for name, is_enabled in self._enabled_predicates.items():
            self[name].setEnabled(bool(is_enabled()))

    def populate_menu_bar(self, menu_bar: QMenuBar) -> None:
        """Add the menus in `MENUS` to `menu_bar`."""
        for title, sections in MENUS.items():
            menu = menu_bar.addMenu(title)
            for section in sections:
                menu.addSeparator()
                menu.addActions([self[command.name] for command in section])

    def _create_action(self, command: Command) -> QAction:
        action = QAction(command.text, self, checkable=command.checkable)
        action.setObjectName(command.name)
        action.setShortcut(QKeySequence(command.shortcut))
        action.setMenuRole(command.role)
        action.setEnabled(False)
        action.setStatusTip(command.tooltip)
        shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(
            (command.tooltip or action.iconText())
            + (f" ({shortcut_text})" if shortcut_text else "")
        )
        return action

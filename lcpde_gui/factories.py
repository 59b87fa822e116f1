"""Constructs panels and dialogs, and passes each one only the objects that it uses."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QMainWindow, QWidget

from lcpde_gui.actions import Actions
from lcpde_gui.controllers.autosave import Autosave
from lcpde_gui.controllers.energy_preview import EnergyPreview
from lcpde_gui.dialogs.cluster import ClusterStatusLabel
from lcpde_gui.dialogs.compare import CompareDialog
from lcpde_gui.dialogs.files import FileCommands
from lcpde_gui.dialogs.projects import ProjectCommands
from lcpde_gui.dialogs.step_grid import StepGridDialog
from lcpde_gui.panels.batch import BatchPanel
from lcpde_gui.panels.central import CentralPanel
from lcpde_gui.panels.convergence import ConvergencePanel
from lcpde_gui.panels.equations import EquationsPanel
from lcpde_gui.panels.heatmap import HeatmapPanel
from lcpde_gui.panels.lambda_path import LambdaPathPanel
from lcpde_gui.panels.pairs import PairsPanel
from lcpde_gui.panels.run_controls import RunControls
from lcpde_gui.panels.runs import RunsPanel
from lcpde_gui.panels.settings import SettingsPanel
from lcpde_gui.viewer import Viewer
from lcpde_gui.widgets.banner import Banner
from lcpde_gui.widgets.dialogs import present_dialog
from lcpde_gui.workspace import Workspace


def create_project_commands(
    workspace: Workspace, actions: Actions, window: QWidget
) -> ProjectCommands:
    """Create the project commands, with autosave."""
    jobs, document = workspace.jobs, workspace.document
    autosave = Autosave(jobs, workspace.messages, document, workspace.training, workspace)
    return ProjectCommands(jobs, document, autosave, workspace.file_writer, actions, window)


def create_file_commands(
    workspace: Workspace, actions: Actions, projects: ProjectCommands, window: QWidget
) -> FileCommands:
    """Create the commands that open files and save the model."""
    return FileCommands(
        workspace.runs,
        workspace.model_selection,
        workspace.importer,
        workspace.axes_resolver,
        workspace.file_writer,
        actions,
        projects,
        window,
    )


def create_viewer(workspace: Workspace, actions: Actions) -> Viewer:
    """Create the image viewer."""
    return Viewer(
        workspace.jobs,
        workspace.messages,
        workspace.images,
        workspace.runs,
        workspace.model_selection,
        workspace.run_config,
        workspace.undo_stack,
        workspace.compiler,
        actions,
    )


def create_central_panel(
    workspace: Workspace, actions: Actions, recovery_banner: Banner
) -> CentralPanel:
    """Create the central panel, with the viewer and `recovery_banner`."""
    return CentralPanel(
        workspace.messages,
        workspace.document,
        workspace.images,
        workspace.compiler,
        workspace.importer,
        actions,
        create_viewer(workspace, actions),
        recovery_banner,
    )


def create_settings_panel(workspace: Workspace, actions: Actions) -> SettingsPanel:
    """Create the Settings panel, with the run controls."""
    run_config, training = workspace.run_config, workspace.training
    controls = RunControls(
        workspace.images, workspace.runs, run_config, training, workspace.untrained_models, actions
    )
    return SettingsPanel(run_config, training, controls)


def create_convergence_panel(workspace: Workspace, actions: Actions) -> ConvergencePanel:
    """Create the Convergence panel, with its energy preview."""
    energy_preview = EnergyPreview(
        workspace.jobs, workspace.compiler, workspace.runs, workspace.model_selection, workspace
    )
    return ConvergencePanel(workspace.runs, energy_preview, workspace.file_writer, actions)


def create_pairs_panel(workspace: Workspace, actions: Actions) -> PairsPanel:
    """Create the Pairs panel."""
    return PairsPanel(
        workspace.jobs, workspace.images, workspace.checker, workspace.importer, actions
    )


def create_heatmap_panel(workspace: Workspace, actions: Actions) -> HeatmapPanel:
    """Create the Coefficients panel."""
    return HeatmapPanel(workspace.runs, workspace.model_selection, workspace.file_writer, actions)


def create_runs_panel(workspace: Workspace, actions: Actions) -> RunsPanel:
    """Create the Runs panel."""
    return RunsPanel(workspace.messages, workspace.runs, workspace.run_exporter, actions)


def create_equations_panel(workspace: Workspace, actions: Actions) -> EquationsPanel:
    """Create the Equations panel."""
    return EquationsPanel(
        workspace.jobs, workspace.messages, workspace.runs, workspace.model_selection, actions
    )


def create_lambda_path_panel(workspace: Workspace, actions: Actions) -> LambdaPathPanel:
    """Create the λ Path panel."""
    return LambdaPathPanel(
        workspace.messages,
        workspace.cluster,
        workspace.runs,
        workspace.run_config,
        workspace.path_sweep,
        workspace.file_writer,
        actions,
    )


def create_batch_panel(workspace: Workspace, actions: Actions) -> BatchPanel:
    """Create the Batch panel."""
    return BatchPanel(workspace.runs, workspace.model_selection, workspace.batch_queue, actions)


def bind_studies(workspace: Workspace, actions: Actions, parent: QWidget) -> None:
    """Bind the study dialogs. Each is created on first use and deleted with its project."""
    messages, file_writer = workspace.messages, workspace.file_writer
    dialogs: dict[Callable[[], QDialog], QDialog] = {}

    def create_grid_dialog() -> QDialog:
        return StepGridDialog(
            messages, workspace.run_config, workspace.grid_sweep, file_writer, parent
        )

    def create_compare_dialog() -> QDialog:
        return CompareDialog(
            messages, workspace.runs, workspace.checker, workspace.comparison, file_writer, parent
        )

    def show_dialog(create_dialog: Callable[[], QDialog]) -> None:
        if create_dialog not in dialogs:
            dialogs[create_dialog] = create_dialog()
        present_dialog(dialogs[create_dialog])

    def delete_dialogs() -> None:
        for dialog in dialogs.values():
            dialog.reject()
            dialog.deleteLater()
        dialogs.clear()

    actions.bind(
        "step_grid", lambda: show_dialog(create_grid_dialog), workspace.grid_sweep.can_start
    )
    actions.bind(
        "compare_methods",
        lambda: show_dialog(create_compare_dialog),
        lambda: workspace.images.pairs,
    )
    workspace.document.about_to_reset.connect(delete_dialogs)


def bind_tools(workspace: Workspace, actions: Actions, parent: QMainWindow) -> None:
    """Bind the Tools menu, whose dialogs do not depend on the project."""

    def show_scheme_window() -> None:
        from lcpde_gui.dialogs.scheme import SchemeWindow

        present_dialog(
            parent.findChild(SchemeWindow)
            or SchemeWindow(workspace.jobs, workspace.messages, workspace.file_writer, parent)
        )

    actions.bind("scheme", show_scheme_window)
    actions.bind(
        "cluster",
        ClusterStatusLabel(workspace.messages, workspace.cluster, parent).prompt_for_address,
    )

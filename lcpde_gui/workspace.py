"""The composition root: creates the state objects and controllers of one window."""

from PySide6.QtCore import QObject, Signal

from lcpde_gui.controllers.axes_resolver import AxesResolver
from lcpde_gui.controllers.batch_queue import BatchQueue
from lcpde_gui.controllers.checks import DataChecker
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.controllers.file_writer import FileWriter
from lcpde_gui.controllers.importer import Importer
from lcpde_gui.controllers.run_exporter import RunExporter
from lcpde_gui.controllers.studies import ComparisonController, SweepController
from lcpde_gui.controllers.training import TrainingController
from lcpde_gui.controllers.untrained_models import UntrainedModelController
from lcpde_gui.state.cluster import ClusterConfig
from lcpde_gui.state.document import ProjectDocument
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.messages import Messages
from lcpde_gui.state.model_selection import ModelSelection
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.state.runs import RunList
from lcpde_gui.state.undo import UndoStack
from lcpde_gui.workers import WorkerPool


class Workspace(QObject):
    """Owns and connects the shared objects. Consumers receive those objects, not the workspace."""

    changed = Signal()
    """Some state changed on which the enabled state of a command may depend."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.messages = messages = Messages(self)
        self.undo_stack = undo_stack = UndoStack(self)
        self.cluster = cluster = ClusterConfig(self)
        self.images = images = ImageCollection(undo_stack, self)
        self.runs = runs = RunList(undo_stack, self)
        self.model_selection = model_selection = ModelSelection(runs, self)
        self.run_config = run_config = RunConfig(undo_stack, self)
        self.document = ProjectDocument(images, runs, model_selection, run_config, undo_stack, self)

        self.jobs = jobs = WorkerPool(self)
        self.compiler = compiler = Compiler(self)
        self.file_writer = file_writer = FileWriter(jobs, messages, self)
        self.axes_resolver = axes_resolver = AxesResolver(messages, self)
        self.importer = Importer(jobs, messages, axes_resolver, images, runs, self)
        self.checker = checker = DataChecker(jobs, messages, images, run_config, self)
        self.training = TrainingController(
            jobs, messages, compiler, images, runs, run_config, checker, self
        )
        self.untrained_models = UntrainedModelController(
            jobs, compiler, images, runs, run_config, checker, self.training, self
        )
        self.batch_queue = BatchQueue(
            jobs,
            messages,
            compiler,
            axes_resolver,
            file_writer,
            cluster,
            images,
            model_selection,
            self,
        )
        self.run_exporter = RunExporter(jobs, compiler, checker, file_writer, self)
        study_arguments = compiler, cluster, images, run_config, checker, self
        self.path_sweep = SweepController(jobs.get_worker("sweep"), *study_arguments)
        self.grid_sweep = SweepController(jobs.get_worker("grid"), *study_arguments)
        self.comparison = ComparisonController(jobs.get_worker("comparison"), *study_arguments)

        jobs.failed.connect(messages.report_error)
        for cancel in (
            self.training.abort,
            self.untrained_models.cancel,
            self.importer.worker.cancel,
            self.path_sweep.reset,
            self.grid_sweep.reset,
            self.comparison.reset,
        ):
            self.document.about_to_reset.connect(cancel)
        for signal in (
            self.document.changed,
            images.current_changed,
            runs.current_changed,
            runs.compared_changed,
            model_selection.model_changed,
            model_selection.terms_changed,
            run_config.method_changed,
            self.training.changed,
        ):
            signal.connect(self.changed)

    def close(self) -> None:
        """Cancel all jobs and join their threads."""
        self.training.abort()
        self.jobs.close()

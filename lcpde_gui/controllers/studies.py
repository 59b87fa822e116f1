"""Runs sweeps and comparisons, which train many models on the project's pairs."""

from collections.abc import Callable, Iterator, Sequence
from pkgutil import resolve_name
from typing import Any, Protocol

from PySide6.QtCore import QObject, Signal

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.data.pairs import Pair
from lcpde.errors import LcpdeError
from lcpde.methods import get_compile_target
from lcpde.progress import ProgressEvent
from lcpde.sweeps.settings import can_sweep
from lcpde_gui.controllers.checks import DataChecker
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.state.cluster import ClusterConfig
from lcpde_gui.state.images import ImageCollection
from lcpde_gui.state.run_config import RunConfig
from lcpde_gui.workers import Worker


class Study(Protocol):
    """A sweep or a comparison."""

    def steps(self) -> Iterator[ProgressEvent]: ...

    def stop(self) -> None: ...


class StudyController(QObject):
    """Runs one study at a time on `worker`."""

    progress_changed = Signal(object)
    """Carries the latest `ProgressEvent` that `study.steps` yielded."""
    busy_changed = Signal(bool)

    def __init__(
        self,
        worker: Worker,
        compiler: Compiler,
        cluster: ClusterConfig,
        images: ImageCollection,
        run_config: RunConfig,
        checker: DataChecker,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self.study: Any = None
        self._worker, self._compiler, self._cluster = worker, compiler, cluster
        self._images, self._run_config, self._checker = images, run_config, checker
        worker.busy_changed.connect(self.busy_changed)

    @property
    def is_busy(self) -> bool:
        """Whether a study is being prepared or is running."""
        return self._worker.is_busy

    def require_pairs(self) -> None:
        """Raise `LcpdeError` if the project has no pairs."""
        if not self._images.pairs:
            raise LcpdeError("there are no pairs to learn from: drop some on the window first")

    def stop(self) -> None:
        """Stop the study and keep its results."""
        self._worker.cancel()
        if self.study:
            self.study.stop()

    def reset(self) -> None:
        """Stop the study and discard its results."""
        self.stop()
        self.study = None

    def _start(self, methods: Sequence[str], create_study: Callable[[list[Pair]], Study]) -> None:
        """Compile `methods`, then call `create_study` and run the study, all on the worker.

        `create_study` may therefore import slow modules.
        """
        task_type, get_pairs = self._checker.task_type, self._checker.get_usable_pair_factory()

        def run_study(cancel: CancellationToken) -> Iterator[ProgressEvent]:
            for method in methods:
                self._compiler.ensure_compiled(get_compile_target(method, task_type), cancel)
            self.study = study = create_study(get_pairs(cancel))
            check_cancelled(cancel)
            yield from study.steps()

        self.study = None
        self._worker.submit(run_study, on_progress=self._report_progress)

    def _report_progress(self, reports: list[ProgressEvent]) -> None:
        self.progress_changed.emit(reports[-1])


class SweepController(StudyController):
    """Runs sweeps with the method, settings and seed of `run_config`."""

    points_changed = Signal(list)
    """Carries all points. Those of the previous sweep remain until the next one has a point."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._points: list[Any] = []
        self.progress_changed.connect(self._update_points)
        self.busy_changed.connect(self._update_points)

    def can_start(self) -> bool:
        """Return whether there are pairs and the selected method supports sweeps."""
        return bool(self._images.pairs) and can_sweep(self._run_config.method.name)

    def start(self, class_name: str, **options: Any) -> None:
        """Start the sweep `class_name` of `lcpde.sweeps.search`, with `options` as keywords."""
        method, settings = self._run_config.method.name, self._run_config.values
        options |= {"seed": self._run_config.seed, "scheduler": self._cluster.scheduler}

        def create_study(pairs: list[Pair]) -> Study:
            sweep_class = resolve_name(f"lcpde.sweeps.search:{class_name}")
            return sweep_class(pairs, method, settings, **options)

        self._start([method], create_study)

    def reset(self) -> None:
        super().reset()
        self._points = []
        self.points_changed.emit([])

    def _update_points(self) -> None:
        points = list(self.study.points) if self.study else []
        if points and points != self._points:
            self._points = points
            self.points_changed.emit(points)


class ComparisonController(StudyController):
    """Runs comparisons with each method's settings in `run_config`."""

    def start(self, methods: Sequence[str]) -> None:
        """Start training `methods` on the same pairs."""
        settings = {name: dict(self._run_config.get_overrides(name)) for name in methods}
        seed, scheduler = self._run_config.seed, self._cluster.scheduler

        def create_study(pairs: list[Pair]) -> Study:
            from lcpde.comparison import Comparison

            return Comparison(pairs, None, methods, settings, seed, scheduler)

        self._start(methods, create_study)

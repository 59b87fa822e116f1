"""Schedules the rendering of the latest request on worker threads."""

import time
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from lcpde._utils.cancellation import CancellationToken
from lcpde.preview.cache import PreviewCache
from lcpde.preview.cost import CostEstimator
from lcpde.preview.view_data import ViewData
from lcpde.training.precompilation import get_inference_target
from lcpde_gui.controllers.compiler import Compiler
from lcpde_gui.state.messages import Messages
from lcpde_gui.viewer.rendering.compositor import render_final_frame, render_initial_frame
from lcpde_gui.viewer.rendering.frames import Frame, RenderRequest
from lcpde_gui.viewer.rendering.layers import Layer
from lcpde_gui.viewer.rendering.scores import Scores, score_frame
from lcpde_gui.workers import WorkerPool

_INTERACTION_INTERVAL_SECONDS = 0.4
"""Requests for new results that follow each other within this interval count as one drag."""
_REFINE_DELAY_SECONDS = 0.1
"""The delay before refinement starts during a drag."""


class Renderer(QObject):
    """Renders an initial frame on one worker, and refines and scores it on another.

    An initial frame is never cancelled, so that the view updates during a drag. Refinement is
    cancelled only by a request that needs different results.
    """

    updated = Signal()
    """`frame` or `scores` changed."""
    _refinement_progressed = Signal()

    def __init__(
        self, jobs: WorkerPool, messages: Messages, compiler: Compiler, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.frame: Frame | None = None
        self.scores: Scores = {}
        self.render_seconds = 0.0
        """The time from the start of the latest request to the latest `updated` signal."""
        self._messages, self._compiler = messages, compiler
        self._initial_worker = jobs.get_worker("preview")
        self._refine_worker = jobs.get_worker("preview-exact")
        self._compile_worker = jobs.get_worker("preview-compile")
        self._is_compiled: dict[str, bool] = {}
        self._cost_estimator = CostEstimator()
        self._cache: PreviewCache | None = None
        self._latest_request: RenderRequest | None = None
        self._active_request: RenderRequest | None = None
        self._is_rendering = self._is_refining = self._is_dirty = self._is_dragging = False
        self._start_time = 0.0
        self._refinement_progressed.connect(self._invalidate_frame)

    @property
    def is_busy(self) -> bool:
        """Whether a frame or its scores are being computed."""
        return self._initial_worker.is_busy or self._refine_worker.is_busy

    def get_cache(self, view_data: ViewData) -> PreviewCache:
        """Return the cache for `view_data`, which replaces the current one if that differs."""
        cache = self._cache or PreviewCache(view_data, self._cost_estimator)
        self._cache = cache.with_view_data(view_data)
        return self._cache

    def submit_request(self, request: RenderRequest) -> None:
        """Render `request`, superseding earlier ones, and compile the kernels that it needs."""
        self._latest_request = request
        compile_targets = {get_inference_target(variant.model) for variant in request.variants}
        for compile_target in compile_targets - set(self._is_compiled):
            self._is_compiled[compile_target] = False
            job = partial(self._compiler.ensure_compiled, compile_target)
            # After a failure, inference compiles the kernels itself and reports the error.
            on_finished = partial(self._on_compile_finished, compile_target)
            self._compile_worker.submit(job, on_finished, on_error=on_finished, replace=False)
        self._start_initial_frame()

    def reset(self) -> None:
        """Cancel all rendering, and release the frame and the cache."""
        self._initial_worker.cancel()
        self._refine_worker.cancel()
        self._latest_request = self._active_request = self._cache = self.frame = None
        self.scores, self._is_rendering, self._is_refining = {}, False, False

    def _on_compile_finished(self, compile_target: str, _: object) -> None:
        self._is_compiled[compile_target] = True
        self._start_initial_frame()

    def _is_layer_compiled(self, layer: Layer) -> bool:
        compile_targets = (get_inference_target(variant.model) for variant in layer.variants)
        return all(self._is_compiled[compile_target] for compile_target in compile_targets)

    def _invalidate_frame(self) -> None:
        self._is_dirty = True
        self._start_initial_frame()

    def _start_initial_frame(self) -> None:
        if self._is_rendering or not self._latest_request:
            return
        compiled_layers = tuple(filter(self._is_layer_compiled, self._latest_request.layers))
        request = replace(self._latest_request, layers=compiled_layers)
        if request != self._active_request:
            self._activate_request(request)
        elif not self._is_dirty:
            return
        self._is_rendering, self._is_dirty = True, False
        job = partial(render_initial_frame, self.get_cache(request.view_data), request)
        self._initial_worker.submit(job, self._on_initial_frame, on_error=self._on_render_failed)

    def _activate_request(self, request: RenderRequest) -> None:
        previous, now = self._active_request, time.perf_counter()
        if not (previous and previous.needs_same_results(request)):
            self._refine_worker.cancel()
            self._is_refining = False
            is_recent = now < self._start_time + _INTERACTION_INTERVAL_SECONDS
            self._is_dragging = bool(previous and previous.variants) and is_recent
        self._active_request, self._start_time = request, now

    def _on_render_failed(self, error: Exception) -> None:
        self._is_rendering = False
        self._messages.report_error(error)

    def _on_initial_frame(self, frame: Frame) -> None:
        self._is_rendering = False
        self._start_initial_frame()
        self._publish_frame(frame)

    def _on_final_frame(self, frame: Frame) -> None:
        self._is_refining = False
        if frame.request == self._active_request and not self._is_rendering:
            self._publish_frame(frame)
        else:
            self._invalidate_frame()

    def _publish_frame(self, frame: Frame) -> None:
        previous, self.frame = self.frame, frame
        scores: Scores = {}
        if previous and previous.view_data is frame.view_data and previous.region == frame.region:
            valid_sources = self.scores.keys() & frame.exact_pyramids.keys()
            scores = {source: self.scores[source] for source in valid_sources}
        if not self._is_rendering:
            if not (frame.is_final or self._is_refining):
                self._start_refinement(frame.request)
            elif frame.is_final and frame.view_data.target:
                self._is_refining = False
                self._refine_worker.submit(
                    partial(score_frame, frame, scores), self._publish_scores
                )
        self._publish_scores(scores)

    def _start_refinement(self, request: RenderRequest) -> None:
        cache = self.get_cache(request.view_data)
        # Cancellation waits for running tiles, which would delay the next initial frame.
        delay = _REFINE_DELAY_SECONDS if self._is_dragging and request.downscale_factor > 1 else 0

        def refine_frame(cancel: CancellationToken) -> Frame:
            cancel.wait(delay)
            return render_final_frame(cache, request, self._refinement_progressed.emit, cancel)

        self._is_refining = True
        self._refine_worker.submit(refine_frame, self._on_final_frame)

    def _publish_scores(self, scores: Scores) -> None:
        self.render_seconds = time.perf_counter() - self._start_time
        self.scores = scores
        self.updated.emit()

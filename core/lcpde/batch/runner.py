"""Executes the jobs of a plan concurrently, and reports their progress."""

import logging
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

from lcpde._utils.atomic_write import remove_partial_files
from lcpde._utils.cancellation import CancellationToken
from lcpde._utils.tables import write_csv
from lcpde.batch.plan import Job, Plan
from lcpde.batch.resume_log import ResumeEntry, ResumeLog
from lcpde.batch.tasks import FileTask, JobResult, JobStatus, convert_error_to_result
from lcpde.distributed import open_executor
from lcpde.progress import ProgressEvent

logger = logging.getLogger(__name__)

_REPORT_COLUMNS = "input", "output", "status", "seconds", "message"


@dataclass(frozen=True)
class BatchProgress(ProgressEvent):
    """A batch's progress. `fraction` is weighted by file size, without skipped and failed files."""

    done_count: int
    """The number of jobs that have ended, with any status."""
    total_count: int
    remaining_seconds: float | None
    outcome: JobResult | None = None
    """The result of the job whose end this event reports, if any."""

    @property
    def message(self) -> str:
        return f"{self.done_count} of {self.total_count} files"


def run_batch(
    plan: Plan, cancel: CancellationToken | None = None, scheduler: str | None = None
) -> Generator[BatchProgress, None, None]:
    """Process the files of a plan concurrently, and yield progress events.

    No work starts until the generator is iterated, and closing it stops the batch. An error in
    one file fails only that file.

    Parameters
    ----------
    plan : Plan
        The result of `plan_batch`.
    cancel : CancellationToken, optional
        After it is cancelled, each unfinished file is reported as ``"cancelled"`` and leaves no
        partial output.
    scheduler : str, optional
        The address of a Dask scheduler, such as ``"tcp://127.0.0.1:8786"``. Each file is then one
        task, and the workers must see the files at the same paths. By default, local threads
        process the files.

    Yields
    ------
    BatchProgress
        `fraction` is from 0 to 1, weighted by file size. `done_count` and `total_count` count
        files. `remaining_seconds` is an estimate, or None while `fraction` is 0. Exactly one
        event for each file has an `outcome`, with the `job`, its `status` (``"done"``,
        ``"skipped"``, ``"failed"`` or ``"cancelled"``), a `message` and its duration in
        `seconds`. In the other events, `outcome` is None.

    Raises
    ------
    LcpdeError
        If `scheduler` is invalid or unreachable, or if the connection to it is lost.

    Examples
    --------
    >>> import numpy as np
    >>> import lcpde
    >>> from lcpde.batch import Recipe, plan_batch, run_batch
    >>> pixels = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)
    >>> lcpde.write_image("photos/a.png", pixels)
    >>> recipe = Recipe(lcpde.load("auto"))
    >>> for _ in range(2):  # The second batch resumes the first.
    ...     for event in run_batch(plan_batch(recipe, ["photos"], "denoised")):
    ...         if event.outcome:
    ...             print(event.outcome.job.output.as_posix(), event.outcome.status)
    denoised/a.png done
    denoised/a.png skipped
    """
    remove_partial_files(job.output for job in plan.jobs)
    tracker, resume_log = _ProgressTracker(plan), ResumeLog(plan.recipe.cache_key)
    for job in plan.jobs:
        if job.is_finished:
            yield tracker.record_result(JobResult(job, JobStatus.SKIPPED, "finished earlier"))
    queue = deque(job for job in plan.jobs if not job.is_finished)
    logger.info("Batch started: %d of %d files to process", len(queue), len(plan.jobs))
    job_by_future: dict[Future[JobResult], Job] = {}

    def handle_report(job: Job, report: float | ResumeEntry) -> None:
        if isinstance(report, ResumeEntry):
            resume_log.append_entry(report)
        else:
            tracker.set_job_fraction(job, report)

    def get_job_result(job: Job, future: Future[JobResult]) -> JobResult:
        error = future.exception()
        return convert_error_to_result(job, error) if error else replace(future.result(), job=job)

    task = FileTask(
        plan.recipe, plan.overwrite, local_file_count=1 if scheduler else len(plan.jobs)
    )
    with closing(open_executor(task, scheduler)) as executor:
        while queue or job_by_future:
            if cancel is not None and cancel.is_cancelled:
                executor.stop()
                while queue:
                    yield tracker.record_result(JobResult(queue.popleft(), JobStatus.CANCELLED))
            for _ in range(min(len(queue), executor.get_capacity() - len(job_by_future))):
                job = queue.popleft()
                job_by_future[executor.submit(job, partial(handle_report, job))] = job
            done_futures = executor.wait(set(job_by_future))
            for future in done_futures:
                yield tracker.record_result(get_job_result(job_by_future.pop(future), future))
            if not done_futures:
                yield tracker.create_event()
    logger.info("Batch ended")
    if scheduler:
        remove_partial_files(job.output for job in plan.jobs)


def write_report(path: str | PathLike[str], results: Iterable[JobResult]) -> None:
    """Write a CSV file with one row for each of `results`."""
    rows = (
        (
            result.job.source,
            result.job.output,
            result.status.value,
            round(result.seconds, 3),
            result.message,
        )
        for result in results
    )
    write_csv(path, _REPORT_COLUMNS, rows)


def is_report_file(path: Path) -> bool:
    """Return whether `path` starts with the header that `write_report` writes."""
    header = ",".join(_REPORT_COLUMNS).encode("utf-8-sig")
    with path.open("rb") as file:
        return file.read(len(header)) == header


class _ProgressTracker:
    """Computes the progress of a batch from the sizes of its inputs in bytes."""

    def __init__(self, plan: Plan) -> None:
        self._total_count, self._done_count = len(plan.jobs), 0
        self._total_bytes = sum(job.size for job in plan.jobs)
        self._done_bytes = 0
        self._partial_bytes_by_job: dict[Job, float] = {}
        self._start_time = time.monotonic()

    def set_job_fraction(self, job: Job, fraction: float) -> None:
        self._partial_bytes_by_job[job] = fraction * job.size

    def record_result(self, result: JobResult) -> BatchProgress:
        self._done_count += 1
        self._partial_bytes_by_job.pop(result.job, None)
        if result.status is JobStatus.DONE:
            self._done_bytes += result.job.size
        elif result.status is not JobStatus.CANCELLED:
            self._total_bytes -= result.job.size
        return self.create_event(result)

    def create_event(self, result: JobResult | None = None) -> BatchProgress:
        processed_bytes = self._done_bytes + sum(self._partial_bytes_by_job.copy().values())
        fraction = (
            processed_bytes / self._total_bytes
            if self._total_bytes
            else self._done_count / self._total_count
        )
        remaining_seconds = (
            (time.monotonic() - self._start_time) * (1 / fraction - 1) if fraction else None
        )
        return BatchProgress(
            self._done_count, self._total_count, remaining_seconds, result, fraction=fraction
        )

"""Executes one job of a batch, on a local thread or on a cluster worker."""

import filecmp
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from threading import Condition

from lcpde._utils.atomic_write import OutputExistsError
from lcpde._utils.cancellation import CancellationToken, Cancelled, check_cancelled
from lcpde._utils.log import log_failure
from lcpde._utils.threads import disable_parallelism, should_run_serially
from lcpde.batch.file_export import (
    get_concurrent_plane_count,
    report_file_diagnostics,
    write_result,
)
from lcpde.batch.plan import Job
from lcpde.batch.recipe import Recipe
from lcpde.batch.resume_log import ResumeEntry, get_file_version
from lcpde.errors import LcpdeError
from lcpde.io.reading import open_image, read_image_info
from lcpde.io.registry import get_output_format

logger = logging.getLogger(__name__)

_ReportCallback = Callable[[float | ResumeEntry], None]

_MEMORY_BUDGET_BYTES = 2**31
_PLANE_COPY_COUNT = 4
"""A plane is in memory as decoded, reoriented, processed and encoded."""


class JobStatus(StrEnum):
    """The final state of a job. The values appear in the CSV report."""

    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class JobResult:
    """The status and the duration of a job that has ended."""

    job: Job
    status: JobStatus
    message: str = ""
    """The reason for a failure or a skip. For `DONE`, the input's images that the output omits."""
    seconds: float = 0.0


class _IdenticalOutputExists(Exception):
    """The existing output file is byte-identical to the computed result."""


@dataclass(frozen=True)
class FileTask:
    """The executor task that processes one `Job`.

    It reports the fraction of the planes that are complete, and then a `ResumeEntry` just before
    the output is renamed to its final path.
    """

    recipe: Recipe
    overwrite: bool
    local_file_count: int
    """The number of files that share this machine's cores: 1 on a cluster."""

    def __call__(self, job: Job, cancel: CancellationToken, report: _ReportCallback) -> JobResult:
        start_time = time.monotonic()
        try:
            check_cancelled(cancel)
            if job.error_message:
                raise LcpdeError(job.error_message)
            result = JobResult(job, JobStatus.DONE, self._write_output(job, cancel, report))
        except Exception as error:
            # No exception from one file may abort the rest of the batch.
            result = convert_error_to_result(job, error)
        return replace(result, seconds=time.monotonic() - start_time)

    def _write_output(self, job: Job, cancel: CancellationToken, report: _ReportCallback) -> str:
        """Write `job.output`, and return the input's diagnostics as one message."""
        recipe, output = self.recipe, job.output
        # A valid output can be missing from the resume log, for example if a worker saved it after
        # the command was killed. It is then recomputed and compared.
        has_conflict = not self.overwrite and output.exists()
        if has_conflict and not _may_match_recipe(output, recipe):
            raise OutputExistsError(output)

        def verify_and_report(temporary_path: Path) -> None:
            if has_conflict and not filecmp.cmp(temporary_path, output, shallow=False):
                raise OutputExistsError(output)
            report(
                ResumeEntry(
                    source_version, get_file_version(output if has_conflict else temporary_path)
                )
            )
            if has_conflict:
                raise _IdenticalOutputExists

        with open_image(job.source, recipe.axes) as file:
            source_version, info = get_file_version(job.source), file.info
            is_serial = should_run_serially(
                info.plane_count * info.plane_pixel_count, self.local_file_count
            )
            with (
                _memory_budget.reserve_bytes(
                    _PLANE_COPY_COUNT * get_concurrent_plane_count(info) * info.plane_nbytes
                ),
                disable_parallelism() if is_serial else nullcontext(),
                suppress(_IdenticalOutputExists),
            ):
                should_overwrite = self.overwrite or has_conflict
                write_result(
                    recipe,
                    file,
                    output,
                    should_overwrite,
                    cancel,
                    report,
                    verify_and_report,
                    job.name,
                )
            return report_file_diagnostics(file)


def _may_match_recipe(output: Path, recipe: Recipe) -> bool:
    """Return whether `output` has the provenance of `recipe`, or its format stores none."""
    format = get_output_format(output)
    if format is None or not format.supports_provenance:
        return True
    with suppress(LcpdeError):
        return read_image_info(output, recipe.axes).metadata.provenance == recipe.provenance
    return False


def convert_error_to_result(job: Job, error: BaseException) -> JobResult:
    """Return a cancelled result, or log `error` and return a failure that names the file."""
    if isinstance(error, Cancelled):
        return JobResult(job, JobStatus.CANCELLED)
    log_failure(logger, str(job.source), error)
    if isinstance(error, MemoryError):
        error = LcpdeError("there is not enough memory")
    if not isinstance(error, LcpdeError):
        return JobResult(job, JobStatus.FAILED, f"{job.source}: {type(error).__name__}: {error}")
    includes_path = str(job.source) in str(error) or str(job.output) in str(error)
    return JobResult(
        job, JobStatus.FAILED, str(error) if includes_path else f"{job.source}: {error}"
    )


class _MemoryBudget:
    """Limits the total memory of the jobs that run concurrently in this process."""

    def __init__(self) -> None:
        self._condition = Condition()
        self._reserved_bytes = 0

    @contextmanager
    def reserve_bytes(self, byte_count: int) -> Iterator[None]:
        """Block until `byte_count` fits the budget. An oversized request runs exclusively."""
        with self._condition:
            self._condition.wait_for(
                lambda: (
                    not self._reserved_bytes
                    or self._reserved_bytes + byte_count <= _MEMORY_BUDGET_BYTES
                )
            )
            self._reserved_bytes += byte_count
        try:
            yield
        finally:
            with self._condition:
                self._reserved_bytes -= byte_count
                self._condition.notify_all()


_memory_budget = _MemoryBudget()

"""Assigns an output path to each input, and rejects a batch that would cause data loss."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from lcpde._utils.cancellation import CancellationToken, check_cancelled
from lcpde.batch.output_types import OutputType
from lcpde.batch.recipe import Recipe
from lcpde.batch.resume_log import ResumeLog
from lcpde.diagnostics import Diagnostic, get_messages
from lcpde.errors import LcpdeError, SettingError
from lcpde.image.axes import AmbiguousAxesError
from lcpde.io.discovery import (
    DirectoryListing,
    diagnose_unsupported_files,
    get_image_stem,
    get_path_key,
    is_plain_directory,
    list_directory,
    stat_image,
)
from lcpde.io.reading import read_image_info
from lcpde.io.registry import (
    detect_directory_format,
    get_default_output_suffix,
    get_input_format,
    get_output_format,
    get_writable_formats,
    may_be_stack,
)


@dataclass(frozen=True)
class Job:
    """One input of a batch, and its output path."""

    source: Path
    output: Path
    name: str
    """`source` as the user specified it. On a cluster, `source` and `output` become absolute."""
    size: int = 0
    """The size of `source` in bytes, which weights the job in the remaining-time estimate."""
    is_finished: bool = False
    """Whether an earlier batch wrote the existing `output` from the same input and recipe."""
    error_message: str = ""
    """The error to report if `source` is an unreadable directory, and otherwise empty."""


@dataclass(frozen=True)
class Plan:
    """The validated jobs of a batch. `plan_batch` creates it and `run_batch` executes it."""

    recipe: Recipe
    jobs: tuple[Job, ...]
    output_directory: Path
    overwrite: bool
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def existing_outputs(self) -> list[Path]:
        """The existing outputs of unfinished jobs. Without `overwrite`, they are conflicts."""
        return [
            job.output for job in self.jobs if not job.is_finished and os.path.lexists(job.output)
        ]

    def check_axes(self, cancel: CancellationToken | None = None) -> None:
        """Raise `AmbiguousAxesError` for the first input that `recipe.axes` leaves ambiguous."""
        for job in self.jobs:
            check_cancelled(cancel)
            try:
                if may_be_stack(job.source):
                    read_image_info(job.source, self.recipe.axes)
            except AmbiguousAxesError:
                raise
            except LcpdeError:
                continue  # `run_batch` reports an unreadable file as a failed job.

    def check_no_collision(self, path: Path) -> None:
        """Raise `SettingError` if `path`, such as the report's, is an input or output of a job."""
        image_keys = {
            get_path_key(image_path) for job in self.jobs for image_path in (job.source, job.output)
        }
        if get_path_key(path) in image_keys:
            raise SettingError(f"{path} is one of the batch's input or output images")


def plan_batch(
    recipe: Recipe,
    inputs: Iterable[str | PathLike[str]],
    output: str | PathLike[str],
    format: str | None = None,
    overwrite: bool = False,
    resume: bool = True,
) -> Plan:
    """Assign an output path to each input image, and validate the batch. Nothing is written.

    Parameters
    ----------
    recipe : Recipe
        The model and its options.
    inputs : iterable of str or PathLike
        Image files, and directories to search recursively.
    output : str or PathLike
        A file, if it has a suffix and `inputs` is one file. Otherwise a directory, in which the
        outputs keep the names and subdirectories of the inputs.
    format : str, optional
        The suffix of the outputs, such as ``"png"``. By default each output has the format of
        its input or, if that format is read-only, its default output format. A mask or a label
        image is a PNG if that format would not store it losslessly.
    overwrite : bool
        Whether to replace existing files. An input is never replaced.
    resume : bool
        Whether to skip the outputs that an earlier batch wrote from the same input and recipe.

    Returns
    -------
    Plan
        The argument of `run_batch`. Each of its `jobs` has a `source` path, an `output` path,
        the `size` of the source in bytes, and `is_finished`, which is true if it will be skipped.

    Raises
    ------
    LcpdeError
        If `inputs` contains no images, if `format` or `output` is invalid, if an output would
        overwrite an input, or if two inputs have the same output.

    Examples
    --------
    >>> import numpy as np
    >>> import lcpde
    >>> from lcpde.batch import Recipe, plan_batch
    >>> for name in "a.png", "day2/b.png":
    ...     lcpde.write_image(f"photos/{name}", np.zeros((48, 64), np.uint8))
    >>> plan = plan_batch(Recipe(lcpde.load("auto")), ["photos"], "denoised", format="tif")
    >>> [job.output.as_posix() for job in plan.jobs]
    ['denoised/a.tif', 'denoised/day2/b.tif']
    """
    input_paths, output_path = [Path(path) for path in inputs], Path(output)
    suffix = None if format is None else _parse_output_suffix(format)
    listings = {path: list_directory(path) for path in input_paths if is_plain_directory(path)}
    diagnostics = diagnose_unsupported_files(
        [path for listing in listings.values() for path in listing.unsupported]
    )
    is_single_file = len(input_paths) == 1 and not listings
    is_file_name = (
        output_path.suffix and not output_path.is_dir() and not str(output).endswith(("/", os.sep))
    )
    if is_single_file and is_file_name:
        if recipe.output_type is not OutputType.AREAS:
            _parse_output_suffix(output_path.suffix)
        if suffix and get_output_format(f"_{suffix}") != get_output_format(output_path):
            raise SettingError(f"the suffix of {output_path} does not match the format {format}")
        output_directory, jobs = (
            output_path.parent,
            [Job(input_paths[0], output_path, str(input_paths[0]))],
        )
    elif output_path.exists() and not output_path.is_dir():
        raise SettingError(f"the output {output_path} is a file; expected a folder")
    elif is_file_name and get_input_format(output_path):
        raise SettingError(
            f"the output {output_path} is an image file name; expected a folder. "
            f"To choose the output format, specify a folder and the format {output_path.suffix[1:]}"
        )
    else:
        output_directory, jobs = (
            output_path,
            list(dict.fromkeys(_create_jobs(recipe, input_paths, listings, output_path, suffix))),
        )
    if not jobs:
        message = f"there are no image files in {', '.join(map(str, input_paths))}"
        raise LcpdeError(". ".join([message, *get_messages(diagnostics)]))
    recipe.check_output(jobs[0].output)
    _check_collisions(jobs)
    resume_log = ResumeLog(recipe.cache_key)
    if overwrite:
        _check_originals_preserved(jobs, listings.values(), resume_log, recipe.axes)
    jobs = [
        replace(
            job,
            size=_get_image_size(job.source),
            is_finished=resume and resume_log.is_finished(job.source, job.output),
        )
        for job in jobs
    ]
    return Plan(recipe, tuple(jobs), output_directory, overwrite, tuple(diagnostics))


def _parse_output_suffix(format: str) -> str:
    """Return `format` as a lowercase suffix. Raise `SettingError` if it is not writable."""
    suffix = "." + format.lower().lstrip(".")
    if get_output_format(f"_{suffix}") is None:
        choices = ", ".join(writable.suffixes[0][1:] for writable in get_writable_formats())
        raise SettingError(f"{format!r} is not a format that can be written; choose from {choices}")
    return suffix


def _create_jobs(
    recipe: Recipe,
    input_paths: list[Path],
    listings: Mapping[Path, DirectoryListing],
    output_directory: Path,
    suffix: str | None,
) -> Iterator[Job]:
    """Yield a job for each input image.

    The contents of a single input directory go directly into `output_directory`. With several input
    directories, each gets a subdirectory of its name.
    """
    has_multiple_roots = len({os.path.realpath(path) for path in listings}) > 1
    resolved_output = output_directory.resolve()
    for path in input_paths:
        sources, errors = [(path, Path(path.name))], {}
        if listing := listings.get(path):
            errors = listing.errors
            root = path.resolve()
            # Exclude the output directory if it is inside this input directory.
            is_output_nested = root in resolved_output.parents
            sources = [
                (source, Path(root.name if has_multiple_roots else "", source.relative_to(path)))
                for source in (*listing.images, *errors)
                if not (
                    is_output_nested and source.parent.resolve().is_relative_to(resolved_output)
                )
            ]
        for source, relative_path in sources:
            output_suffix = suffix or (
                recipe.output_type.get_output_suffix(source) if recipe.outputs_mask else None
            )
            output_suffix = output_suffix or get_default_output_suffix(source)
            output = output_directory / (
                relative_path.parent / (get_image_stem(relative_path) + output_suffix)
                if output_suffix
                else relative_path
            )
            yield Job(source, output, str(source), error_message=errors.get(source, ""))


def _check_collisions(jobs: list[Job]) -> None:
    """Raise `SettingError` if an output is an input, is inside one, or is shared by two jobs."""
    source_by_key = {key: job.source for job in jobs if (key := _get_file_key(job.source))}
    directory_images = {job.source.resolve() for job in jobs if detect_directory_format(job.source)}
    job_by_output: dict[str, Job] = {}
    for job in jobs:
        if directory_images and (parents := directory_images & set(job.output.resolve().parents)):
            raise SettingError(f"the output {job.output} is inside the input {min(parents)}")
        if (source := source_by_key.get(_get_file_key(job.output))) is not None:
            raise SettingError(
                f"the result of {job.source} would overwrite the input {source}; "
                "choose another output"
            )
        first_job = job_by_output.setdefault(get_path_key(job.output), job)
        if first_job is not job:
            case_note = (
                "" if first_job.output == job.output else " on a case-insensitive file system"
            )
            raise SettingError(
                f"{first_job.source} and {job.source} would both be written to "
                f"{job.output}{case_note}"
            )


def _check_originals_preserved(
    jobs: list[Job], listings: Iterable[DirectoryListing], resume_log: ResumeLog, axes: str | None
) -> None:
    """Raise `SettingError` if an output would replace an original image in an input directory.

    An output directory inside an input directory may contain originals. A file counts as an earlier
    output only if it is in `resume_log` or has provenance metadata.
    """
    input_keys = {_get_file_key(path) for listing in listings for path in listing.images} - {None}
    for job in jobs:
        if _get_file_key(job.output) in input_keys and not resume_log.is_finished(
            job.source, job.output
        ):
            with suppress(LcpdeError):
                if read_image_info(job.output, axes).metadata.provenance:
                    continue
            raise SettingError(
                f"the result of {job.source} would overwrite {job.output}, which is in an input "
                "folder and is not known to be a result; choose another output"
            )


def _get_file_key(path: Path) -> object:
    """Return a key that is equal for all paths and links to one file, or None if it is missing."""
    stat = _stat_or_none(path)
    return stat and ((stat.st_dev, stat.st_ino) if stat.st_ino else get_path_key(path))


def _get_image_size(path: Path) -> int:
    try:
        return stat_image(path).size
    except OSError:
        return 0


def _stat_or_none(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None

"""The high-level Python API, which `lcpde` re-exports."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from lcpde.diagnostics import DataWarning, DiagnosticCollector
from lcpde.methods.base import get_clean_directory
from lcpde.methods.loading import load_model
from lcpde.model.base import Model
from lcpde.progress import Progress

if TYPE_CHECKING:
    from lcpde.comparison import Comparison
    from lcpde.evaluation import Evaluation
    from lcpde.project.datasets import Data


def train(
    data: Data,
    method: str | None = None,
    degrade: str | None = None,
    seed: int = 0,
    *,
    start: Model | None = None,
    progress: Callable[[Progress], None] | None = None,
    targets: bool = True,
    validate: Sequence[str] | None = None,
    bursts: bool = False,
    align: bool = True,
    axes: str | None = None,
    skip_channels: Sequence[int] = (),
    **settings: Any,
) -> Model:
    """Train a model on image pairs.

    Parameters
    ----------
    data : str, os.PathLike or iterable
        A directory of pairs, a project file, or a list of paths, of (input, target) arrays or of
        the pairs that `pairs_from` returns.
    method : str, optional
        A name that ``lcpde methods`` lists. The default is the method of `start`, or else
        ``"diffusion"``.
    degrade : str, optional
        A degradation such as ``"gaussian:25"``. `data` then holds clean images, from which the
        inputs are synthesized.
    seed : int, default 0
        The non-negative seed of the random number generator.
    start : Model, optional
        The model to continue from. Its settings are inherited unless overridden.
    progress : callable, optional
        Called with a `Progress` after each iteration.
    targets : bool, default True
        If False, `data` holds noisy images without targets.
    validate : sequence of str, optional
        The names of the validation pairs, with wildcards. By default the split is automatic.
    bursts : bool, default False
        If True, `data` holds repeated frames of a static scene.
    align : bool, default True
        Whether to correct a shift between an input and its target.
    axes : str, optional
        The axes of files that do not declare them, such as ``"ZYX"``.
    skip_channels : sequence of int, optional
        The fluorescence channels to exclude, counted from 0.
    **settings : Any
        The method's settings, which ``lcpde methods`` lists. Write ``lambda_`` for λ.

    Returns
    -------
    Model
        The trained model. Its `record` holds the settings and the validation scores.

    Raises
    ------
    LcpdeError
        If `data` has no usable pairs, or if `method` or a setting is invalid.

    Warns
    -----
    DataWarning
        For each diagnostic of the data checks, such as a corrected shift.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.samples import SAMPLES
    >>> pairs = SAMPLES[1].pairs()[:2]
    >>> model = lcpde.train(pairs, "lcpde", lambda_=0.002, minibatch_steps=8, iterations=2, crops=4)
    >>> model.method, model.settings["lambda"]
    ('lcpde', 0.002)
    """
    from lcpde.project.datasets import load_pairs
    from lcpde.training.continuation import resolve_method_and_settings
    from lcpde.training.run import Run

    overrides = {name.removesuffix("_"): value for name, value in settings.items()}
    method, resolved_settings = resolve_method_and_settings(method, overrides, start)
    diagnostics = DiagnosticCollector()
    pairs = load_pairs(
        data,
        degrade,
        targets=targets,
        unpaired=get_clean_directory(resolved_settings) is not None,
        validate=validate,
        bursts=bursts,
        align=align,
        axes=axes,
        skip_channels=skip_channels,
        notify=diagnostics.add,
    )
    _emit_warnings(diagnostics)
    run = Run(pairs, method, resolved_settings, seed=seed, start=start)
    for iteration_progress in run.steps():
        _emit_warnings(run.diagnostics)
        if progress:
            progress(iteration_progress)
    _emit_warnings(run.diagnostics)
    assert run.model
    return run.model


def load(path: str | PathLike[str]) -> Model:
    """Load a model file.

    Parameters
    ----------
    path : str or os.PathLike
        A ``.lcpde`` file, or the string ``"auto"`` for the pretrained denoiser.

    Returns
    -------
    Model
        The model, with its `record`.

    Raises
    ------
    LcpdeError
        If the file is missing, unreadable or damaged, or needs a newer version of LCPDE or an extra
        that is not installed.

    Examples
    --------
    >>> import lcpde
    >>> lcpde.load("auto").method
    'diffusion'
    """
    if path == "auto":
        from lcpde.methods.loading import load_pretrained_model

        return load_pretrained_model()
    return load_model(path)


def evaluate(
    model: Model | str | PathLike[str],
    data: Data,
    degrade: str | None = None,
    *,
    strength: float = 1.0,
    peak: float | None = None,
    **pair_options: Any,
) -> Evaluation:
    """Score a model on image pairs.

    A restoration model gets PSNR (dB), SSIM and bias, with the input as the baseline. A
    segmentation model gets IoU and Dice, with Otsu's threshold as the baseline.

    Parameters
    ----------
    model : Model, str or os.PathLike
        A model, or an argument for `load`.
    data : str, os.PathLike or iterable
        The pairs, as in `train`.
    degrade : str, optional
        A degradation such as ``"gaussian:25"``, if `data` holds clean images.
    strength : float, default 1
        The dimensionless `strength` of `Model.apply`.
    peak : float, optional
        The white level in the target's stored values, such as 4095. By default it is inferred from
        each target, as in `lcpde.metrics.psnr`.
    **pair_options : Any
        `bursts`, `align`, `axes` and `skip_channels`, as in `train`.

    Returns
    -------
    Evaluation
        The scores of each pair, and their means.

    Raises
    ------
    LcpdeError
        If there are no pairs, or if a pair is unreadable or has no target that suits `model`.

    Warns
    -----
    DataWarning
        For each diagnostic of the data checks.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.samples import SAMPLES
    >>> evaluation = lcpde.evaluate("auto", SAMPLES[1].pairs()[:1])
    >>> evaluation.result.psnr > evaluation.input.psnr + 3
    True
    """
    from lcpde.evaluation import evaluate_pairs
    from lcpde.project.datasets import load_pairs

    model = model if isinstance(model, Model) else load(model)
    diagnostics = DiagnosticCollector()
    pairs = load_pairs(data, degrade, split="test", notify=diagnostics.add, **pair_options)
    evaluation = evaluate_pairs(model, pairs, strength=strength, peak=peak)
    diagnostics.extend(evaluation.diagnostics)
    _emit_warnings(diagnostics)
    return evaluation


def compare(
    train_data: Data,
    test_data: Data | None = None,
    methods: Sequence[str] | None = None,
    degrade: str | None = None,
    seed: int = 0,
    *,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    scheduler: str | None = None,
    **pair_options: Any,
) -> Comparison:
    """Train several methods on the same pairs, and score them on the same test pairs.

    Parameters
    ----------
    train_data : str, os.PathLike or iterable
        The training pairs, as `data` in `train`.
    test_data : str, os.PathLike or iterable, optional
        The test pairs. By default, the validation pairs of `train_data` are scored.
    methods : sequence of str, optional
        Method names, each optionally with settings, as in ``"lcpde:preset=paper"``. The default
        depends on whether the targets are images or masks.
    degrade : str, optional
        A degradation such as ``"gaussian:25"``, if the data holds clean images.
    seed : int, default 0
        The seed of every run.
    settings : mapping, optional
        The settings of each method, keyed by its entry in `methods`.
    scheduler : str, optional
        The address of a Dask scheduler, on which each method is one task.
    **pair_options : Any
        `bursts`, `align`, `axes` and `skip_channels`, as in `train`.

    Returns
    -------
    Comparison
        The finished comparison: see its `rows` and `table`. A method that failed has a row with an
        `error`.

    Raises
    ------
    LcpdeError
        If a method, a setting or the data is invalid, or if there is no target to score against.

    Warns
    -----
    DataWarning
        For each diagnostic of the data checks.

    Examples
    --------
    >>> import lcpde
    >>> from lcpde.samples import SAMPLES
    >>> pairs = SAMPLES[1].pairs()
    >>> comparison = lcpde.compare(pairs[:2], pairs[2:3], ["rof:lambda=0.1:iterations=5"])
    >>> [row.error for row in comparison.rows]
    [None]
    """
    from lcpde.comparison import Comparison
    from lcpde.project.datasets import load_pairs

    diagnostics = DiagnosticCollector()
    load_options = {"degrade": degrade, "notify": diagnostics.add, **pair_options}
    train_pairs = load_pairs(train_data, **load_options)
    test_pairs = None if test_data is None else load_pairs(test_data, split="test", **load_options)
    comparison = Comparison(train_pairs, test_pairs, methods, settings, seed, scheduler)
    for _ in comparison.steps():
        pass
    _emit_warnings(diagnostics)
    _emit_warnings(comparison.diagnostics)
    return comparison


def _emit_warnings(diagnostics: DiagnosticCollector) -> None:
    """Issue each unread diagnostic as a `DataWarning` attributed to the API function's caller."""
    for diagnostic in diagnostics.take_unread():
        warnings.warn(diagnostic.message, DataWarning, stacklevel=3)

from dataclasses import replace

import pytest

import lcpde
from lcpde.comparison import Comparison, get_display_name
from lcpde.data.pairing import pairs_from
from lcpde.errors import DivergedError, LcpdeError, SettingError
from lcpde.methods.base import Method
from support.pair_directories import FAST_SETTINGS, make_array_pairs

SPARSE_METHOD = "lcpde:lambda=0.5"
SETTINGS = {"lcpde": FAST_SETTINGS, SPARSE_METHOD: FAST_SETTINGS}


@pytest.fixture
def comparison():
    pairs = [
        replace(pair, validation=index < 2)
        for index, pair in enumerate(pairs_from(make_array_pairs()))
    ]
    return Comparison(pairs, None, list(SETTINGS), SETTINGS)


@pytest.mark.slow
def test_comparison_scores_methods_on_same_validation_pairs(comparison):
    fractions = [progress.fraction for progress in comparison.steps()]
    assert fractions == sorted(fractions) and fractions[-1] == 1
    dense, sparse = comparison.rows
    assert dense.terms > sparse.terms
    assert dense.evaluation.input == sparse.evaluation.input
    assert dense.psnr == pytest.approx(dense.run.model.record["validation"]["psnr"])
    assert [row[0] for row in comparison.table().rows] == ["input", "lcpde", SPARSE_METHOD]


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["compiling", "training", "scoring"])
def test_comparison_stop_keeps_only_finished_rows(comparison, stage):
    for progress in comparison.steps():
        if (progress.method, progress.stage) == (SPARSE_METHOD, stage):
            comparison.stop()
    assert [row.method for row in comparison.rows] == ["lcpde"]


@pytest.mark.slow
def test_compare_continues_after_method_failure(monkeypatch):
    make_trainer = Method.make_trainer

    def make_failing_trainer(method, context):
        if context.settings["lambda"] == 0.5:
            raise DivergedError("it diverged")
        return make_trainer(method, context)

    monkeypatch.setattr(Method, "make_trainer", make_failing_trainer)
    comparison = lcpde.compare(
        make_array_pairs(), methods=[SPARSE_METHOD, "lcpde"], settings=SETTINGS
    )
    failed, succeeded = comparison.rows
    assert (failed.psnr, failed.error, succeeded.error) == (None, "it diverged", None)
    assert comparison.table().cells[1] == [
        get_display_name(SPARSE_METHOD),
        *[""] * 5,
        "it diverged",
    ]


def test_comparison_rejects_invalid_input_before_training():
    pairs = pairs_from(make_array_pairs())
    for methods in [], ["lcpde", "unknown"], ["lcpde:eta=1"]:
        with pytest.raises(SettingError):
            Comparison(pairs, pairs, methods)
    unpaired = pairs_from([make_array_pairs()[0][0]], targets=False)
    with pytest.raises(LcpdeError, match="targets"):
        next(Comparison(pairs, unpaired, ["lcpde"]).steps())


def test_get_display_name_appends_settings():
    assert get_display_name("rof") == "Total variation (ROF)"
    assert get_display_name("diffusion:levels=2:eta=3") == "Learned diffusion [levels=2, eta=3]"


@pytest.mark.slow
def test_table_uses_display_names_except_in_csv(comparison):
    for progress in comparison.steps():
        assert progress.message == f"{get_display_name(progress.method)}: {progress.stage}"
    table, labels = comparison.table(), ["lcpde", SPARSE_METHOD]
    assert [row[0] for row in table.cells[1:]] == [get_display_name(label) for label in labels]
    assert [line.partition(",")[0] for line in table.as_csv().splitlines()[2:]] == labels
    assert [row["method"] for row in comparison.as_dict()["methods"]] == labels

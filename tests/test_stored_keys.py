"""The expected keys are in model files, `--json` output and CSV files: a rename must keep them."""

import json
from pathlib import Path

import pytest

import lcpde
from lcpde.cli import main
from lcpde.evaluation import Evaluation, PairScores
from lcpde.figures.convergence import Trace, build_history_table
from lcpde.methods.pde.diffusion.calibration import Calibration
from lcpde.metrics.restoration import RestorationScores
from lcpde.metrics.segmentation import SegmentationScores
from lcpde.model.task_types import RESTORE, SEGMENT
from lcpde.progress import Change, Progress

MODEL_DIRECTORY = Path(__file__).parent / "model_files"


def test_change_keys() -> None:
    assert Change(3, "lambda", 0.5).as_dict() == {"iteration": 3, "name": "lambda", "value": 0.5}


def test_progress_keys() -> None:
    assert " ".join(Progress("mini-batch", 1.0).as_dict()) == (
        "phase objective data_term penalty lipschitz backtracks nonzero iteration seconds "
        "validation_psnr validation_iou"
    )


def test_history_table_columns() -> None:
    header, row = build_history_table([Trace("run", "", "lcpde", [Progress("mini-batch", 1.0)])])
    assert " ".join(header) == (
        "run iteration phase seconds objective data_term penalty validation_psnr validation_iou "
        "lipschitz backtracks nonzero changes"
    )
    assert row[:5] == ["run", 0, "mini-batch", 0.0, 1.0]


def test_restoration_score_keys() -> None:
    scores = PairScores("a", RestorationScores(1, 2, 3), RestorationScores(4, 5, 6), 255, 1, 1)
    expected = {"psnr": 4, "ssim": 5, "bias": 6, "input_psnr": 1, "input_ssim": 2, "input_bias": 3}
    images = [{"name": "a", **expected, "peak": 255}]
    assert Evaluation(RESTORE, (scores,)).as_dict() == expected | {"images": images}


def test_segmentation_score_keys() -> None:
    scores = PairScores("a", SegmentationScores(1, 2), SegmentationScores(3, 4), 255, 1, 1)
    expected = {"iou": 3, "dice": 4, "otsu_iou": 1, "otsu_dice": 2}
    images = [{"name": "a", **expected, "peak": 255}]
    assert Evaluation(SEGMENT, (scores,)).as_dict() == expected | {"images": images}


def test_calibration_keys() -> None:
    assert list(Calibration.from_fixed_unit(1.0).to_arrays()) == ["units", "spectra", "limits"]


def test_methods_json_setting_keys(capsys: pytest.CaptureFixture[str]) -> None:
    main(["methods", "lcpde", "--json"])
    setting = json.loads(capsys.readouterr().out)["lcpde"]["settings"]["lambda"]
    assert " ".join(setting) == (
        "name label type default help limits slider log choices presets live advanced drawn folder"
    )
    assert setting["type"] == "float"


def test_show_json_equation_keys(capsys: pytest.CaptureFixture[str]) -> None:
    main(["show", str(MODEL_DIRECTORY / "version-1-lcpde.lcpde"), "--json"])
    equations = json.loads(capsys.readouterr().out)["equations"]
    assert {" ".join(equation) for equation in equations} == {"section text latex terms"}
    term_keys = {" ".join(term) for equation in equations for term in equation["terms"]}
    assert term_keys == {"coefficient text latex number"}


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("adversarial", "filters groups filter_prices group_prices"),
        ("durr", "layers"),
        ("learned-chan-vese", "first_phi g log_lambdas"),
        ("deep-level-sets", "features head"),
        ("neural-ode", "first_phi embed sense clock move correct"),
    ],
)
def test_network_keys(method: str, expected: str) -> None:
    pytest.importorskip("torch")
    model = lcpde.load(MODEL_DIRECTORY / f"version-1-{method}.lcpde")
    arrays = model.network.to_arrays()
    assert set(model.network.get_stored_members()) == set(expected.split())
    assert set(arrays) == {key for key in model.arrays if key.startswith("network.")}
    # A member that `get_stored_members` omits would silently not be saved.
    tensors = model.network.state_dict().values()
    assert len(arrays) == sum(tensor.is_floating_point() for tensor in tensors)

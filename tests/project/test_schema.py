"""The expected tags and keys are project format 1: a rename must not change them."""

import json
from dataclasses import fields
from pathlib import Path
from zipfile import ZipFile

import pytest

from lcpde.progress import Progress
from lcpde.project.file import load_project, save_project
from lcpde.project.schema import LINK_SCHEMA, PROGRESS_FIELD_SCHEMA, SCHEMA_BY_TAG, FieldSchema

FIXTURE = Path(__file__).resolve().parents[1] / "project_files" / "version-1" / "study.lcpdeproj"
EXPECTED_KEYS = {
    "Project": "images runs current_image current_run skipped_channels "
    "method settings seed strength autosave_of",
    "PairItem": "pair regions",
    "Picture": "name path axes pixels regions",
    "RunRecord": "name method settings seed model history changes pairs "
    "origin colour visible start",
    "Progress": "phase objective data_term penalty lipschitz backtracks "
    "nonzero fraction stop_reason checkpoint iteration seconds validation_psnr validation_iou",
    "Change": "iteration name value",
    "Pair": "name input target degrade validation scene channel shift region mask",
    "ArraySource": "pixels label",
    "FileSource": "path plane axes",
    "BurstSource": "burst index others",
    "Burst": "frames area",
    "Frame": "source shift mean contrast",
    "Painting": "shape base strokes leaves_out",
    "Stroke": "value width points",
    "Model": "member",
    "Array": "member",
}
FIELD_SCHEMAS = [
    schema for schema in (*SCHEMA_BY_TAG.values(), LINK_SCHEMA) if isinstance(schema, FieldSchema)
]


def read_objects(path: Path) -> list[dict]:
    with ZipFile(path) as archive:
        return [json.loads(line) for line in archive.read("objects.jsonl").splitlines()]


@pytest.fixture
def saved_path(tmp_path: Path) -> Path:
    path = tmp_path / "saved.lcpdeproj"
    save_project(load_project(FIXTURE)[0], path)
    return path


@pytest.mark.parametrize("schema", FIELD_SCHEMAS, ids=lambda schema: schema.cls.__name__)
def test_field_schema_matches_dataclass_fields(schema: FieldSchema) -> None:
    expected = sorted(field.name for field in fields(schema.cls) if field.init)
    assert sorted(schema.attribute_by_key.values()) == expected


def test_progress_schema_matches_dataclass_fields() -> None:
    expected = {field.name for field in fields(Progress)}
    assert {*PROGRESS_FIELD_SCHEMA.attribute_by_key.values(), "metrics"} == expected


@pytest.mark.parametrize("metrics", [{}, {"psnr": 31.5}, {"iou": 0.0}, {"f1": 0.9}])
def test_progress_schema_round_trip(metrics: dict[str, float]) -> None:
    schema, progress = SCHEMA_BY_TAG["Progress"], Progress("mini-batch", 1.0, metrics=metrics)
    actual = schema.decode(schema.encode(progress))
    assert (actual, actual.validation_score) == (progress, progress.validation_score)


def test_field_schema_rejects_unknown_key() -> None:
    with pytest.raises(KeyError, match="unknown"):
        LINK_SCHEMA.decode({"absolute": "/a", "relative": None, "size": 1, "unknown": 0})


def test_save_project_writes_format_1_keys(saved_path: Path) -> None:
    actual = {(item.pop("class"), " ".join(item)) for item in read_objects(saved_path)}
    assert actual == set(EXPECTED_KEYS.items())
    assert {*SCHEMA_BY_TAG, "Model", "Array"} == set(EXPECTED_KEYS)


def test_save_project_writes_format_1_index(saved_path: Path) -> None:
    with ZipFile(saved_path) as archive:
        index = json.loads(archive.read("project.json"))
    assert list(index) == ["version", "files", "settings"]
    links = [*index["files"], *index["settings"].values()]
    assert {tuple(link) for link in links} == {("absolute", "relative", "size")}


def test_save_project_writes_format_1_regions(saved_path: Path) -> None:
    item = next(item for item in read_objects(saved_path) if item["class"] == "PairItem")
    assert item["regions"] == {"tuple": [{"region": [0, 2, 12, 20]}, {"region": [10, 2, 23, 28]}]}

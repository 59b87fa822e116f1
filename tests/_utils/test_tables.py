import csv

import pytest

from lcpde._utils.tables import Column, Table
from lcpde.errors import SettingError

TABLE = Table(
    [Column("Name"), Column("dB", ".1f")],
    [["=a|b_%", -1.234], ["[<x>\\", None]],
)


def test_as_text_right_aligns_numbers():
    assert TABLE.as_text().splitlines() == ["Name      dB", "=a|b_%  -1.2", "[<x>\\"]


def test_as_csv_keeps_precision_and_escapes_formulas():
    rows = list(csv.reader(TABLE.as_csv().splitlines()))
    assert rows == [["Name", "dB"], ["'=a|b_%", "-1.234"], ["[<x>\\", ""]]


def test_as_markdown_escapes_text():
    assert TABLE.as_markdown().splitlines() == [
        r"| Name      |   dB |",
        r"| --------- | ---: |",
        r"| =a\|b\_%  | -1.2 |",
        r"| \[\<x\>\\ |      |",
    ]


def test_as_latex_escapes_text():
    lines = [" ".join(line.split()) for line in TABLE.as_latex().splitlines()]
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[4] == r"=a\textbar{}b\_\% & -1.2 \\"
    assert lines[5] == r"{[}\textless{}x\textgreater{}\textbackslash{} & \\"


def test_save_selects_format_by_suffix(tmp_path):
    TABLE.save(tmp_path / "table.TEX")
    assert (tmp_path / "table.TEX").read_text() == TABLE.as_latex()
    with pytest.raises(SettingError, match=r"\.csv"):
        TABLE.save(tmp_path / "table.xlsx")

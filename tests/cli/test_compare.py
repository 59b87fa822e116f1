import pytest

import lcpde
from support.pair_directories import (
    FAST_FLAGS,
    make_array_pairs,
    parse_strict_json,
    run_command,
    write_pairs,
)


@pytest.mark.slow
def test_compare_matches_train_and_evaluate(model_path, pair_directory, tmp_path, capsys):
    test_directory, table_path = (
        write_pairs(tmp_path, make_array_pairs(2, seed=1)),
        tmp_path / "table.md",
    )
    flags = "--methods", "lcpde,rof", "--json", "-o", table_path, *FAST_FLAGS
    assert run_command("compare", pair_directory, test_directory, *flags) == 0
    learned, classical = parse_strict_json(capsys.readouterr().out)["methods"]
    assert learned["psnr"] == lcpde.evaluate(model_path, test_directory).result.psnr
    assert f"{classical['psnr']:.2f}" in table_path.read_text().splitlines()[-1]


@pytest.mark.parametrize(
    "arguments", [["--methods", "rof,magic"], ["--set", "a=1"], ["-o", "t.xls"]]
)
def test_compare_rejects_invalid_arguments(pair_directory, arguments):
    assert run_command("compare", pair_directory, pair_directory, *arguments) == 2

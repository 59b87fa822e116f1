import pytest

from support.pair_directories import (
    FAST_FLAGS,
    make_array_pairs,
    run_command,
    write_pairs,
)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex", ".txt"])
def test_table_output_replaces_only_table_of_same_command(
    model_path, pair_directory, tmp_path, suffix, capsys
):
    evaluate_command = "evaluate", model_path, pair_directory
    compare_command = "compare", pair_directory, "--methods", "lcpde", *FAST_FLAGS
    for command, other_command in (
        (evaluate_command, compare_command),
        (compare_command, evaluate_command),
    ):
        table_path = tmp_path / f"{command[0]}{suffix}"
        assert [
            run_command(*arguments, "-o", table_path)
            for arguments in (command, command, other_command)
        ] == [0, 0, 2]
    unrelated_path = tmp_path / f"notes{suffix}"
    unrelated_path.write_text("Pair,Method\n1,2\n")
    assert run_command(*evaluate_command, "-o", unrelated_path) == 2
    assert (
        str(unrelated_path) in capsys.readouterr().err
        and unrelated_path.read_text() == "Pair,Method\n1,2\n"
    )


@pytest.mark.slow
def test_pair_options_print_diagnostics_of_scored_pairs(
    model_path, pair_directory, tmp_path, capsys
):
    (noisy, clean), second_pair = make_array_pairs(2, (100, 100), seed=1)
    write_pairs(tmp_path, [(noisy[3:], clean[:-3]), second_pair[::-1]])
    compare_command = "compare", pair_directory, tmp_path, "--methods", "lcpde", *FAST_FLAGS
    for arguments in ("evaluate", model_path, tmp_path), compare_command:
        assert run_command(*arguments) == 0
        stderr = capsys.readouterr().err
        assert "scene0: the target is shifted 3 px down; this is corrected." in stderr
        assert "scene1: the pair seems swapped" in stderr

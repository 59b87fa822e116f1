import lcpde
from support.pair_directories import (
    parse_strict_json,
    run_command,
)


def test_show_prints_every_term_in_each_format(model_path, capsys):
    model = lcpde.load(model_path)
    terms = [term for equation in model.equations() for term in equation.terms]
    assert run_command("show", model_path, "--json") == 0
    equations = parse_strict_json(capsys.readouterr().out)["equations"]
    assert [term["coefficient"] for equation in equations for term in equation["terms"]] == [
        term.coefficient for term in terms
    ]
    for flags, attribute in ([], "text"), (["--latex"], "latex"):
        assert run_command("show", model_path, *flags) == 0
        stdout = capsys.readouterr().out
        assert terms and all(getattr(term, attribute) in stdout for term in terms)


def test_show_error_names_non_model_file(pair_directory, capsys):
    assert run_command("show", pair_directory / "input" / "scene0.png") == 1
    assert "scene0.png is not an LCPDE model" in capsys.readouterr().err

from lcpde.methods import METHODS
from support.pair_directories import parse_strict_json, run_command


def test_methods_lists_every_setting(capsys):
    assert run_command("methods", "--json") == 0
    report = parse_strict_json(capsys.readouterr().out)
    for name, method in METHODS.items():
        defaults = {key: setting["default"] for key, setting in report[name]["settings"].items()}
        assert defaults == {setting.name: setting.default for setting in method.settings}
    assert run_command("methods", "lcpde") == 0
    assert "--lambda" in capsys.readouterr().out

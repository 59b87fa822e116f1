from dataclasses import replace

import pytest

from lcpde.errors import SettingError
from lcpde.methods import DEFAULT_METHOD, find_method
from lcpde.progress import Change
from lcpde.training import Run
from lcpde.training.continuation import (
    Continuation,
    apply_live_settings,
    choose_continuation,
    get_minimal_overrides,
    resolve_method_and_settings,
    should_resume,
)
from lcpde.training.record import RunEntry
from support.pair_directories import FAST_SETTINGS
from support.runs import get_finished_run, make_noisy_pairs


@pytest.fixture
def entry():
    return RunEntry.from_run("Run 1", get_finished_run())


@pytest.mark.parametrize("has_other_pairs", [False, True])
def test_choose_continuation_prefers_retained_state(entry, has_other_pairs):
    assert choose_continuation(entry, has_other_pairs) is Continuation.RESUME
    restored_entry = RunEntry.from_record(entry.as_record())
    assert choose_continuation(restored_entry, has_other_pairs) is Continuation.WARM_START
    opened_entry = RunEntry.from_model("opened", entry.model)
    expected = Continuation.FINE_TUNE if has_other_pairs else None
    assert choose_continuation(opened_entry, has_other_pairs) is expected


@pytest.mark.parametrize("changes", [{"model": None}, {"origin": "ready"}, {"origin": "preview"}])
def test_choose_continuation_without_trainable_model(entry, changes):
    assert choose_continuation(replace(entry, **changes), has_other_pairs=True) is None


@pytest.mark.slow
def test_should_resume_after_late_change_or_stop():
    run = Run(make_noisy_pairs(), "lcpde", FAST_SETTINGS)
    list(run.steps())
    assert not should_resume(run)
    run.change("lambda", 0.01)
    assert should_resume(run)
    list(run.steps())
    assert not should_resume(run)
    run.stop()
    assert list(run.steps()) == []
    assert should_resume(run)


def test_apply_live_settings_ignores_unchanged_and_fixed_settings():
    run = Run(make_noisy_pairs(), "lcpde", FAST_SETTINGS)
    apply_live_settings(run, run.initial_settings | {"lambda": 0.01, "time_steps": 5})
    list(run.steps(until=1))
    assert run.changes == [Change(0, "lambda", 0.01)]


def test_resolve_method_and_settings_from_scratch():
    expected = find_method(DEFAULT_METHOD).resolve_settings({"crops": 7})
    assert resolve_method_and_settings(None, {"crops": 7}, None) == (DEFAULT_METHOD, expected)


def test_resolve_method_and_settings_inherits_from_model(entry):
    method, settings = resolve_method_and_settings(None, {"crops": 7}, entry.model)
    assert method == "lcpde"
    assert (settings["crops"], settings["iterations"]) == (7, FAST_SETTINGS["iterations"])


def test_resolve_method_and_settings_rejects_other_method(entry):
    with pytest.raises(SettingError, match="rof cannot continue"):
        resolve_method_and_settings("rof", {}, entry.model)


def test_get_minimal_overrides_omits_preset_values():
    overrides = {"effort": "draft", "crops": 7}
    settings = find_method("diffusion").resolve_settings(overrides)
    assert get_minimal_overrides("diffusion", settings) == overrides


def test_get_minimal_overrides_omits_inherited_values(entry):
    settings = entry.model.settings | {"crops": 7}
    assert get_minimal_overrides("lcpde", settings, entry.model) == {"crops": 7}

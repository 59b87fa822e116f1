import logging
import os
import subprocess
import sys

import pytest

import lcpde
from lcpde._utils.log import configure_logging, log_failure
from lcpde.batch import Recipe, plan_batch, run_batch
from lcpde.cli import main
from lcpde.errors import LcpdeError, SettingError
from support.pair_directories import FAST_SETTINGS, write_pairs

logger = logging.getLogger("lcpde.test")


@pytest.fixture(autouse=True)
def restore_logger(monkeypatch):
    package_logger = logging.getLogger("lcpde")
    monkeypatch.setattr(package_logger, "handlers", list(package_logger.handlers))
    monkeypatch.delenv("LCPDE_LOG", raising=False)
    yield
    package_logger.setLevel(logging.NOTSET)


def test_logging_is_silent_by_default():
    code = (
        "from lcpde._utils.log import log_failure; from lcpde.batch.tasks import logger; "
        "log_failure(logger, 'export', RuntimeError()); logger.error('text')"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert (process.stdout, process.stderr) == (b"", b"")


@pytest.mark.parametrize(("level", "line_count"), [("", 0), ("info", 1), ("DEBUG", 2)])
def test_configure_logging_level(monkeypatch, level, line_count):
    monkeypatch.setenv("LCPDE_LOG", level)
    lines = []
    configure_logging(lines.append)
    configure_logging(lines.append)
    logger.info("first")
    logger.debug("second")
    assert len(lines) == line_count


def test_configure_logging_invalid_level(monkeypatch, capsys):
    monkeypatch.setenv("LCPDE_LOG", "verbose")
    with pytest.raises(SettingError, match="LCPDE_LOG is 'verbose'"):
        configure_logging(print)
    assert main(["methods"]) == 2
    assert "LCPDE_LOG" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error_type", "level", "expected_level", "has_traceback"),
    [
        (LcpdeError, logging.INFO, logging.INFO, False),
        (LcpdeError, logging.DEBUG, logging.INFO, True),
        (KeyError, logging.INFO, logging.ERROR, True),
    ],
)
def test_log_failure_traceback(caplog, error_type, level, expected_level, has_traceback):
    with pytest.raises(error_type) as raised:
        raise error_type("cause")
    with caplog.at_level(level, "lcpde"):
        log_failure(logger, "reading", raised.value)
    (record,) = caplog.records
    assert record.levelno == expected_level
    assert "cause" in record.message
    assert ("Traceback" in record.message) == has_traceback


@pytest.mark.slow
def test_train_command_logs_run_diagnostics_and_output(tmp_path, monkeypatch, capsys):
    pair_directory, output_path = write_pairs(tmp_path / "pairs"), tmp_path / "model.lcpde"
    (pair_directory / "scan.czi").touch()
    monkeypatch.setenv("LCPDE_LOG", "info")
    settings = [f"--set={name}={value}" for name, value in FAST_SETTINGS.items()]
    arguments = ["train", str(pair_directory), "--method", "lcpde", "-o", str(output_path)]
    assert main([*arguments, *settings]) == 0
    stdout, stderr = capsys.readouterr()
    assert "INFO" not in stdout
    for expected in "[unsupported-format]", "lcpde started", "lcpde ended", f"Wrote {output_path}":
        assert expected in stderr


def test_run_batch_logs_unexpected_traceback(tmp_path, monkeypatch, caplog):
    def raise_key_error(*_):
        raise KeyError("defect")

    monkeypatch.setattr("lcpde.batch.tasks.open_image", raise_key_error)
    input_path = next(write_pairs(tmp_path / "pairs").rglob("*.png"))
    plan = plan_batch(Recipe(lcpde.load("auto")), [input_path], f"{tmp_path / 'out'}{os.sep}")
    list(run_batch(plan))
    assert f"{input_path} failed: Traceback" in caplog.text
    assert "raise_key_error" in caplog.text

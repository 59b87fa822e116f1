"""Writes a run as one self-contained HTML file, without scripts, fonts or links."""

from lcpde.report.page import write_report

__all__ = ["write_report"]

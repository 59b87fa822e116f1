"""Applying a model to files and folders, for the window, the command line and the API alike."""

from lcpde.batch.exporting import export
from lcpde.batch.jobs import Outcome, Status
from lcpde.batch.planning import Job, Plan, plan_batch
from lcpde.batch.recipe import Recipe
from lcpde.batch.running import BatchProgress, run_batch, write_report

__all__ = [
    "BatchProgress",
    "Job",
    "Outcome",
    "Plan",
    "Recipe",
    "Status",
    "export",
    "plan_batch",
    "run_batch",
    "write_report",
]

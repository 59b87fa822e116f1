"""A multi-process Dask cluster, and models and tasks that kill or block their worker."""

import os
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from distributed import LocalCluster

from lcpde._utils.cancellation import check_cancelled
from lcpde.batch.tasks import FileTask
from support.models import InvertModel


@contextmanager
def start_local_cluster(worker_count=2):
    """Yield a cluster that listens only on the loopback interface and has no dashboard."""
    with LocalCluster(
        host="127.0.0.1",
        n_workers=worker_count,
        threads_per_worker=1,
        processes=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


def exit_once(marker_path):
    """Write this process's ID to `marker_path` and kill it, unless that file already exists."""
    try:
        with Path(marker_path).open("x") as file:
            file.write(str(os.getpid()))
    except FileExistsError:
        return
    psutil.Process().kill()


class ExitOnWhiteModel(InvertModel):
    """Kills the first process that receives an all-white tile."""

    def __init__(self, marker_path):
        super().__init__()
        self.marker_path = marker_path

    def process_tile(self, tile, context, out):
        if tile.min() == 255:
            # Let the preceding planes be written first.
            time.sleep(0.2)
            exit_once(self.marker_path)
        super().process_tile(tile, context, out)


class HangOnWhiteModel(InvertModel):
    """Blocks on an all-white tile until it is cancelled, for at most 60 seconds."""

    def process_tile(self, tile, context, out):
        if tile.min() == 255:
            context.cancel.wait(60)
            check_cancelled(context.cancel)
        super().process_tile(tile, context, out)


class ExitAfterSaveTask:
    """A `FileTask` that kills the first process that completes it."""

    def __init__(self, marker_path, *arguments, **options):
        self.marker_path, self.task = marker_path, FileTask(*arguments, **options)

    def __call__(self, *arguments):
        outcome = self.task(*arguments)
        exit_once(self.marker_path)
        return outcome


def count_and_exit(marker_path, item, cancel):
    """Yield three consecutive integers from `item`. The first process is killed after two."""
    for index in range(3):
        yield item + index
        if index == 1:
            exit_once(marker_path)

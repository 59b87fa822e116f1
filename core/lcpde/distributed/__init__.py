"""Executors that run tasks on local threads or on a Dask cluster, behind one interface."""

from lcpde.distributed.executors import open_executor, stream_events

__all__ = ["open_executor", "stream_events"]

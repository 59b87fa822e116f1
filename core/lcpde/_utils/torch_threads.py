"""Control of PyTorch's thread count. Importing this module requires the `neural` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """Limit PyTorch to one thread, so that sums do not depend on the number of cores.

    Callers parallelize with `parallel_map` instead.
    """
    previous_thread_count = torch.get_num_threads()
    if previous_thread_count > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if previous_thread_count > 1:
            torch.set_num_threads(previous_thread_count)

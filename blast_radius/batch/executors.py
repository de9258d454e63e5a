"""Where jobs run. Each gives an executor, and how many jobs it can run at once."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

from blast_radius.batch.processes import stop_scanners
from blast_radius.model.errors import GateError

_MOST_LOCAL_JOBS = 8
_CONNECT_SECONDS = 10


@contextmanager
def on_this_machine(jobs: int | None) -> Iterator[tuple[Executor, Callable[[], int]]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    width = jobs or min(cores, _MOST_LOCAL_JOBS)
    executor = ThreadPoolExecutor(width)
    try:
        yield executor, lambda: width
    finally:
        stop_scanners()
        executor.shutdown(cancel_futures=True)
        stop_scanners()  # Those that were just finishing.


@contextmanager
def on_cluster(address: str, jobs: int | None) -> Iterator[tuple[Executor, Callable[[], int]]]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise GateError('--scheduler needs Dask: install this package with its extra, pip install ".[dask]"') from None
    for name in ("distributed", "distributed.client"):  # They log a lost connection with a traceback.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GateError(f"cannot reach the Dask scheduler at {address}: {error}") from None

    def width() -> int:
        """Workers come and go."""
        try:
            threads: int = sum(client.nthreads().values())
        except Exception:
            raise GateError(f"lost the Dask scheduler at {address}; run the command again to resume") from None
        return threads and (jobs or threads)

    with client:
        yield client.get_executor(pure=False), width

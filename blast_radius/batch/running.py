"""Starts jobs at a pace that registries can bear, and collects their lines."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from blast_radius.batch.job import Job
from blast_radius.batch.journal import Journal
from blast_radius.batch.processes import run_job
from blast_radius.model.errors import GateError

GIVE_UP_AFTER = 12
"""That many targets in a row whose server could not be reached."""
_LONGEST_PAUSE_SECONDS = 30
_TICK_SECONDS = 1.0


def run_jobs(
    jobs: Sequence[Job], executor: Executor, width: Callable[[], int], journal: Journal, rate: float
) -> Iterator[Job | None]:
    """Each job once its line is in the journal, and None now and then while there is none."""
    waiting = deque(jobs)
    running: dict[Future[bytes], Job] = {}
    next_download = 0.0
    failures = 0
    while running or (waiting and failures < GIVE_UP_AFTER):
        room, patience = width() - len(running), _TICK_SECONDS
        while waiting and room > 0 and failures < GIVE_UP_AFTER:
            if not _is_local(waiting[0]):
                if (early := next_download - time.monotonic()) > 0:
                    patience = min(patience, early)
                    break
                next_download = time.monotonic() + 1 / rate
            job = waiting.popleft()
            running[executor.submit(run_job, job)] = job
            room -= 1
        if not running:
            time.sleep(patience)
        done = wait(running, patience, FIRST_COMPLETED).done
        for future in done:
            job = running.pop(future)
            if journal.add(_line_of(future, job)).cause == "unavailable":
                failures += 1
                pause = min(2 ** (failures - 3), _LONGEST_PAUSE_SECONDS)
                next_download = max(next_download, time.monotonic() + pause)
            elif not _is_local(job):
                failures = 0
            yield job
        if not done:
            yield None
    if waiting:
        raise GateError(f"stopped, since no server answered for {failures} targets in a row; {len(waiting)} are left")


def _is_local(job: Job) -> bool:
    return os.path.exists(os.path.expanduser(job.target))


def _line_of(future: Future[bytes], job: Job) -> bytes:
    try:
        return future.result()
    except Exception as error:  # Dask gives up on a job that outlives several workers.
        return job.failure("crash", f"the job could not be run: {type(error).__name__}: {error}")

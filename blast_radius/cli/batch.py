"""`mcp-blast-radius batch`: scan a list of targets, one JSON line each."""

import argparse
import gc
import sys
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from blast_radius.cli import console, options
from blast_radius.model.errors import GateError

_LOG_EVERY_SECONDS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("list", metavar="LIST", type=options.path, help="a file with one target a line, or - for stdin")
    parser.add_argument(
        "--output",
        metavar="FILE",
        type=options.path,
        help="write the lines here; run the same command again to resume (default: standard output)",
    )
    parser.add_argument(
        "--jobs",
        metavar="N",
        type=_positive(int),
        help="targets at once (default: the cores, up to 8; or the cluster's)",
    )
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=_positive(float), default=600, help="for one target (default: 600)"
    )
    parser.add_argument(
        "--rate", metavar="N", type=_positive(float), default=5, help="downloads started a second (default: 5)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster (needs the dask extra)")
    options.add_policy_options(parser)
    options.add_scan_options(parser)


def run(parsed: argparse.Namespace) -> int:
    from blast_radius.batch.executors import on_cluster, on_this_machine
    from blast_radius.batch.journal import open_journal
    from blast_radius.batch.planning import plan, targets_in, terms_of
    from blast_radius.batch.running import run_jobs
    from blast_radius.batch.summary import summarise
    from blast_radius.model.report import worst_status

    gc.enable()  # Unlike a scan, a batch runs for hours.
    output = None if parsed.output == Path("-") else parsed.output
    targets = targets_in(_read(parsed.list), str(parsed.list))
    jobs = plan(targets, terms_of(options.verdict_settings(parsed), parsed.timeout), output)
    place = on_cluster(parsed.scheduler, parsed.jobs) if parsed.scheduler else on_this_machine(parsed.jobs)
    with open_journal(output) as journal, place as (executor, width), console.progress_line() as show:
        pending = [job for job in jobs if not (result := journal.result_of(job)) or result.cause]
        if done := len(jobs) - len(pending):
            console.tell(f"Keeping {done} results in {output}. To scan those targets again, delete it.")
        if not width():
            console.tell("The cluster has no workers yet; waiting for one.")
        unwritten = deque(() if output else jobs)
        logged_at = time.monotonic()
        try:
            for finished in run_jobs(pending, executor, width, journal, parsed.rate):
                done += finished is not None
                while unwritten and journal.result_of(unwritten[0]):
                    console.write_stdout(journal.line_of(unwritten.popleft().key).decode())
                if show:
                    show(f"{done} of {len(jobs)} done")
                elif finished and time.monotonic() > logged_at + _LOG_EVERY_SECONDS:
                    logged_at = time.monotonic()
                    console.tell(f"{done} of {len(jobs)} done")
        finally:
            results = [result for job in jobs if (result := journal.result_of(job))]
            console.tell(summarise(results, len(jobs)))
        journal.put_in_order(jobs)
    return worst_status(result.status for result in results).value


def _read(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == Path("-") else path.read_bytes()
    except OSError as error:
        raise GateError(f"cannot read {path}: {error.strerror}") from None


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < 1e6:
            raise argparse.ArgumentTypeError("give a number above 0 and below a million")
        return value

    return number

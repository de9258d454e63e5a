"""The program that a scanning process runs: a job a line on standard input, a result a line on standard output."""

import gc
import json
import math
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from blast_radius.batch.job import Job, Terms
from blast_radius.model.errors import GateError
from blast_radius.model.report import worst_status
from blast_radius.reports.json import VERDICTS, render_json
from blast_radius.scan import find_servers
from blast_radius.sources.context import Unavailable
from blast_radius.version import VERSION

_GRACE_SECONDS = 5


def main(scratch: str) -> None:
    tempfile.tempdir = scratch
    gc.disable()
    try:
        for line in sys.stdin.buffer:
            job = msgspec.json.decode(line, type=Job)
            _die_after(math.ceil(job.terms.timeout) + _GRACE_SECONDS)
            sys.stdout.buffer.write(_result_of(job))
            sys.stdout.buffer.flush()
            _die_after(0)
            gc.collect()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _die_after(seconds: int) -> None:
    """The batch enforces the time limit, unless it was killed itself."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _result_of(job: Job) -> bytes:
    if job.terms.version != VERSION:
        return job.failure("crash", f"the worker has blast-radius-gate {VERSION}, and not {job.terms.version}")
    try:
        with tempfile.TemporaryDirectory() as spare:
            os.chdir(job.terms.folder if os.path.isdir(job.terms.folder) else tempfile.gettempdir())
            servers = find_servers(job.target, **options_of(job.terms, Path(spare)))
            reports = [replace(server.report(), label=server.folder) for server in servers]
            documents = [json.loads(render_json(report)) for report in reports]
    except GateError as error:
        return job.failure("unavailable" if isinstance(error, Unavailable) else "target", str(error))
    except Exception as error:
        return job.failure("crash", f"the gate itself failed: {type(error).__name__}: {error}")
    status = worst_status(report.exit_status for report in reports)
    if len(servers) == 1 and not servers[0].folder:
        return job.line(status, documents[0])
    overall = {
        "gate_pass": all(report.gate_pass for report in reports),
        "complete": all(report.complete for report in reports),
        "verdict": VERDICTS[worst_status(report.verdict for report in reports)],
    }
    return job.line(status, {**overall, "servers": documents})


def options_of(terms: Terms, spare: Path) -> dict[str, Any]:
    """A file that this machine lacks, or holds otherwise, is written under `spare`."""
    places: dict[str, Path] = {}
    for number, (name, content) in enumerate(terms.files.items()):
        places[name] = path = Path(name)
        if not path.is_file() or path.read_bytes() != content:
            places[name] = path = spare / str(number) / path.name
            path.parent.mkdir()
            path.write_bytes(content)
    return terms.options | {key: [places.get(each, each) for each in terms.options[key]] for key in ("policy", "rules")}


if __name__ == "__main__":
    main(sys.argv[1])

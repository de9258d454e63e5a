"""Writes a run's reports where the runner and later steps look for them."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from blast_radius.action import runner
from blast_radius.model.report import Report, Status, worst_status
from blast_radius.reports.formats import render
from blast_radius.reports.json import VERDICTS
from blast_radius.reports.markdown import render_markdown

_FILES = {"json": "report.json", "sarif": "report.sarif", "markdown": "report.md", "html": "report.html"}
_MAX_SUMMARY_BYTES = 1_000_000


def write_results(reports: Sequence[Report], errors: Sequence[str]) -> Status:
    """Gives the step's exit status."""
    failure = [Status.ERROR] if errors else []
    verdict = worst_status([*failure, *(report.verdict for report in reports)])
    status = worst_status([*failure, *(report.exit_status for report in reports)])
    outputs = {
        "verdict": VERDICTS.get(verdict, "error"),
        "gate-pass": str(verdict is Status.PASSED).lower(),
        "exit-code": str(status.value),
    }
    # A file that lacks a server would read as all clear for it, and an upload would close its alerts.
    if not errors:
        folder = Path(tempfile.mkdtemp(prefix="blast-radius-", dir=os.environ.get("RUNNER_TEMP")))
        for name, file in _FILES.items():
            (folder / file).write_bytes(render(name, reports).encode())
            outputs[f"{name}-report"] = str(folder / file)
    runner.set_outputs(outputs)
    runner.append("GITHUB_STEP_SUMMARY", render_markdown(reports, errors, most_bytes=_MAX_SUMMARY_BYTES))
    return status

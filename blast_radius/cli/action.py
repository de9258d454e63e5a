"""`mcp-blast-radius action`: one scan, and every output of the GitHub Action."""

import argparse
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from pathlib import Path

from msgspec import MsgspecError

from blast_radius.action import comment, runner
from blast_radius.action.base import find_baseline
from blast_radius.action.results import write_results
from blast_radius.cli import console
from blast_radius.cli.reporting import Scans
from blast_radius.model.report import Report
from blast_radius.reports.formats import render
from blast_radius.reports.github import render_annotations, workflow_command
from blast_radius.reports.markdown import render_markdown


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each input of action.yml is a variable, such as INPUT_TARGET. See docs/pull-requests.md."


def run(parsed: argparse.Namespace) -> int:
    targets = list(dict.fromkeys(runner.lines_input("target"))) or ["."]
    scans = Scans()
    reports: list[Report] = []
    pull_request = None
    with scans.attempt():
        event = runner.read_event()
        pull_request = event.pull_request if runner.flag_input("comment") else None
        runner.flag_input("sarif-upload")  # Another step acts on it, but a slip must not pass for "false".
        reports += _reports(scans, targets, event)
    console.write_stdout(render("text", reports) + render_annotations(reports, scans.errors))
    status = write_results(reports, scans.errors)
    if pull_request:
        _comment(pull_request.number, targets, reports, scans.errors)
    return status.value


def _reports(scans: Scans, targets: Sequence[str], event: runner.Event) -> Iterator[Report]:
    mode = runner.choice_input("mode", "enforce", "advisory", "blocking")
    manifest = runner.text_input("manifest")
    # A package has no history here, so it takes a folder for there to be a base.
    folder = next((Path(target) for target in targets if Path(target).is_dir()), None)
    given = runner.text_input("baseline")
    baseline = find_baseline(given, event, folder, runner.text_input("token")) if folder else None
    return scans.reports(
        targets,
        gate_mode="advisory" if mode == "advisory" else "enforce",
        manifest=Path(manifest) if manifest else None,
        policy=runner.lines_input("policy"),
        baseline=baseline,
        base_manifest=runner.flag_input("base-manifest") and baseline is not None,
        include_peripheral=runner.flag_input("include-peripheral"),
        rules=[Path(file) for file in runner.lines_input("rules")],
    )


def _comment(number: int, targets: Sequence[str], reports: Sequence[Report], errors: Sequence[str]) -> None:
    is_news = bool(errors) or any(report.changes or not report.gate_pass for report in reports)
    text = render_markdown(reports, errors, most_bytes=comment.MAX_BYTES)
    try:
        comment.Thread(number, runner.text_input("token")).keep("\n".join(targets), text, is_news=is_news)
    except (OSError, ValueError, MsgspecError, HTTPException) as error:
        # The verdict stands without it. A fork's token cannot write, whatever the workflow asks for.
        advice = "It needs `pull-requests: write`, which pull requests from forks never get"
        message = f"No comment was posted ({error}). {advice}. The job summary has the same text."
        console.write_stdout(workflow_command("warning", message, title="blast-radius-gate"))

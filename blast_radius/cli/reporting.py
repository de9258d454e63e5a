"""Scans targets and prints their reports, for the commands that give a verdict."""

import argparse
import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from blast_radius.cli import console
from blast_radius.model.report import Report, Status
from blast_radius.pipeline.servers import Server
from blast_radius.pipeline.settings import GateOptions
from blast_radius.reports.formats import PIECEMEAL, render
from blast_radius.reports.text.verdict import verdict_line
from blast_radius.scan import find_servers
from blast_radius.sources import name_of


class Scans:
    """One bad target must not cost the others their reports, so errors are told and kept here."""

    def __init__(self) -> None:
        self.statuses: list[Status] = []
        self.errors: list[str] = []

    def reports(self, targets: Sequence[str], **options: Unpack[GateOptions]) -> Iterator[Report]:
        for target in targets:
            servers: Sequence[Server] = ()
            with self.attempt(_label(target) if len(targets) > 1 else ""):
                servers = find_servers(target, **options)
            for server in servers:
                label = ""
                if server.folder or len(servers) > 1 or len(targets) > 1:
                    label = "/".join(filter(None, [_label(target), server.folder])).removeprefix("./")
                if self.statuses:
                    gc.collect()
                report = None
                with self.attempt(label):
                    report = replace(server.report(), label=label)
                if report:
                    self.statuses.append(report.exit_status)
                    yield report

    @contextmanager
    def attempt(self, label: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            console.report_error(error)
            self.statuses.append(Status.ERROR)
            self.errors.append(f"{label or 'The target'} was not scanned: {error}")
            if label:
                console.tell(f"{label} was not scanned.")


def write_reports(
    reports: Iterable[Report],
    parsed: argparse.Namespace,
    as_text: Callable[..., str] | None = None,
    errors: Sequence[str] = (),
) -> None:
    """To stdout or `--output`. Where the format allows, each report goes out as soon as it is made.

    `errors` may grow while the reports are being made.
    """
    to_file = parsed.output not in (None, Path("-"))
    colour = not to_file and console.wants_colour()
    pieces: list[str] = []
    for batch in ([report] for report in reports) if parsed.format in PIECEMEAL else [list(reports)]:
        if not batch:
            continue
        if as_text and parsed.format == "text":
            piece = as_text(*batch, verbose=parsed.verbose, colour=colour)
        else:
            piece = render(parsed.format, batch, errors, verbose=parsed.verbose, colour=colour)
        pieces.append(f"\n{piece}" if pieces and parsed.format == "text" else piece)
        if not to_file:
            console.write_stdout(pieces[-1])
        for report in batch:
            if to_file and report.exit_status:
                # Otherwise a CI log would show a failed step and no reason.
                console.tell(f"{verdict_line(report)} (see {parsed.output})")
    if to_file and pieces:
        console.write_file(parsed.output, "".join(pieces))


def _label(target: str) -> str:
    """Names a target in a report, which never holds this machine's absolute paths."""
    target = name_of(target)
    path = Path(target).expanduser() if target.startswith("~/") else Path(target)
    if not path.is_absolute():
        return path.as_posix() if ":" not in target else target
    return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else path.name

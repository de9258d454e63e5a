"""`mcp-blast-radius-gate`: scan, report and exit with the verdict."""

import argparse
import gc
from collections.abc import Sequence
from pathlib import Path

from blast_radius.cli import console, options

_EPILOG = """\
exit status:
  0  passed (in advisory mode: a report was produced)
  1  the code does something that a declaration or policy rules out
  2  usage error, missing target, invalid manifest, policy or rule file, or a fault of the gate
  3  no violation found, but the scan cannot vouch for the code

To write a manifest, or to see one tool's call paths: mcp-blast-radius --help"""


def main(arguments: Sequence[str] | None = None) -> int:
    parsed = _parser().parse_intermixed_args(arguments)
    return console.guarded(lambda: _run(parsed))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mcp-blast-radius-gate",
        description="Reads an MCP server's source, never running it, and says what it can touch\n"
        "and where that goes beyond what was declared.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "targets", metavar="TARGET", nargs="*", type=options.target, help="a server's folder (default: .)"
    )
    parser.add_argument(
        "--target-dir", metavar="DIR", type=options.target, action="append", default=[], help="same as TARGET"
    )
    parser.add_argument(
        "--gate-mode",
        choices=("enforce", "advisory", "blocking"),
        default="enforce",
        help="advisory reports but exits 0; blocking is another name for enforce (default: enforce)",
    )
    parser.add_argument(
        "--manifest",
        metavar="FILE",
        type=options.path,
        help="the author's manifest, if it is not in the target",
    )
    parser.add_argument(
        "--policy", metavar="FILE", type=options.path, help="your own bounds, which the target cannot loosen"
    )
    options.add_scan_options(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(default: text)")
    parser.add_argument("--output", metavar="FILE", type=options.path, help="write the report to this file")
    parser.add_argument("-v", "--verbose", action="store_true", help="leave nothing out of the text report")
    options.add_version(parser)
    return parser


def _run(parsed: argparse.Namespace) -> int:
    from blast_radius.model.report import Status

    targets: list[str] = list(dict.fromkeys([*parsed.targets, *parsed.target_dir])) or ["."]
    to_file = parsed.output not in (None, Path("-"))
    statuses: list[int] = []
    reports: list[str] = []
    for target in targets:
        if statuses:
            gc.collect()
        label = _label(Path(target)) if len(targets) > 1 else None
        try:
            status, report = _scan_and_render(parsed, target, label, to_file)
        except Exception as error:
            # One bad target must not cost the others their reports.
            statuses.append(console.report_error(error))
            if label:
                console.tell(f"{label} was not scanned.")
            continue
        statuses.append(status)
        reports.append(f"\n{report}" if reports and parsed.format == "text" else report)
        if not to_file:
            console.write_stdout(reports[-1])
    if to_file and reports:
        console.write_file(parsed.output, "".join(reports))
    worst_first = (Status.ERROR, Status.VIOLATION, Status.CANNOT_VOUCH, Status.PASSED)
    return next(status.value for status in worst_first if status in statuses)


def _scan_and_render(parsed: argparse.Namespace, target: str, label: str | None, to_file: bool) -> tuple[int, str]:
    from blast_radius.reports.json import render_json
    from blast_radius.reports.text import render_text
    from blast_radius.reports.text.verdict import verdict_line
    from blast_radius.scan import scan

    with console.progress_line() as progress:
        report = scan(
            target,
            gate_mode="advisory" if parsed.gate_mode == "advisory" else "enforce",
            manifest=parsed.manifest,
            policy=parsed.policy,
            **options.scan_settings(parsed),
            progress=progress,
        )
    if to_file and report.exit_status:
        # Otherwise a CI log would show a failed step and no reason.
        console.tell(f"{verdict_line(report, label)} (see {parsed.output})")
    if parsed.format == "json":
        return report.exit_status, render_json(report, label=label)
    colour = not to_file and console.wants_colour()
    return report.exit_status, render_text(report, verbose=parsed.verbose, colour=colour, label=label)


def _label(target: Path) -> str:
    """Names a target in a report, which never holds this machine's absolute paths."""
    if not target.is_absolute():
        return target.as_posix()
    return target.relative_to(Path.cwd()).as_posix() if target.is_relative_to(Path.cwd()) else target.name

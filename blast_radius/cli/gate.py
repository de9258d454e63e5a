"""`mcp-blast-radius-gate`: scan, report and exit with the verdict."""

import argparse
from collections.abc import Sequence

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
        "targets",
        metavar="TARGET",
        nargs="*",
        type=options.target,
        help="a folder (default: .), archive, pypi:NAME, npm:NAME, git URL or quoted launch line",
    )
    parser.add_argument(
        "--target-dir", metavar="DIR", type=options.target, action="append", default=[], help="same as TARGET"
    )
    parser.add_argument(
        "--manifest",
        metavar="FILE",
        type=options.path,
        help="the author's manifest, if it is not in the target",
    )
    parser.add_argument(
        "--baseline",
        metavar="REF",
        type=options.target,
        help="a git ref to compare with; where there is no manifest, what it could touch is the bound",
    )
    parser.add_argument(
        "--base-manifest", action="store_true", help="judge by the baseline's manifest alone, not by edits to it"
    )
    options.add_verdict_options(parser)
    options.add_scan_options(parser)
    options.add_version(parser)
    return parser


def _run(parsed: argparse.Namespace) -> int:
    from blast_radius.cli.reporting import Scans, write_reports
    from blast_radius.model.report import worst_status

    targets = list(dict.fromkeys([*parsed.targets, *parsed.target_dir])) or ["."]
    scans = Scans()
    with console.progress_line() as progress:
        reports = scans.reports(
            targets,
            manifest=parsed.manifest,
            baseline=parsed.baseline,
            base_manifest=parsed.base_manifest,
            **options.verdict_settings(parsed),
            progress=progress,
        )
        write_reports(reports, parsed, errors=scans.errors)
    return worst_status(scans.statuses).value

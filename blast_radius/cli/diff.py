"""`mcp-blast-radius diff`"""

import argparse

from blast_radius.cli import console, options

_EPILOG = """\
The status is 1 if NEW can touch something that OLD cannot, 3 if the scan cannot vouch for NEW, and otherwise 0."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    parser.add_argument("old", metavar="OLD", type=options.target, help="a folder, archive or package")
    parser.add_argument("new", metavar="NEW", type=options.target, help="another")
    options.add_verdict_options(parser)
    options.add_scan_options(parser)


def run(parsed: argparse.Namespace) -> int:
    from blast_radius.cli.reporting import write_reports
    from blast_radius.reports.text import render_diff
    from blast_radius.scan import compare

    with console.progress_line() as progress:
        report = compare(parsed.old, parsed.new, **options.verdict_settings(parsed), progress=progress)
    write_reports([report], parsed, as_text=render_diff)
    return report.exit_status.value

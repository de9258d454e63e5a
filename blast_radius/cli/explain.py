"""`mcp-blast-radius explain`"""

import argparse

from blast_radius.cli import console, options
from blast_radius.model.tool_lookup import tools_named
from blast_radius.pipeline.settings import Settings
from blast_radius.reports.text.explain import render_explanation
from blast_radius.scan import open_version


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", type=options.target, help="a server's folder or package")
    parser.add_argument("tool", metavar="TOOL", help="a tool, resource, prompt or route, as a client names it")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every call path")
    options.add_scan_options(parser)


def run(parsed: argparse.Namespace) -> int:
    with console.progress_line() as progress:
        version = open_version(parsed.target, Settings(**options.scan_settings(parsed), progress=progress))
        inventory = version.inventory()
    tools = tools_named(parsed.tool, inventory.tools)
    explanation = render_explanation(
        version.quoted_root, tools, inventory.blind_spots, verbose=parsed.verbose, colour=console.wants_colour()
    )
    console.write_stdout(explanation)
    return 0

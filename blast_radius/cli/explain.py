"""`mcp-blast-radius explain`"""

import argparse
import difflib
import re
from collections.abc import Sequence

from blast_radius.cli import console, options
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import Tool
from blast_radius.reports.text.explain import render_explanation
from blast_radius.scan import take_inventory
from blast_radius.sources import open_target

_MAX_NAMES = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", type=options.target, help="a server's folder or package")
    parser.add_argument("tool", metavar="TOOL", help="a tool, resource, prompt or route, as a client names it")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every call path")
    options.add_scan_options(parser)


def run(parsed: argparse.Namespace) -> int:
    with console.progress_line() as progress:
        opened = open_target(parsed.target, cache=parsed.cache, progress=progress)
        inventory = take_inventory(opened, **options.scan_settings(parsed), progress=progress)
    tools = _tools_named(parsed.tool, inventory.tools)
    if not tools:
        raise GateError(f"no tool named {parsed.tool} was found. {_suggestion(parsed.tool, inventory.tools)}")
    explanation = render_explanation(
        opened.root, tools, inventory.blind_spots, verbose=parsed.verbose, colour=console.wants_colour()
    )
    console.write_stdout(explanation)
    return 0


def _tools_named(name: str, tools: Sequence[Tool]) -> list[Tool]:
    """Those with exactly this name, or else those whose partly known name it fits."""
    return [tool for tool in tools if name in (tool.name, f"{tool.kind}:{tool.name}")] or [
        tool
        for tool in tools
        if tool.name.strip("*") and re.fullmatch(".+".join(map(re.escape, tool.name.split("*"))), name)
    ]


def _suggestion(name: str, tools: Sequence[Tool]) -> str:
    names = sorted({tool.name for tool in tools})
    if not names:
        return "The scan found no tools in this target."
    containing = [known for known in names if name.lower() in known.lower()]
    if close := containing[:5] or difflib.get_close_matches(name.lower(), names):
        return f"Did you mean {' or '.join(close)}?"
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return f"There are: {', '.join(names[:_MAX_NAMES])}{more}."

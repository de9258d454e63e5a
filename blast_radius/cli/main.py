"""`mcp-blast-radius`: the commands beside the gate."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from blast_radius.cli import console, options

COMMANDS = {
    "init": "write the tightest blast-radius.toml that the code passes",
    "explain": "show what one tool reaches, with call paths and source lines",
}


def main(arguments: Sequence[str] | None = None) -> int:
    parsed = _parser().parse_args(arguments)
    return console.guarded(lambda: import_module(f"blast_radius.cli.{parsed.command}").run(parsed))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mcp-blast-radius",
        description="Declare and examine what an MCP server can touch.",
        epilog="To scan a server and get a verdict: mcp-blast-radius-gate --help",
        allow_abbrev=False,
    )
    options.add_version(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    init, explain = (
        commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in COMMANDS.items()
    )

    target = init.add_mutually_exclusive_group()
    target.add_argument(
        "target",
        metavar="TARGET",
        nargs="?",
        type=options.path,
        default=Path(),
        help="a server's folder (default: .)",
    )
    target.add_argument("--target-dir", metavar="DIR", type=options.path, help="same as TARGET")
    init.add_argument("--force", action="store_true", help="replace an existing blast-radius.toml")
    init.add_argument("--stdout", action="store_true", help="print the manifest and write nothing")
    options.add_scan_options(init)

    explain.add_argument("target", metavar="TARGET", type=options.path, help="a server's folder")
    explain.add_argument("tool", metavar="TOOL", help="a tool, resource, prompt or route, as a client names it")
    explain.add_argument("-v", "--verbose", action="store_true", help="show every call path")
    options.add_scan_options(explain)
    return parser

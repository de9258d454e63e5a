"""`mcp-blast-radius serve`"""

import argparse
import gc


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It speaks MCP on standard input and output. The tools are aos_compliance_validate, explain and diff."
    )


def run(parsed: argparse.Namespace) -> int:
    from blast_radius.mcp_server.server import server

    gc.enable()  # Unlike the other commands, this one lives long, and scans in other processes.
    server.run("stdio")
    return 0

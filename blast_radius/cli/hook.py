"""`mcp-blast-radius hook`: a PreToolUse hook. Only status 2 stops a call, so every fault must end in it."""

import sys

from blast_radius.workspace.hook import Stop, check_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

STOP = 2


def configure(parser: "argparse.ArgumentParser") -> None:
    parser.epilog = "It reads the call from standard input, and exits 0 or, to stop the call, 2."
    parser.add_argument(
        "workspace",
        metavar="WORKSPACE",
        nargs="?",
        default="",
        help="the folder with the log (default: the nearest one, from CLAUDE_PROJECT_DIR or the call's cwd upwards)",
    )


def run(parsed: "argparse.Namespace") -> int:
    return answer(parsed.workspace)


def answer(workspace: str = "") -> int:
    try:
        check_call(sys.stdin.buffer.read(), workspace)
    except Stop as stop:
        from blast_radius.reports.inert import inert

        sys.stderr.write(f"mcp-blast-radius: {inert(str(stop))}\n")
        return STOP
    return 0

"""`mcp-blast-radius`: the commands beside the gate. Each is a module with `configure(parser)` and `run(parsed)`."""

# The hook runs before every tool call, so nothing that it can do without is imported here.
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse
    from collections.abc import Sequence

COMMANDS = {
    "init": "write the tightest blast-radius.toml that the code passes",
    "explain": "show what one tool reaches, with call paths and source lines",
    "diff": "show what one version of a server can touch that another cannot",
    "sandbox": "write the least-privilege settings for a sandbox",
    "batch": "scan a list of targets, one JSON line each",
    "audit": "report on every server, skill and agent of a workspace",
    "health": "give an agent's folder its AOS health score",
    "approve": "show how a server has widened since it was approved, and decide on it",
    "hook": "stop a tool call that is not approved, as a PreToolUse hook of Claude Code",
    "serve": "run as an MCP server, so that an agent can check a server before adding it",
    "action": "do the work of the GitHub Action, whose inputs it reads from the environment",
}


def main(arguments: "Sequence[str] | None" = None) -> int:
    given = list(sys.argv[1:] if arguments is None else arguments)
    if given[:1] == ["hook"]:
        return _hook(given[1:])
    from blast_radius.cli import console

    if not given and sys.stdin and not sys.stdin.isatty():
        given = ["serve"]  # That is how an MCP client starts it.
    if not given or given[0] not in COMMANDS:
        given = [_overview().parse_args(given).command]
    return console.guarded(lambda: _run(*given))


def _hook(arguments: list[str]) -> int:
    """Any status but 2 would let the call through."""
    try:
        from blast_radius.cli import hook

        is_plain = len(arguments) <= 1 and not any(argument.startswith("-") for argument in arguments)
        return hook.answer(*arguments) if is_plain else _run("hook", *arguments)
    except SystemExit:
        raise  # From argparse, which gives 2 for a usage error.
    except BaseException as error:
        try:
            os.write(2, f"mcp-blast-radius: the hook itself failed, so the call is stopped: {error!a}\n".encode())
            sys.stderr.flush()
        except (OSError, AttributeError):
            os._exit(2)  # Failing to flush at exit would change the status.
        return 2


def _overview() -> "argparse.ArgumentParser":
    import argparse

    from blast_radius.cli import options

    parser = argparse.ArgumentParser(
        prog="mcp-blast-radius",
        description="Declare and examine what an MCP server can touch.",
        epilog="To scan a server and get a verdict: mcp-blast-radius-gate --help",
        allow_abbrev=False,
    )
    options.add_version(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _run(name: str, *arguments: str) -> int:
    import argparse
    from importlib import import_module

    command = import_module(f"blast_radius.cli.{name}")
    parser = argparse.ArgumentParser(prog=f"mcp-blast-radius {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    # One with its own `main` has its own statuses, for usage errors too.
    status: int = (
        command.main(parser, arguments) if hasattr(command, "main") else command.run(parser.parse_args(arguments))
    )
    return status

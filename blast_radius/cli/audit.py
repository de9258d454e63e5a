"""`mcp-blast-radius audit`: every server, skill and agent of a workspace. It has exit statuses of its own."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from blast_radius.cli import console, options
from blast_radius.model.errors import GateError

if TYPE_CHECKING:
    from blast_radius.workspace.approvals.log import Log
    from blast_radius.workspace.approvals.state import State
    from blast_radius.workspace.records import Audit
    from blast_radius.workspace.rubrics.rubric import Rubric

_FORMATS = ("text", "json", "markdown", "html", "claude-settings")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 OK, 1 ERROR, 3 PARTIAL, 4 another audit is running, 5 a violation in enforce mode."
    parser.add_argument(
        "workspace", metavar="WORKSPACE", type=options.path, nargs="?", default=".", help="(default: .)"
    )
    parser.add_argument("--user", action="store_true", help="add your own servers, skills and agents")
    parser.add_argument("--probe", action="store_true", help="RUN each script of your own skills with --help")
    parser.add_argument(
        "--policy",
        metavar="POLICY",
        type=options.target,
        action="append",
        help="bounds for every server, lists for agents and the audit's settings: a file or a name (repeatable)",
    )
    parser.add_argument(
        "--gate-mode",
        choices=("enforce", "advisory", "blocking"),
        default="advisory",
        help="enforce exits 5 for a violation (default: advisory)",
    )
    parser.add_argument("--record", action="store_true", help="add the result to the workspace's log of approvals")
    parser.add_argument(
        "--framework",
        metavar="NAME",
        type=options.target,
        nargs="?",
        const="all",
        action="append",
        default=[],
        help="rate each agent by 12-factor-agents, owasp-mcp-top-10 or a file (repeatable; alone, by both)",
    )
    parser.add_argument("--format", choices=_FORMATS, default="text", help="(default: text)")
    parser.add_argument(
        "--agent", metavar="NAME", default="main", help="whose lists claude-settings has (default: main)"
    )
    parser.add_argument("--output", metavar="FILE", type=options.path, help="write the report to this file")
    _add_status_file(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="leave nothing out of a text or Markdown report")
    options.add_scan_options(parser)


def _add_status_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--status-file", metavar="FILE", type=options.path, help="write the outcome here, on errors too"
    )


def main(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> int:
    """Even a usage error reaches the status file, since nobody watches a scheduled run."""
    from blast_radius.workspace.records import AuditStatus
    from blast_radius.workspace.scheduling import Locked, status_text, write_atomically

    def refuse(message: str) -> NoReturn:
        parser.print_usage(sys.stderr)
        raise GateError(message)

    parser.error = refuse  # type: ignore[method-assign]
    try:
        with _interrupted_by_termination():
            return _run(parser.parse_args(arguments))
    except SystemExit:
        raise  # For `--help`.
    except BaseException as caught:
        error = GateError("the audit was interrupted") if isinstance(caught, KeyboardInterrupt) else caught
        console.report_error(error)
        status = AuditStatus.LOCKED if isinstance(error, Locked) else AuditStatus.ERROR
        cause = str(error) if isinstance(error, GateError) else f"the gate itself failed: {type(error).__name__}"
        try:
            if file := _status_file_in(arguments):
                write_atomically(file, status_text(status, error=cause))
        except GateError as failure:
            if str(failure) != cause:
                console.report_error(failure)
        return status


def _status_file_in(arguments: Sequence[str]) -> Path | None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    _add_status_file(parser)
    with suppress(argparse.ArgumentError):
        file: Path | None = parser.parse_known_args(arguments)[0].status_file
        return file
    return None


@contextmanager
def _interrupted_by_termination() -> Iterator[None]:
    """That is how a scheduler ends a run that takes too long."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _run(parsed: argparse.Namespace) -> int:
    from blast_radius.workspace.approvals.log import Log
    from blast_radius.workspace.auditing import audit_workspace
    from blast_radius.workspace.rubrics.scorecard import load_frameworks
    from blast_radius.workspace.scheduling import only_audit_of, status_text, write_atomically
    from blast_radius.workspace.walking import folder_at

    if parsed.output and parsed.status_file and parsed.output.resolve() == parsed.status_file.resolve():
        raise GateError("--output and --status-file name the same file")
    root, frameworks = folder_at(parsed.workspace), load_frameworks(parsed.framework)
    with only_audit_of(root):
        log = Log(root)
        if parsed.record and not parsed.policy:
            parsed.policy = _earlier_policies(log, root)
        with console.progress_line() as progress:
            settings = options.verdict_settings(parsed)
            audit = audit_workspace(root, user=parsed.user, probe=parsed.probe, progress=progress, **settings)
        text = _render(audit, _state_after(audit, log, parsed), frameworks, parsed)
        if parsed.output:
            write_atomically(parsed.output, text)
        else:
            console.write_stdout(text)
        if parsed.status_file:
            write_atomically(parsed.status_file, status_text(audit.status, audit, parsed.output))
    return audit.status


def _earlier_policies(log: "Log", root: Path) -> list[str]:
    """Forgetting `--policy` once must not lift the hook's denials."""
    from blast_radius.workspace.approvals.recording import recorded_policies
    from blast_radius.workspace.approvals.state import State

    if policies := recorded_policies(State().apply(log.events()), root):
        console.tell(f"Using the policy of the last recorded audit: {', '.join(policies)}")
    return policies


def _state_after(audit: "Audit", log: "Log", parsed: argparse.Namespace) -> "State | None":
    """An audit that is not recorded is still shown against the log."""
    from blast_radius.workspace.approvals.recording import events_of
    from blast_radius.workspace.approvals.state import State

    if parsed.record:
        return log.append(lambda state: events_of(audit, state, parsed.policy))
    if not log.exists():
        return None
    state = State().apply(log.events())
    return state.apply(event for event in events_of(audit, state) if event.server)


def _render(audit: "Audit", state: "State | None", frameworks: "Sequence[Rubric]", parsed: argparse.Namespace) -> str:
    from blast_radius.workspace.rubrics.scorecard import scorecard_of
    from blast_radius.workspace.views.client_settings import claude_settings
    from blast_radius.workspace.views.formats import render_audit

    if parsed.format == "claude-settings":
        for gap in audit.gaps:
            console.tell(f"not checked: {gap.subject}: {gap.reason}")
        return claude_settings(audit, state, parsed.agent)
    return render_audit(
        audit,
        parsed.format,
        state=state,
        is_recorded=parsed.record,
        scorecards=[scorecard_of(rubric, audit, state) for rubric in frameworks],
        colour=not parsed.output and console.wants_colour(),
        verbose=parsed.verbose,
    )

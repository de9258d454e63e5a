"""GitHub Actions workflow commands, which a runner turns into annotations on the lines of a pull request."""

from collections.abc import Iterator, Sequence

from blast_radius.model.places import Located, place
from blast_radius.model.report import Report, Severity
from blast_radius.reports.inert import INLINE_COMMAND, inert, without_runner_commands
from blast_radius.reports.notices import Notice, in_repository, list_notices
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.text.verdict import verdict_line

_COMMANDS: dict[Severity, str] = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_MESSAGE_ESCAPES = str.maketrans(_IN_MESSAGE)
_PROPERTY_ESCAPES = str.maketrans({**_IN_MESSAGE, ":": "%3A", ",": "%2C"})
_MAX_MESSAGE = 4000


def render_github(reports: Sequence[Report], errors: Sequence[str] = ()) -> str:
    verdicts = (without_runner_commands(inert(mask_text(verdict_line(report)))) for report in reports)
    return render_annotations(reports, errors) + "".join(f"{line}\n" for line in verdicts)


def render_annotations(reports: Sequence[Report], errors: Sequence[str] = ()) -> str:
    failures = (workflow_command("error", mask_text(error), title="blast-radius-gate") for error in errors)
    lines = (line for report in reports for notice in list_notices(report) for line in _commands(report, notice))
    return "".join([*failures, *lines])


def workflow_command(name: str, message: str, **properties: object) -> str:
    settings = ",".join(f"{key}={inert(str(value)).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items())
    text = "\n".join(map(inert, message[:_MAX_MESSAGE].split("\n"))).translate(_MESSAGE_ESCAPES)
    return INLINE_COMMAND.sub(r"\\x23", f"::{name} {settings}::{text}\n")


def _commands(report: Report, notice: Notice) -> Iterator[str]:
    message = notice.message + (f"\nTo allow: {notice.fix}" if notice.fix else "")

    def annotation(at: Located, text: str) -> str:
        where: dict[str, object] = {"file": in_repository(report, at.source_file), "line": at.line}
        where |= {"col": at.column} if at.column else {}
        return workflow_command(
            _COMMANDS[notice.severity], text, **(where if at.source_file else {}), title=notice.rule
        )

    # A pull request shows only the lines around those that it changed.
    if notice.introduced_at:
        yield annotation(notice.introduced_at, f"Leads to {place(notice)}. {message}")
    yield annotation(notice, message)

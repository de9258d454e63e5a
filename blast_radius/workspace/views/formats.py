"""Puts a report together in the format asked for."""

from collections.abc import Sequence

from blast_radius.reports.json import as_json
from blast_radius.reports.text.wording import count
from blast_radius.workspace.approvals.state import State
from blast_radius.workspace.records import Audit
from blast_radius.workspace.rubrics.scorecard import Scorecard
from blast_radius.workspace.views.approvals import approvals, approvals_document, escalations, weeks
from blast_radius.workspace.views.contents import appendix, headline, registry_sections, urgent_sections
from blast_radius.workspace.views.document import audit_document
from blast_radius.workspace.views.markdown import as_markdown
from blast_radius.workspace.views.scorecards import scorecard_document, scorecard_sections
from blast_radius.workspace.views.section import Headline
from blast_radius.workspace.views.text import as_text


def render_audit(
    audit: Audit,
    form: str,
    *,
    state: State | None = None,
    is_recorded: bool = False,
    scorecards: Sequence[Scorecard] = (),
    colour: bool = False,
    verbose: bool = False,
) -> str:
    """`state` is the log's, with this audit applied to it."""
    if form == "json":
        log = state and {"recorded": is_recorded, **approvals_document(state)}
        return as_json(
            audit_document(audit) | {"approvals": log, "scorecards": list(map(scorecard_document, scorecards))}
        )
    top, urgent, rest = headline(audit), urgent_sections(audit), registry_sections(audit)
    if state:
        top = _with_approvals(top, state, is_recorded)
        urgent = [escalations(state), approvals(state), *urgent]
        rest.append(weeks(state))
    rest += [*(section for card in scorecards for section in scorecard_sections(card)), *appendix(audit)]
    if form == "html":
        from blast_radius.workspace.views.dashboard import as_dashboard

        return as_dashboard(audit, state, top, urgent, rest)
    if form == "markdown":
        return as_markdown(top, [*urgent, *rest], verbose=verbose)
    return as_text(top, [*urgent, *rest], colour=colour, verbose=verbose)


def _with_approvals(top: Headline, state: State, is_recorded: bool) -> Headline:
    threads = state.threads.values()
    counts = {
        "escalated": sum(t.is_escalated for t in threads),
        "awaiting approval": sum(t.is_pending for t in threads),
    }
    parts = [f"{count(number, 'server')} {what}" for what, number in counts.items() if number]
    lines = [] if is_recorded else ["This audit was not recorded, so the hook goes by the last one that was."]
    return Headline(top.status, [*parts, *top.reasons], [*top.lines, *lines])

"""Puts a report together in the format asked for."""

from blast_radius.reports.json import as_json
from blast_radius.workspace.records import Audit
from blast_radius.workspace.views.contents import appendix, headline, registry_sections, urgent_sections
from blast_radius.workspace.views.document import audit_document
from blast_radius.workspace.views.markdown import as_markdown
from blast_radius.workspace.views.text import as_text


def render_audit(audit: Audit, form: str, *, colour: bool = False, verbose: bool = False) -> str:
    if form == "json":
        return as_json(audit_document(audit))
    top, urgent, rest = headline(audit), urgent_sections(audit), [*registry_sections(audit), *appendix(audit)]
    if form == "html":
        from blast_radius.workspace.views.dashboard import as_dashboard

        return as_dashboard(audit, top, urgent, rest)
    if form == "markdown":
        return as_markdown(top, [*urgent, *rest], verbose=verbose)
    return as_text(top, [*urgent, *rest], colour=colour, verbose=verbose)

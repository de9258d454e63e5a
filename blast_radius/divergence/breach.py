"""A divergence on one route, before exceptions apply and routes are merged."""

from msgspec import Struct

from blast_radius.model.declaration import Declaration
from blast_radius.model.inventory import Finding, Tool
from blast_radius.model.notation import toml_list, tool_entry
from blast_radius.model.report import Severity
from blast_radius.model.uses import Use

TOOL_NAMES = "\0tools\0"
"""Stands in a message for the tools, which are known only once routes are merged."""


class Breach(Struct, frozen=True):
    rule: str
    severity: Severity
    message: str
    source_file: str
    line: int
    subject: tuple[str, str]
    """What it is about. One place gives one divergence for each subject."""
    tools: tuple[str, ...] = ()
    tool_entry: str | None = None
    fix: str = ""
    declaration: Declaration | None = None
    annotation: str = ""
    remark: str = ""
    """Why it was denied or excepted."""
    column: int = 0
    use: Use | None = None


def breach_by_use(
    use: Use,
    rule: str,
    message: str,
    *,
    severity: Severity = "error",
    fix: str = "",
    declaration: Declaration | None = None,
    annotation: str = "",
    remark: str = "",
) -> Breach:
    site = use.site
    tools = (use.tool.name,) if use.tool else site.tools if isinstance(site, Finding) else ()
    subject = (use.key, use.entry)
    return Breach(
        rule,
        severity,
        message,
        site.source_file,
        site.line,
        subject,
        tools,
        use.tool_entry,
        fix,
        declaration,
        annotation,
        remark,
        site.column,
        use,
    )


def breach_by_tool(
    tool: Tool,
    rule: str,
    severity: Severity,
    message: str,
    fix: str = "",
    declaration: Declaration | None = None,
) -> Breach:
    entry = tool_entry(tool)
    return Breach(
        rule,
        severity,
        message,
        tool.source_file,
        tool.line,
        (rule, entry),
        (tool.name,),
        entry,
        fix,
        declaration,
        column=tool.column,
    )


def fix_line(key: str, entry: str, where: str) -> str:
    return f"{key} = {toml_list([entry])}  # add {where}"

"""What a report on an audit says, most urgent first."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from blast_radius.divergence.wording import listing
from blast_radius.model.report import Severity
from blast_radius.model.workspace_terms import Ability
from blast_radius.reports.text.page import Style
from blast_radius.reports.text.wording import count
from blast_radius.workspace.abilities import PHRASES, briefly, reach_of
from blast_radius.workspace.records import Agent, Audit, AuditStatus, Means, Server, ServerState
from blast_radius.workspace.registry import routes
from blast_radius.workspace.views.section import Cell, Headline, Row, Section, row

_MOST_NAMES = 12
_SEVERITY_TONES: dict[Severity, Style] = {"error": "red", "warning": "yellow", "note": "dim"}
_STATE_TONES: dict[ServerState, Style] = {
    "scanned": "green",
    "partial": "yellow",
    "not-analysable": "yellow",
    "error": "red",
    "disabled": "dim",
}


def headline(audit: Audit) -> Headline:
    severities = Counter(finding.severity for finding in audit.findings)
    parts = [count(severities["error"], "violation")] * bool(severities["error"])
    parts += [f"{count(len(audit.gaps), 'thing')} not checked"] * bool(audit.gaps)
    parts += [count(severities["warning"], "warning")] * bool(severities["warning"])
    found = [(audit.servers, "server"), (audit.skills, "skill"), (audit.agents, "agent")]
    lines = [f"Found {', '.join(count(len(items), noun) for items, noun in found)}."]
    if audit.probes:
        lines[0] += f" Probed {count(len(audit.probes.probed), 'script')}."
    if not any(items for items, _ in found):
        lines.append("Is this the right folder? `--user` adds your own configuration.")
    if audit.violations and audit.gate_mode != "enforce":
        lines.append(f"With `--gate-mode enforce` a violation gives status {AuditStatus.VIOLATION.value}.")
    tone: Style = "red" if audit.violations else "yellow" if audit.gaps else "green"
    return Headline(Cell(audit.status.name, tone), parts, lines)


def urgent_sections(audit: Audit) -> list[Section]:
    gaps = [row(Cell(gap.subject, "yellow"), gap.reason) for gap in audit.gaps]
    findings = [
        row(
            Cell(f"{finding.severity}[{finding.check}]", _SEVERITY_TONES[finding.severity]),
            Cell(listing(finding.subject.split(", ")), "bold"),
            finding.message,
            Cell(finding.where, "dim"),
            Cell(finding.fix, "dim"),
        )
        for finding in audit.findings
    ]
    return [
        Section("Not checked", ("what", "why"), gaps, "so the report may leave something out"),
        Section("Findings", ("check", "subject", "finding", "where", "fix"), findings, limit=12, is_prose=True),
    ]


def registry_sections(audit: Audit) -> list[Section]:
    agents = [_agent_row(agent, number) for number, agent in enumerate(audit.agents)]
    servers = [_server_row(server, number) for number, server in enumerate(audit.servers)]
    skills = [
        row(skill.name, _can(skill.means.abilities), details=[skill.source_file, *_reach_lines([skill.means])])
        for skill in audit.skills
        if skill.inventory or skill.means.abilities
    ]
    others = [skill.name for skill in audit.skills if not (skill.inventory or skill.means.abilities)]
    if others:
        skills.append(row(Cell("(no code)", "dim"), Cell(listing(others), "dim"), details=[", ".join(others)]))
    return [
        Section("Who can", ("ability", "agents"), list(_route_rows(audit)), "each with one means of doing it"),
        Section("Agents", ("agent", "model", "tier", "tools", "skills", "can"), agents),
        Section("Servers", ("server", "launches", "state", "tools", "can"), servers, limit=40),
        Section("Skills", ("skill", "its code can"), skills),
    ]


def appendix(audit: Audit) -> list[Section]:
    functions = [
        row(str(calls), owner, name, Cell(file, "dim")) for owner, file, name, calls in audit.hotspots.functions
    ]
    clusters = [row(f"{share:.0%}", str(size), owner, file) for owner, file, size, share in audit.hotspots.clusters]
    return [
        Section("Appendix: most called functions", ("callers", "in", "function", "file"), functions, limit=3),
        Section(
            "Appendix: least cohesive files",
            ("cohesion", "functions", "in", "file"),
            clusters,
            "the share of a file's calls that stay in it",
            limit=3,
        ),
    ]


def tone_of(abilities: Iterable[Ability]) -> Style:
    found = set(abilities)
    if found & {"any-code", "shell"}:
        return "red"
    return "yellow" if found & {"secrets", "any-host", "write-anywhere", "unknown"} else "plain"


def _can(abilities: Iterable[Ability]) -> Cell:
    brief = briefly(abilities)
    return Cell(", ".join(brief), tone_of(brief)) if brief else Cell("-", "dim")


def _reach_lines(means: Iterable[Means], lead: str = "") -> list[str]:
    return [f"{lead}{key}: {', '.join(entries)}" for key, entries in reach_of(means).items()]


def _agent_row(agent: Agent, number: int) -> Row:
    own = {ability for means in agent.means for ability in means.abilities}
    handed = [means for means, via in agent.all_means if via]
    can = _can(own)
    if further := {ability for means in handed for ability in means.abilities} - own:
        helpers = [name for name, its in agent.through.items() if any(further & set(each.abilities) for each in its)]
        can = Cell(f"{can.text}; through {listing(helpers)}: {_can(further).text}", tone_of(own | further))
    lists = {
        "defined in": [agent.definition.source_file] * bool(agent.definition.source_file),
        "tools": agent.tools,
        "skills": agent.skills,
        "hands work to": agent.hands_to,
    }
    return row(
        Cell(agent.name, "bold"),
        agent.definition.model or Cell("-", "dim"),
        agent.tier.replace("-", " ") or Cell("-", "dim"),
        str(len(agent.tools)),
        str(len(agent.skills)),
        can,
        details=[
            *(f"{label}: {', '.join(names)}" for label, names in lists.items() if names),
            *_reach_lines(agent.means),
            *_reach_lines(handed, "through others, "),
        ],
        anchor=f"agent-{number}",
    )


def _server_row(server: Server, number: int) -> Row:
    label = server.label + (f" ({server.version[:12]})" if server.version and not server.pinned else "")
    lists: dict[str, Collection[str]] = {
        "configured in": dict.fromkeys(entry.source_file for entry in server.entries),
        "variables": server.entries[0].env,
        "headers": server.entries[0].headers,
    }
    tools = [f"{tool.name}: {_can(tool.abilities).text}" for tool in server.tools if server.report]
    return row(
        Cell(server.id, "bold"),
        label or Cell("-", "dim"),
        Cell(server.state.replace("-", " "), _STATE_TONES[server.state]),
        str(sum(tool.kind == "tool" for tool in server.report.inventory.tools)) if server.report else Cell("-", "dim"),
        _can(server.whole.abilities),
        details=[
            *filter(None, [server.reason]),
            *(f"{name}: {', '.join(names)}" for name, names in lists.items() if names),
            *_reach_lines([server.whole]),
            *tools,
        ],
        anchor=f"server-{number}",
    )


def _route_rows(audit: Audit) -> Iterator[Row]:
    for ability, ways in routes(audit.agents).items():
        by_means: dict[str, list[str]] = {}
        for name, means, via in ways:
            by_means.setdefault(f"through {via}" if via else means.name, []).append(name)
        whole = [f"{', '.join(names)} ({means})" for means, names in by_means.items()]
        text, details = "; ".join(whole), []
        if len(ways) > _MOST_NAMES:
            text, details = f"{count(len(ways), 'agent')}: {listing([name for name, _, _ in ways])}", whole
        if audit.agents and (ways or ability != "unknown"):
            can = Cell(PHRASES[ability], tone_of([ability]) if ways else "dim")
            yield row(can, text or Cell("nobody", "dim"), details=details, anchor=f"can-{ability}")

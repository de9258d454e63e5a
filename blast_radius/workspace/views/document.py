"""An audit as JSON. docs/audit.md lists the fields."""

from collections import defaultdict

from msgspec import to_builtins

from blast_radius.reports.json import VERDICTS
from blast_radius.workspace.abilities import implied, in_order, reach_of
from blast_radius.workspace.records import Agent, Audit, Means, Server, Skill
from blast_radius.workspace.registry import routes

SCHEMA_VERSION = 1

Document = dict[str, object]


def audit_document(audit: Audit) -> Document:
    hotspots = audit.hotspots
    return {
        "schema_version": SCHEMA_VERSION,
        "status": audit.status.name,
        "exit_code": audit.status.value,
        "gate_mode": audit.gate_mode,
        "violations": audit.violations,
        "not_checked": to_builtins(audit.gaps),
        "findings": to_builtins(audit.findings),
        "servers": list(map(_server, audit.servers)),
        "skills": list(map(_skill, audit.skills)),
        "agents": list(map(_agent, audit.agents)),
        "routing": {
            ability: [{"agent": name, "means": means.name, "through": via or None} for name, means, via in ways]
            for ability, ways in routes(audit.agents).items()
        },
        "routing_by_target": _by_target(audit),
        "probes": to_builtins(audit.probes),
        "hotspots": {
            "functions": [dict(zip(("in", "file", "function", "callers"), r, strict=True)) for r in hotspots.functions],
            "clusters": [dict(zip(("in", "file", "functions", "cohesion"), r, strict=True)) for r in hotspots.clusters],
        },
    }


def _radius(*means: Means) -> Document:
    return {"abilities": in_order(each for one in means for each in one.abilities), "reach": reach_of(means)}


def _server(server: Server) -> Document:
    report = server.report
    return {
        "id": server.id,
        "name": server.name,
        "configured_in": [
            {"client": entry.client, "scope": entry.scope, "source_file": entry.source_file} for entry in server.entries
        ],
        "kind": server.kind or None,
        "launches": server.label or None,
        "version": server.version or None,
        "pinned": server.pinned,
        "state": server.state,
        "reason": server.reason or None,
        "verdict": report and VERDICTS[report.verdict],
        "variables": sorted(server.entries[0].env),
        "headers": sorted(server.entries[0].headers),
        **_radius(server.whole),
        "tools": [{"name": tool.name, **_radius(tool)} for tool in server.tools],
        "blind_spots": to_builtins(report.inventory.blind_spots) if report else [],
    }


def _skill(skill: Skill) -> Document:
    fields = ("name", "source_file", "description", "allowed_tools", "scripts")
    return {**{field: getattr(skill, field) for field in fields}, **_radius(skill.means)}


def _agent(agent: Agent) -> Document:
    definition = agent.definition
    return {
        "name": agent.name,
        "kind": definition.kind,
        "source_file": definition.source_file or None,
        "model": definition.model or None,
        "cost_tier": agent.tier or None,
        "tools": agent.tools,
        "skills": agent.skills,
        "hands_to": agent.hands_to,
        **_radius(*agent.means),
        "through": {
            name: {"means": [each.name for each in theirs], **_radius(*theirs)}
            for name, theirs in agent.through.items()
        },
        "all_abilities": implied(ability for means, _ in agent.all_means for ability in means.abilities),
    }


def _by_target(audit: Audit) -> Document:
    table: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for agent in audit.agents:
        for key, entries in reach_of(means for means, _ in agent.all_means).items():
            for entry in entries:
                table[key][entry].append(agent.name)
    return {key: dict(sorted(table[key].items())) for key in sorted(table)}

"""The audit, step by step."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack, get_args

from blast_radius.model.report import Severity
from blast_radius.pipeline.settings import PolicyOptions, Settings
from blast_radius.workspace.agent_checks import check_combinations, check_lists
from blast_radius.workspace.configs import client_settings
from blast_radius.workspace.discovery import discover_workspace
from blast_radius.workspace.hotspots import find_hotspots
from blast_radius.workspace.probing import probe_skills
from blast_radius.workspace.records import Agent, Audit, Finding, Skill
from blast_radius.workspace.references import References
from blast_radius.workspace.registry import build_registry
from blast_radius.workspace.server_checks import check_server, server_gaps
from blast_radius.workspace.servers import scan_servers
from blast_radius.workspace.skills import read_skills
from blast_radius.workspace.survey import Survey
from blast_radius.workspace.upkeep import check_definitions, check_identity, check_skill
from blast_radius.workspace.walking import folder_at

_SEVERITIES: tuple[Severity, ...] = get_args(Severity)


def audit_workspace(
    workspace: Path, *, user: bool = False, probe: bool = False, **options: Unpack[PolicyOptions]
) -> Audit:
    """Raises GateError if the folder or a policy cannot be read. Any other fault is a gap in the result."""
    survey = Survey(folder_at(workspace), Settings(**options))
    found = discover_workspace(survey, user)
    settings = client_settings(survey, user)
    servers = scan_servers(survey, found.entries)
    survey.gaps += server_gaps(servers, survey.settings.accept_unread)
    skills = read_skills(survey, found.skill_files)
    tiers = {model: tier for policy in survey.policies for model, tier in policy.workspace.tiers.items()}
    agents = build_registry(found.definitions, servers, skills, settings, tiers)
    tables = [table for policy in survey.policies for table in policy.workspace.agents]
    references = References(servers, skills, agents)
    checked = [skill for skill in skills if skill.is_read and skill.name not in survey.settings.skip_health]
    survey.findings += [
        *check_lists(agents, tables),
        *check_combinations(agents),
        *(finding for server in servers for finding in check_server(server)),
        *(finding for table in tables for finding in references.of_lists(table)),
        *_upkeep(survey, checked, agents, references),
    ]
    probes = probe_skills(survey, checked) if probe else None
    inventories = {id(each.report): (each.id, each.report.inventory) for each in reversed(servers) if each.report}
    return Audit(
        root=survey.root,
        gate_mode=survey.scanning.gate_mode,
        policies=survey.policies,
        settings=settings,
        servers=tuple(servers),
        skills=tuple(skills),
        agents=tuple(agents),
        findings=tuple(sorted(dict.fromkeys(survey.findings), key=lambda each: _SEVERITIES.index(each.severity))),
        gaps=tuple(survey.gaps),
        unread_configs=tuple(survey.unread_configs),
        manifests=tuple(found.manifests),
        probes=probes,
        hotspots=find_hotspots([*inventories.values(), *((s.name, s.inventory) for s in skills if s.inventory)]),
    )


def _upkeep(
    survey: Survey, skills: Sequence[Skill], agents: Sequence[Agent], references: References
) -> Iterator[Finding]:
    definitions = [agent.definition for agent in agents if agent.name not in survey.settings.skip_health]
    for skill in skills:
        yield from check_skill(skill)
        yield from references.of_skill(skill)
    yield from check_definitions(definitions)
    for definition in definitions:
        yield from references.of_agent(definition)
    for folder, subject in ({survey.root: "workspace"} | {d.folder: d.name for d in definitions if d.folder}).items():
        yield from check_identity(survey, folder, subject)
        if os.path.isfile(file := folder / "AGENTS.md"):
            with survey.attempt(survey.shown(file)):
                yield from references.in_prose(survey.read(file, "project").text(), subject, survey.shown(file))

"""Checks that skills and agents are in working order."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from blast_radius.workspace.probing import INTERPRETERS
from blast_radius.workspace.records import Definition, Finding, Skill
from blast_radius.workspace.registry import names_in
from blast_radius.workspace.survey import Survey

_STALE_DAYS = 30
_DAY_SECONDS = 24 * 60 * 60


def check_skill(skill: Skill) -> Iterator[Finding]:
    if not skill.description:
        message, fix = "its description is empty, so no agent will pick it", "say what it does and when to use it"
        yield Finding("empty-description", "warning", skill.name, message, skill.source_file, fix)
    has_runnable = any(PurePosixPath(script).suffix.lower() in INTERPRETERS for script in skill.scripts)
    if (skill.folder / "scripts").is_dir() and not has_runnable:
        message = f"its scripts folder holds nothing runnable ({', '.join(INTERPRETERS)})"
        yield Finding(
            "no-runnable-script", "warning", skill.name, message, skill.source_file, "add a script, or remove it"
        )


def check_definitions(definitions: Sequence[Definition]) -> Iterator[Finding]:
    times = Counter(definition.name for definition in definitions)
    for agent in definitions:
        name, file = agent.name, agent.source_file
        if times[name] > 1:
            yield Finding("duplicate-agent", "warning", name, "another agent has the same name", file, "rename one")
        if agent.kind != "sub-agent":
            continue
        if not agent.description:
            message, fix = "its description is empty, so it will get no work", "say when to hand work to it"
            yield Finding("empty-description", "warning", name, message, file, fix)
        listed = [each for rule in agent.tools or () for each in names_in(rule)]
        if "Agent" not in listed and any(each.startswith("Agent(") for each in listed):
            message = (
                "its Agent(...) list holds only under `claude --agent`; as a sub-agent it can hand work to any agent"
            )
            yield Finding(
                "hand-off-not-enforced", "warning", name, message, file, f"deny Agent({name}) in the settings"
            )


def check_identity(survey: Survey, folder: Path, subject: str) -> Iterator[Finding]:
    if not (folder / "AGENTS.md").is_file():
        where = survey.shown(folder / "AGENTS.md")
        yield Finding(
            "missing-agents-md", "warning", subject, "there is no AGENTS.md", where, "write down how agents work here"
        )
    for file in sorted((folder / "IDENTITY").glob("*.md")):
        with survey.attempt(survey.shown(file)):
            if (days := (time.time() - file.stat().st_mtime) / _DAY_SECONDS) > _STALE_DAYS:
                message = f"{file.name} was last changed {int(days)} days ago"
                yield Finding("stale-identity", "warning", subject, message, survey.shown(file), "review it")

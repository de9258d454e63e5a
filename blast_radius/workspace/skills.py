"""Reads skills, and takes the inventory of the code that comes with them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from blast_radius.declarations.document import parse_json
from blast_radius.declarations.front_matter import read_front_matter
from blast_radius.declarations.skill import skill_of
from blast_radius.divergence import judge_blind_spots
from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget
from blast_radius.model.uses import list_uses
from blast_radius.pipeline.version import Version
from blast_radius.workspace.abilities import means_of
from blast_radius.workspace.records import Finding, Gap, Means, Scope, Skill
from blast_radius.workspace.survey import Survey
from blast_radius.workspace.walking import walk

_SAMPLES = ("assets/", "references/")
_HOLDS_OTHERS_WORK = frozenset(
    {"plugins", "marketplaces", "vendor", "vendored", "third_party", "third-party", ".system"}
)


def read_skills(survey: Survey, files: Iterable[tuple[Path, Scope]]) -> list[Skill]:
    skills = []
    for path, scope in {os.path.realpath(path.parent): (path, scope) for path, scope in files}.values():
        name = path.parent.name
        skill = Skill(name, path.parent, survey.shown(path), means=Means(f"Skill({name})", ("unknown",)))
        with survey.attempt(skill.source_file):
            top, body = read_front_matter(survey.read(path, scope))
            head = skill_of(top)
            skill = replace(
                skill,
                name=head.name,
                description=head.description,
                allowed_tools=head.allowed_tools,
                body=body,
                scripts=_scripts(path.parent),
                not_own=_why_not_own(
                    survey, path, head.name, survey.root if scope == "project" else _skills_above(path)
                ),
                means=replace(skill.means, name=f"Skill({head.name})"),
                is_read=True,
            )
            with survey.within_budget():
                skill = _scanned(survey, skill)
        skills.append(skill)
    return sorted(skills, key=lambda skill: (skill.name, skill.source_file))


def _scripts(folder: Path) -> tuple[str, ...]:
    def fail(error: OSError) -> None:
        raise error

    found = walk(folder / "scripts", fail) if (folder / "scripts").is_dir() else ()
    return tuple((inner / name).relative_to(folder).as_posix() for inner, names in found for name in names)


def _scanned(survey: Survey, skill: Skill) -> Skill:
    survey.say(f"scanning the skill {skill.name}")
    # A script is the skill's to run, even if it is named like a test.
    version = Version(OpenTarget(skill.folder.resolve(), launched=skill.scripts), survey.scanning)
    if not version.has_code_in("") and not version.tree.blind_spots:
        return replace(skill, means=Means(skill.means.name))
    inventory = version.inventory(survey.policies)
    blocking, _ = judge_blind_spots(inventory.blind_spots, survey.policies)
    # Those folders hold samples to read or copy, in whatever language the skill teaches.
    samples = [spot for spot in blocking if spot.kind == "unsupported-language" and spot.name.startswith(_SAMPLES)]
    survey.findings += [
        Finding("sample-not-read", "note", skill.name, spot.message, survey.shown(skill.folder / spot.name))
        for spot in samples
    ]
    unread = [spot for spot in blocking if spot.is_unread_code and spot not in samples]
    if unread and skill.name not in survey.settings.accept_unread:
        more = f" (and {len(unread) - 1} more)" if len(unread) > 1 else ""
        survey.gaps.append(Gap(f"skill {skill.name}", f"{unread[0].name}: {unread[0].message}{more}"))
    means = means_of(skill.means.name, list_uses(inventory), survey.root, unread=bool(unread))
    return replace(skill, inventory=inventory, means=means)


def _skills_above(path: Path) -> Path:
    return next(folder for folder in path.parents if folder.name == "skills")


def _why_not_own(survey: Survey, path: Path, name: str, top: Path) -> str:
    real, real_top = path.parent.resolve(), top.resolve()
    if not real.is_relative_to(real_top):
        return "it is a link to somewhere else"
    if hasattr(os, "geteuid") and path.stat().st_uid != os.geteuid():
        return "another user owns it"
    for folder in (real, *real.parents)[: len(real.parts) - len(real_top.parts)]:
        if folder.name in _HOLDS_OTHERS_WORK:
            return f"it lies in a {folder.name} folder"
        if os.path.lexists(folder / ".git"):
            return "it lies in a repository of its own"
    with suppress(GateError):
        if name in parse_json(survey.read(survey.root / "skills-lock.json", "project")).get("skills"):
            return "skills-lock.json lists it as installed"
    return ""

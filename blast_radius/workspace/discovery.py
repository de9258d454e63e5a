"""Finds what a workspace, and on request its user, has set up."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from blast_radius.workspace.configs import claude_folder, project_entries, user_entries
from blast_radius.workspace.definitions import SOUL, read_definition
from blast_radius.workspace.records import Definition, Entry, Gap, Scope
from blast_radius.workspace.survey import Survey
from blast_radius.workspace.walking import walk
from blast_radius.workspace.write_bounds import MANIFESTS

_USER_SKILLS = ("~/.agents/skills", "~/.codex/skills", "~/.cursor/skills", "~/.gemini/skills")


class Found(Struct):
    entries: list[Entry] = []
    skill_files: list[tuple[Path, Scope]] = []
    definitions: list[Definition] = []
    manifests: list[Path] = []


def discover_workspace(survey: Survey, with_user: bool) -> Found:
    found = Found(list(project_entries(survey, survey.root)))
    if with_user:
        found.entries += user_entries(survey)
    for path, scope in _files(survey, with_user):
        is_sub_agent = "/.claude/agents/" in path.as_posix() or path.is_relative_to(claude_folder() / "agents")
        if path.name.lower() == "skill.md":
            found.skill_files.append((path, scope))
        elif path.name == SOUL or (is_sub_agent and path.suffix.lower() == ".md"):
            with survey.attempt(survey.shown(path)):
                if read := read_definition(survey, path, scope):
                    definition, entries = read
                    found.definitions.append(definition)
                    found.entries += entries
                    if definition.folder not in (None, survey.root):
                        found.entries += project_entries(survey, path.parent, definition.name)
        elif path.name in MANIFESTS and scope == "project":
            found.manifests.append(path)
    return found


def _files(survey: Survey, with_user: bool) -> Iterator[tuple[Path, Scope]]:
    def note(error: OSError) -> None:
        survey.gaps.append(Gap(survey.shown(Path(error.filename)), f"cannot be listed: {error.strerror}"))

    tops: list[tuple[Path, Scope]] = [(survey.root, "project")]
    if with_user:
        folders = [
            claude_folder() / "agents",
            claude_folder() / "skills",
            *(Path(f).expanduser() for f in _USER_SKILLS),
        ]
        tops += [(each, "user") for each in folders if each.is_dir() and not each.is_relative_to(survey.root)]
    for top, scope in tops:
        for folder, names in walk(top, note):
            yield from ((folder / name, scope) for name in names if name.lower().endswith((".md", ".json")))

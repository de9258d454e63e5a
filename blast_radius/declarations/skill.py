"""Reads the front matter of an Agent Skill's `SKILL.md`. Nothing in it is a bound."""

from pathlib import Path

from msgspec import Struct

from blast_radius.declarations.document import Node
from blast_radius.declarations.front_matter import read_front_matter, words_of
from blast_radius.declarations.source import read_source


class Skill(Struct, frozen=True):
    name: str
    description: str
    allowed_tools: tuple[str, ...] = ()
    """What the agent may use without asking. Other tools stay callable."""
    disallowed_tools: tuple[str, ...] = ()


def read_skill(path: Path, root: Path) -> Skill:
    """Raises GateError if the file cannot be read, leads out of `root`, or has invalid front matter."""
    return skill_of(read_front_matter(read_source(path, root))[0])


def skill_of(top: Node) -> Skill:
    return Skill(
        top.get("name").text() or top.source.path.absolute().parent.name,
        top.get("description").text(),
        words_of(top.get("allowed-tools")),
        words_of(top.get("disallowed-tools")),
    )

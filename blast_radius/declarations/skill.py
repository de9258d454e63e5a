"""Reads the front matter of an Agent Skill's `SKILL.md`. Nothing in it is a bound."""

from msgspec import Struct

from blast_radius.declarations.document import Node
from blast_radius.declarations.front_matter import words_of


class Skill(Struct, frozen=True):
    name: str
    description: str
    allowed_tools: tuple[str, ...] = ()
    """What the agent may use without asking. Other tools stay callable."""
    disallowed_tools: tuple[str, ...] = ()


def skill_of(top: Node) -> Skill:
    return Skill(
        top.get("name").text() or top.source.path.absolute().parent.name,
        top.get("description").text(),
        words_of(top.get("allowed-tools")),
        words_of(top.get("disallowed-tools")),
    )

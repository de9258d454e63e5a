"""Reads the front matter of an Agent Skill's `SKILL.md`. Nothing in it is a bound."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blast_radius.declarations.document import Node
from blast_radius.declarations.source import read_source
from blast_radius.declarations.yaml_document import parse_yaml

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n.*?^(?=(?:---|\.\.\.)[ \t]*$)", re.DOTALL | re.MULTILINE)
# Split only outside parentheses, as in `Read, Bash(make test *)`.
_TOOL = re.compile(r"(?:[^\s,()]|\((?:[^()]|\([^()]*+\))*+\))++")


class Skill(Struct, frozen=True):
    name: str
    description: str
    allowed_tools: tuple[str, ...] = ()
    """What the agent may use without asking. Other tools stay callable."""
    disallowed_tools: tuple[str, ...] = ()


def read_skill(path: Path, root: Path) -> Skill:
    """Raises GateError if the file cannot be read, leads out of `root`, or has invalid front matter."""
    source = read_source(path, root)
    try:
        text = re.sub(r"\r\n?", "\n", source.content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise source.encoding_error(error) from error
    front_matter = _FRONT_MATTER.match(text)
    if front_matter is None and text.lstrip().startswith("---"):
        raise source.error(1, "the front matter has no closing ---")
    top = parse_yaml(replace(source, content=front_matter[0].encode() if front_matter else b""))
    return Skill(
        top.get("name").text() or path.absolute().parent.name,
        top.get("description").text(),
        _tools(top.get("allowed-tools")),
        _tools(top.get("disallowed-tools")),
    )


def _tools(node: Node) -> tuple[str, ...]:
    return tuple(node.texts() if isinstance(node.value, list) else _TOOL.findall(node.text()))

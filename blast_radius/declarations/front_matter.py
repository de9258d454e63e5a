"""Splits a Markdown file into its YAML front matter and its body."""

import json
import re

from msgspec.structs import replace

from blast_radius.declarations.document import Node
from blast_radius.declarations.source import Source
from blast_radius.declarations.yaml_document import parse_yaml
from blast_radius.model.errors import GateError

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n.*?^(?=(?:---|\.\.\.)[ \t]*$)", re.DOTALL | re.MULTILINE)
_PROSE = re.compile(r"^((?:description|argument-hint|when_to_use):[ \t]+)(?![|>][-+]?$)(.+)$", re.MULTILINE)
# Split only outside parentheses, as in `Read, Bash(make test *)`.
_WORD = re.compile(r"(?:[^\s,()]|\((?:[^()]|\([^()]*+\))*+\))++")


def read_front_matter(source: Source) -> tuple[Node, str]:
    """The body keeps its line numbers. Raises GateError."""
    text = re.sub(r"\r\n?", "\n", source.text())
    found = _FRONT_MATTER.match(text)
    if found is None and text.lstrip().startswith("---"):
        raise source.error(1, "the front matter has no closing ---")
    head = found[0] if found else ""
    try:
        top = parse_yaml(replace(source, content=head.encode()))
    except GateError:
        # Clients take an unquoted description with `: ` in it, and many are written so.
        quoted = _PROSE.sub(lambda line: line[1] + json.dumps(line[2], ensure_ascii=False), head)
        top = parse_yaml(replace(source, content=quoted.encode()))
    if not isinstance(top.value, dict | None):
        raise source.error(1, "the front matter must hold keys and values")
    return top, "\n" * head.count("\n") + text[len(head) :]


def words_of(node: Node) -> tuple[str, ...]:
    """A list, or one text with commas or spaces between its items."""
    if isinstance(node.value, dict):
        raise node.error(f"{node.key} must be a list of text")
    # YAML ends an item of `[Agent(a, b)]` at the comma.
    return tuple(_WORD.findall(", ".join(node.texts()) if isinstance(node.value, list) else node.text()))

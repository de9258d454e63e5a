"""Parsed JSON or YAML, in which a part that is missing reads as empty."""

import json
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from blast_radius.declarations.source import Source
from blast_radius.model.errors import GateError


class Fields(dict[str, object]):
    """An object that remembers which keys it was given twice."""

    def __init__(self, pairs: Sequence[tuple[str, object]]) -> None:
        super().__init__(pairs)
        self.repeated = {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}


class Node(Struct, frozen=True):
    """A value and the key that it stands under. Methods that raise are for the parts that set a bound."""

    source: Source
    value: object
    key: str = ""

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def get(self, *spellings: str) -> "Node":
        key = next((key for key in spellings if key in self), spellings[0])
        if not isinstance(self.value, Fields):
            return Node(self.source, None, key)
        if key in self.value.repeated:
            # The last would win, while a reviewer reads the first.
            raise self.source.error_near(key, f"{key} is given twice")
        return Node(self.source, self.value.get(key), key)

    def children(self) -> list["Node"]:
        if isinstance(self.value, dict):
            return [Node(self.source, value, key) for key, value in self.value.items()]
        return [Node(self.source, item, self.key) for item in self.value] if isinstance(self.value, list) else []

    def names(self, *fields: str) -> list[str]:
        """An object's keys, or a list's names: its text, and this field of its objects."""
        if isinstance(self.value, dict):
            return list(self.value)
        values = (item.get(*fields).value or item.value for item in self.children())
        return [value.strip() for value in values if isinstance(value, str)]

    def text(self) -> str:
        return self.value.strip() if isinstance(self.value, str) else ""

    def section(self, key: str) -> "Node":
        node = self.get(key)
        if not isinstance(node.value, dict | None):
            raise node.error(f"{key} must hold keys and values")
        return node

    def texts(self) -> list[str]:
        if not isinstance(self.value, list | None) or not all(item.text() for item in self.children()):
            raise self.error(f"{self.key} must be a list of text")
        return [item.text() for item in self.children()]

    def flag(self) -> bool:
        word = str(self.value).strip().lower() if isinstance(self.value, str | bool | None) else ""
        if word not in ("true", "yes", "on", "false", "no", "off", "none"):
            raise self.error(f"{self.key} must be true or false")
        return word in ("true", "yes", "on")

    def error(self, cause: str) -> GateError:
        return self.source.error_near(self.key, cause)


def parse_json(source: Source) -> Node:
    try:
        return Node(source, json.loads(source.content, object_pairs_hook=Fields))
    except json.JSONDecodeError as error:
        raise source.syntax_error("JSON", error) from error
    except UnicodeDecodeError as error:
        raise source.encoding_error(error) from error
    except (RecursionError, ValueError) as error:
        raise source.error(1, "the JSON is nested too deeply or holds too long a number") from error

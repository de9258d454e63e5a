"""Parses YAML to text, lists and objects. Import it only when needed: PyYAML is slow to load."""

import re
from typing import Any

import yaml

from blast_radius.declarations.document import Fields, Node
from blast_radius.declarations.source import Source

MAX_YAML_BYTES = 256 * 1024

_NULLS = ("", "~", "null", "Null", "NULL")


class _Loader(yaml.BaseLoader):
    """Obeys no tags and guesses no types, so that `no` and `10:20` stay text."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in _NULLS else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs = [(key.value, self.construct_object(value)) for key, value in node.value if isinstance(key.value, str)]
        return Fields(pairs)


def parse_yaml(source: Source) -> Node:
    if len(source.content) > MAX_YAML_BYTES:
        raise source.error(1, f"the YAML is larger than {MAX_YAML_BYTES >> 10} KiB")
    try:
        documents = [document for document in yaml.load_all(source.content, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        # An unquoted secret that starts with `*` is taken for an alias, and would be quoted.
        problem = re.sub(r"(?<=undefined alias) .*", "", str(error.problem))
        raise source.error(line, f"not valid YAML: {problem}") from error
    except yaml.YAMLError as error:
        raise source.error(1, "this is not UTF-8 text, or holds a control character") from error
    except (RecursionError, ValueError, OverflowError) as error:
        raise source.error(1, "the YAML is nested too deeply or holds an invalid escape") from error
    if len(documents) > 1:
        raise source.error(1, "holds several YAML documents; it must hold one")
    return Node(source, documents[0] if documents else None)

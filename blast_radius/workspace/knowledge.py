"""What is known of the clients, from `rules/workspace/`."""

import tomli
from msgspec import Struct, convert

from blast_radius.model.rules_folder import RULES_FOLDER
from blast_radius.model.workspace_terms import Ability

CLAUDE_CODE = "claude-code"


class Client(Struct, frozen=True, forbid_unknown_fields=True):
    key: str
    project: tuple[str, ...] = ()
    user: tuple[str, ...] = ()


class BuiltIn(Struct, frozen=True, forbid_unknown_fields=True):
    agents: tuple[str, ...]
    tools: dict[str, tuple[Ability, ...]]
    other_tools: tuple[str, ...]


def _load(name: str) -> object:
    return tomli.loads((RULES_FOLDER / "workspace" / f"{name}.toml").read_text("utf-8"))


CLIENTS = convert(_load("clients"), dict[str, Client])
BUILT_IN = convert(_load(CLAUDE_CODE), BuiltIn)

"""An inventory flattened to what gets judged: one target, at one site, on one route."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from blast_radius.model.declaration import Key
from blast_radius.model.inventory import (
    HOLES,
    MODEL_CHOSEN,
    UNKNOWN,
    Effect,
    Finding,
    Inventory,
    Site,
    Target,
    Tool,
    site_of,
)
from blast_radius.model.notation import exact_entry, style_of, tool_entry

_KEYS: dict[tuple[str, str], Key] = {
    ("network", "connect"): "hosts",
    ("network", "listen"): "listen",
    ("subprocess", "run"): "programs",
    ("subprocess", "shell"): "shell",
    ("filesystem", "read"): "read",
    ("filesystem", "write"): "write",
    ("filesystem", "delete"): "write",
    ("env", "read"): "env",
    ("env", "write"): "set-env",
    ("dynamic-code", "eval"): "eval",
    ("dynamic-code", "import"): "import",
    ("dynamic-code", "deserialize"): "deserialize",
    ("dynamic-code", "native"): "native",
}


class Use(Struct, frozen=True):
    key: Key
    target: Target
    entry: str
    """The target as a declaration spells it."""
    site: Effect | Finding
    tool: Tool | None = None
    tool_entry: str | None = None
    """The tool as a declaration spells it."""
    controlled: bool = False
    """Whether a tool's argument flows into the target or, for a process, its arguments."""

    @property
    def chosen(self) -> bool:
        """Whether the model can make the target itself anything."""
        return MODEL_CHOSEN in self.target.pattern


def list_uses(inventory: Inventory) -> list[Use]:
    uses: list[Use] = []
    for tool in inventory.tools:
        name = tool_entry(tool)
        for effect in tool.effects:
            uses.extend(_uses_at(effect, tool, name))
    for effect in (*inventory.install, *inventory.start_up, *inventory.unattributed):
        uses.extend(_uses_at(effect))

    # Attribution only labels: a finding that no route accounts for is judged all the same.
    routed = {_identity(use) for use in uses}
    for finding in inventory.findings:
        if finding.confidence != "declared":
            uses.extend(use for use in _uses_at(finding) if _identity(use) not in routed)
    return uses


def _identity(use: Use) -> tuple[Site, str]:
    return site_of(use.site), use.entry


def _uses_at(site: Effect | Finding, tool: Tool | None = None, name: str | None = None) -> Iterator[Use]:
    if site.action == "stat":
        return
    key = _KEYS[site.capability, site.action]
    for target in site.targets or (Target(UNKNOWN),):
        yield Use(key, target, _entry(target.pattern, key), site, tool, name, _is_controlled(target, site))


@lru_cache(maxsize=4096)
def _entry(pattern: str, key: Key) -> str:
    return exact_entry(pattern, style_of(key))


def _is_controlled(target: Target, site: Effect | Finding) -> bool:
    if MODEL_CHOSEN in target.pattern:
        return True
    if not isinstance(site, Effect) or not site.controlled_by:
        return False
    if site.capability == "subprocess":
        return True
    # `controlled_by` speaks of the whole site, where a fixed default may stand beside the chosen target.
    explained = any(MODEL_CHOSEN in other.pattern for other in site.targets)
    return not explained and bool(HOLES.search(target.pattern))

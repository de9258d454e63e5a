"""What a policy says of a whole workspace. The gate checks these tables and otherwise leaves them to the audit."""

from typing import Literal

from msgspec import Struct

Ability = Literal[
    "any-code",
    "shell",
    "programs",
    "secrets",
    "any-host",
    "network",
    "listen",
    "write-anywhere",
    "write-here",
    "write",
    "unknown",
]
"""Worst first, but for the last, which stands for code that was not read."""
Tier = Literal["lightweight", "standard", "deep-reasoning"]
RENAMED_TOOLS = {"Task": "Agent", "MultiEdit": "Edit"}


class AgentLists(Struct, frozen=True):
    """An `[[agents]]` table."""

    names: tuple[str, ...]
    allow: tuple[str, ...] | None = None
    """None if all that is not denied is allowed."""
    deny: tuple[str, ...] = ()
    reason: str = ""
    source_file: str = ""
    line: int = 1


class AuditSettings(Struct, frozen=True):
    """The `[audit]` table."""

    probe_timeout_s: int = 10
    retries: int = 1
    audit_budget_s: int = 1800
    max_timeouts: int = 5
    skip_health: tuple[str, ...] = ()
    accept_unread: tuple[str, ...] = ()
    fetch_from: tuple[str, ...] = ()


class WorkspaceTerms(Struct, frozen=True):
    agents: tuple[AgentLists, ...] = ()
    settings: dict[str, int | tuple[str, ...]] = {}
    """Those of `AuditSettings` that are given."""
    tiers: dict[str, Tier] = {}
    """By a pattern for the model's name."""

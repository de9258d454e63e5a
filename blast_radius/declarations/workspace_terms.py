"""Reads the tables of a policy that speak of a workspace: `[[agents]]`, `[audit]` and `[cost-tiers]`."""

import os
import re
from collections import Counter
from typing import get_args

from blast_radius.declarations.toml_table import Table
from blast_radius.model.workspace_terms import RENAMED_TOOLS, Ability, AgentLists, AuditSettings, Tier, WorkspaceTerms

WORKSPACE_TABLES = ("agents", "audit", "cost-tiers")

_RANGES = {"probe_timeout_s": (1, 120), "retries": (0, 3), "audit_budget_s": (60, 3600), "max_timeouts": (1, 100)}
_RULE = re.compile(r"[\w*-]+|(?:Skill|Agent)\([^(),]+\)", re.ASCII)


def read_workspace_terms(top: Table) -> WorkspaceTerms:
    tiers = top.table("cost-tiers")
    tiers.allow_only(get_args(Tier))
    return WorkspaceTerms(
        tuple(map(_agent_lists, top.tables("agents"))),
        _settings(top.table("audit")),
        {model: tier for tier in get_args(Tier) for model in tiers.texts(tier)},
    )


def _agent_lists(table: Table) -> AgentLists:
    table.allow_only(("names", "allow", "deny", "reason"))
    if not table.texts("names"):
        raise table.error("names", '[[agents]] needs names = ["..."]')
    if "allow" not in table and not table.texts("deny"):
        raise table.error("", "this [[agents]] rules out nothing; give allow or deny")
    for key in ("allow", "deny"):
        for rule in table.texts(key):
            if key == "deny" and rule.startswith("can:"):
                table.check_choice(key, rule, [f"can:{ability}" for ability in get_args(Ability)])
            elif rule in RENAMED_TOOLS:
                raise table.error(key, f"{key} holds {rule!r}, which is now called {RENAMED_TOOLS[rule]}")
            elif not _RULE.fullmatch(rule):
                forms = "Bash, mcp__SERVER, mcp__SERVER__TOOL, Skill(NAME), Agent(NAME) or, under deny, can:shell"
                raise table.error(key, f"{key} holds {rule!r}; write it like {forms}")
    allow = table.texts("allow") if "allow" in table else None
    file = table.source.path.name if os.path.isabs(table.source.name) else table.source.name
    return AgentLists(table.texts("names"), allow, table.texts("deny"), table.text("reason"), file, table.line())


def _settings(table: Table) -> dict[str, int | tuple[str, ...]]:
    table.allow_only(AuditSettings.__struct_fields__)
    return {key: _number(table, key) if key in _RANGES else _names(table, key) for key in table.values}


def _number(table: Table, key: str) -> int:
    value, (least, most) = table.values[key], _RANGES[key]
    if type(value) is not int or not least <= value <= most:
        raise table.error(key, f"{key} is {value!r}; it must be a whole number from {least} to {most}")
    return value


def _names(table: Table, key: str) -> tuple[str, ...]:
    for name, times in Counter(table.texts(key)).items():
        if times > 1 or not name.strip():
            raise table.error(key, f"{key} holds {name!r} twice" if times > 1 else f"{key} holds an empty name")
    return table.texts(key)

"""Reads the gate's own format: `blast-radius.toml`, `[tool.blast-radius]` or a policy."""

import re
from typing import get_args

from blast_radius.declarations.source import Source, likely_spelling
from blast_radius.declarations.toml_table import Table
from blast_radius.declarations.workspace_terms import WORKSPACE_TABLES, read_workspace_terms
from blast_radius.model.checks import CHECKS, DENIABLE_WARNINGS
from blast_radius.model.declaration import (
    KEYS,
    Bounds,
    Declaration,
    Denial,
    Entries,
    Role,
    ToolBounds,
    Waiver,
)
from blast_radius.model.inventory import BlindSpotKind
from blast_radius.model.notation import URL_OR_PORT, style_of

SCHEMA = 1

_SECTION = "blast-radius"
_MENTIONS_SECTION = re.compile(rb"blast[-_]?radius(?!-)", re.IGNORECASE)
_ACCEPTABLE: tuple[BlindSpotKind, ...] = tuple(kind for kind in get_args(BlindSpotKind) if kind != "no-source")


def read_toml(source: Source, role: Role) -> Declaration | None:
    """None for a `pyproject.toml` that has no table of ours."""
    top = _pyproject_section(source) if source.path.name.lower() == "pyproject.toml" else Table.parse(source)
    if top is None:
        return None
    _check_top_level(top, role)
    # A manifest speaks for the whole server even by silence. A policy does so only through [server].
    has_server = "server" in top or role == "manifest"
    return Declaration(
        source.name,
        role,
        server=_bounds(top.table("server")) if has_server else None,
        tools=tuple(map(_tool_bounds, top.tables("tools"))) if "tools" in top else None,
        denials=tuple(map(_denial, top.tables("deny"))),
        accepted=_accepted(top.table("accept")),
        waivers=tuple(map(_waiver, top.tables("exceptions"))),
        rule_files=tuple(source.path.parent / name for name in top.texts("rules")),
        workspace=read_workspace_terms(top),
    )


def _pyproject_section(source: Source) -> Table | None:
    # A fault in a file that declares nothing is no invalid manifest.
    if not _MENTIONS_SECTION.search(source.content):
        return None
    tools = Table.parse(source).table("tool")
    if _SECTION in tools:
        return tools.table(_SECTION)
    for key in tools.values:
        if likely_spelling(key, [_SECTION], cutoff=0.9):
            raise tools.error(key, f"unknown table 'tool.{key}'; did you mean 'tool.{_SECTION}'?")
    return None


def _check_top_level(top: Table, role: Role) -> None:
    schema = top.values.get("schema", SCHEMA)
    if str(schema) != str(SCHEMA):
        raise top.error("schema", f"schema is {schema!r}; this version of the gate reads schema {SCHEMA}")
    for key in KEYS:
        if key in top:
            raise top.error(key, f"{key} belongs under [server], [[tools]] or [[deny]]")
    top.allow_only(("schema", "server", "tools", "deny", "accept", "exceptions", "rules", *WORKSPACE_TABLES))
    if role == "manifest" and "rules" in top:
        raise top.error("rules", "only a policy can add rules, since a target must not steer its own scan")
    for name in WORKSPACE_TABLES:
        if role == "manifest" and name in top:
            raise top.error(name, f"{name} belongs in a policy, since it is about a workspace and not one server")
    if role == "policy" and not top.values:
        raise top.error("", "the policy is empty")


def _entries(table: Table) -> Entries:
    entries = {key: table.texts(key) for key in KEYS if key in table}
    for key, texts in entries.items():
        for text in texts:
            if style_of(key) == "host" and URL_OR_PORT.fullmatch(text):
                raise table.error(key, f"{key} holds {text!r}; give the host alone, without scheme or port")
    return entries


def _model_controls(table: Table) -> Entries:
    controls = table.table("model-controls")
    controls.allow_only(KEYS)
    return _entries(controls)


def _bounds(table: Table, *further_keys: str) -> Bounds:
    table.allow_only((*KEYS, "others", *further_keys))
    if "others" in table:
        table.check_choice("others", table.text("others"), ("any", "none"))
    entries = _entries(table)
    lines = {key: table.line(key) for key in entries}
    return Bounds(entries, _model_controls(table), table.text("others") == "any", lines)


def _tool_bounds(table: Table) -> ToolBounds:
    bounds = _bounds(table, "names", "model-controls")
    if not table.texts("names"):
        raise table.error("names", '[[tools]] needs names = ["..."]')
    return ToolBounds(table.texts("names"), bounds, table.line("names"))


def _denial(table: Table) -> Denial:
    table.allow_only((*KEYS, "model-controls", "warnings", "tools", "reason"))
    denial = Denial(
        _entries(table),
        _model_controls(table),
        table.texts("warnings"),
        _scope(table, "tools"),
        table.text("reason"),
    )
    for warning in denial.warnings:
        table.check_choice("warnings", warning, DENIABLE_WARNINGS)
    # `hosts = []` means "no hosts" under [server]; here it would quietly mean the opposite.
    for key, texts in (*denial.entries.items(), *denial.model_controls.items()):
        if not texts:
            raise table.error(key, f'{key} = [] denies nothing; use ["*"] to deny all')
    if not (denial.entries or denial.model_controls or denial.warnings):
        raise table.error("", "this [[deny]] denies nothing")
    return denial


def _accepted(table: Table) -> dict[BlindSpotKind, tuple[str, ...]]:
    if "no-source" in table:
        raise table.error("no-source", "a target with no source cannot be accepted")
    table.allow_only(_ACCEPTABLE)
    return {kind: table.texts(kind) for kind in _ACCEPTABLE if kind in table}


def _waiver(table: Table) -> Waiver:
    table.allow_only(("rule", "paths", "tools", "reason", "expires"))
    for key in ("rule", "reason"):
        if not table.text(key).strip():
            raise table.error(key, f'an exception needs {key} = "..."')
    table.check_choice("rule", table.text("rule"), tuple(CHECKS))
    paths, tools = _scope(table, "paths"), _scope(table, "tools")
    if not paths and not tools:
        raise table.error("", "an exception needs paths or tools, to say where it applies")
    return Waiver(table.text("rule"), table.text("reason"), paths, tools, table.day("expires"), table.line())


def _scope(table: Table, key: str) -> tuple[str, ...]:
    if key in table and not table.texts(key):
        raise table.error(key, f"{key} is empty; name some, or leave the key out to mean all")
    return table.texts(key)

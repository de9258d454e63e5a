"""Holds the code to a declaration's `[server]` and `[[tools]]`, or to an AOS manifest's paths."""

import json
import re
from collections.abc import Iterator, Sequence

from blast_radius.divergence.breach import TOOL_NAMES, Breach, breach_by_tool, breach_by_use, fix_line
from blast_radius.divergence.patterns import Allowed, Forbidden
from blast_radius.divergence.wording import describe, describe_control, listing
from blast_radius.model.declaration import EVERYTHING, KEYS, MANIFEST_NAME, Bounds, Declaration, Key
from blast_radius.model.inventory import HOLES, MODEL_CHOSEN, UNKNOWN, Inventory
from blast_radius.model.notation import style_of, tool_entry
from blast_radius.model.uses import Use

UNDECLARED: dict[Key, str] = {
    "hosts": "undeclared-network",
    "listen": "undeclared-listen",
    "programs": "undeclared-subprocess",
    "shell": "undeclared-shell",
    "read": "undeclared-read",
    "write": "undeclared-write",
    "env": "undeclared-env",
    "set-env": "undeclared-env",
    "eval": "undeclared-dynamic-code",
    "import": "undeclared-dynamic-code",
    "deserialize": "undeclared-dynamic-code",
    "native": "undeclared-dynamic-code",
}
_ANY_TEXT = re.compile(rf"{UNKNOWN}|{MODEL_CHOSEN}|\$\{{env:[^}}]*\}}")
_IN_TOOL_TABLE = "to the tool's [[tools]] table"


class _Table:
    """One table of bounds, and which of its entries have been needed."""

    def __init__(self, bounds: Bounds) -> None:
        self.bounds = bounds
        self._needed: set[tuple[Key, str]] = set()
        left_out = (EVERYTHING,) if bounds.others_allowed else ()
        self.allowed = {key: Allowed(bounds.entries.get(key, left_out), style_of(key)) for key in KEYS}
        self._controls = {key: Allowed(texts, style_of(key)) for key, texts in bounds.model_controls.items()}

    def allows(self, key: Key, target: str) -> bool:
        entries = self.allowed[key].covering(target)
        self._needed.update((key, entry) for entry in entries)
        return bool(entries)

    def allows_control(self, use: Use) -> bool:
        if use.key in self._controls and self._controls[use.key].covering(use.entry):
            return True
        entries = self.allowed[use.key].covering(use.entry)
        return any(entry == EVERYTHING or MODEL_CHOSEN in entry for entry in entries)

    def unused(self) -> Iterator[tuple[Key, list[str]]]:
        for key, entries in self.bounds.entries.items():
            if spare := [entry for entry in entries if entry != EVERYTHING and (key, entry) not in self._needed]:
                yield key, spare


def check_bounds(declaration: Declaration, inventory: Inventory, uses: Sequence[Use]) -> Iterator[Breach]:
    # A policy is a limit and not a claim, so room left in it is no news.
    note_unused = declaration.role == "manifest" and all(spot.kind == "no-tools" for spot in inventory.blind_spots)
    if declaration.server is not None:
        server = _Table(declaration.server)
        yield from _check_server(declaration, server, uses)
        if note_unused:
            yield from _unused(declaration, server, "the code does not use")
    if declaration.tools is not None:
        yield from _check_tools(declaration, inventory, uses, note_unused and not inventory.blind_spots)


def _check_server(declaration: Declaration, server: _Table, uses: Sequence[Use]) -> Iterator[Breach]:
    oracle = Forbidden(declaration.oracle_paths, "path", with_ancestors=True)
    for use in uses:
        target = _from_root(use.entry) if declaration.format == "aos" else use.entry
        allowed = server.allows(use.key, target)
        # A path that could be anywhere is reported as unbounded, which says more than naming one oracle path.
        if use.key == "write" and not _ANY_TEXT.search(target) and (folder := oracle.touched_by(target)):
            message = f"{describe(use)}, which can change the oracle path {folder}"
            yield breach_by_use(use, "oracle-write", message, declaration=declaration)
        elif not allowed:
            message = f"{describe(use)}, which {_why_outside(use.key, target, [server]) or 'is not declared'}"
            fix = _server_fix(declaration, use, target)
            yield breach_by_use(use, UNDECLARED[use.key], message, fix=fix, declaration=declaration)


def _from_root(path: str) -> str:
    """AOS does not tell the working folder from the target's root."""
    return "." if path == "${root}" else path.removeprefix("${root}/")


def _why_outside(key: Key, target: str, tables: Sequence[_Table]) -> str:
    """Explains a target that looks as if it lay within a wildcard."""
    # The start of a path says where it lies; only what follows can lead out of there.
    start, slash, rest = ("", "", target) if style_of(key) == "host" else target.partition("/")
    harmless = start + slash + _ANY_TEXT.sub("x", rest)
    for table in tables:
        for entry in table.allowed[key].covering(harmless):
            risk = "name another host" if style_of(key) == "host" else "hold ../"
            return f"can leave {entry} (the part that varies may {risk})"
    return ""


def _server_fix(declaration: Declaration, use: Use, target: str) -> str:
    if declaration.format == "toml":
        also = f" and {_IN_TOOL_TABLE}" if use.tool and declaration.tools is not None else ""
        return fix_line(use.key, use.entry, f"to [server]{also}")
    if use.key != "write":
        return fix_line(use.key, use.entry, f"to [server] in {MANIFEST_NAME}")
    if _ANY_TEXT.search(target) or target.startswith(("/", "~", "${", "../")) or target == "..":
        return ""  # AOS cannot permit what may lie outside the root.
    fixed, *varying = HOLES.split(target)
    path = (fixed.rpartition("/")[0] or ".") + "/" if varying else fixed
    return f'"permitted_output_paths": [{json.dumps(path)}]'


def _check_tools(
    declaration: Declaration, inventory: Inventory, uses: Sequence[Use], note_unused: bool
) -> Iterator[Breach]:
    declared = declaration.tools or ()
    tables = [_Table(tool.bounds) for tool in declared]
    positions: dict[str, list[int]] = {}
    for position, tool_bounds in enumerate(declared):
        for name in tool_bounds.names:
            positions.setdefault(name, []).append(position)
    names = Allowed(positions, "name")

    tables_of: dict[str | None, list[_Table]] = {}
    for tool in inventory.tools:
        entry = tool_entry(tool)
        tables_of[entry] = [tables[position] for name in names.covering(entry) for position in positions[name]]
        if not tables_of[entry]:
            message = f"offers the {tool.kind} {tool.name}, which is not declared"
            fix = fix_line("names", entry, "to a [[tools]] table that allows what it does")
            yield breach_by_tool(tool, "undeclared-tool", "error", message, fix, declaration)

    for use in uses:
        if own := tables_of.get(use.tool_entry):
            yield from _check_tool_use(declaration, use, own)

    if note_unused:
        found = {name for tool in inventory.tools for name in names.covering(tool_entry(tool))}
        for tool_bounds, table in zip(declared, tables, strict=True):
            absent = [name for name in tool_bounds.names if name not in found and name != EVERYTHING]
            if absent:
                message = f"names {listing(absent)}, which the server does not offer"
                yield _note(declaration, tool_bounds.line, "names", message)
            if len(absent) < len(tool_bounds.names):
                yield from _unused(declaration, table, "these tools do not use")


def _check_tool_use(declaration: Declaration, use: Use, tables: Sequence[_Table]) -> Iterator[Breach]:
    # Every table is asked, so that each learns which of its entries are in use.
    allowing = [table for table in tables if table.allows(use.key, use.entry)]
    if not allowing:
        why = _why_outside(use.key, use.entry, tables) or "is not declared"
        message = f"{describe(use)}, which {why} for {TOOL_NAMES}"
        fix = fix_line(use.key, use.entry, _IN_TOOL_TABLE)
        yield breach_by_use(use, "undeclared-for-tool", message, fix=fix, declaration=declaration)
    elif use.controlled and not use.chosen and not any(table.allows_control(use) for table in tables):
        message = f"{describe_control(use)}, which is not declared for {TOOL_NAMES}"
        fix = fix_line(f"model-controls.{use.key}", use.entry, _IN_TOOL_TABLE)
        yield breach_by_use(use, "undeclared-model-control", message, fix=fix, declaration=declaration)


def _unused(declaration: Declaration, table: _Table, ending: str) -> Iterator[Breach]:
    for key, entries in table.unused():
        message = f"declares {listing(entries)} under {key}, which {ending}"
        yield _note(declaration, table.bounds.lines.get(key, 1), key, message)


def _note(declaration: Declaration, line: int, key: str, message: str) -> Breach:
    subject = ("unused", key)
    return Breach("unused-declaration", "note", message, declaration.name, line, subject, declaration=declaration)

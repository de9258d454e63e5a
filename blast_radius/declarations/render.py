"""Writes the tightest manifest that an inventory passes."""

from collections import defaultdict
from collections.abc import Sequence

from blast_radius.declarations.tightest import tightest_bounds
from blast_radius.declarations.toml_format import SCHEMA
from blast_radius.model.declaration import KEYS, Bounds, Declaration, Denial, ToolBounds, Waiver
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import exact_entry, toml_list, toml_string

_HEADING = """\
# What this server may touch. mcp-blast-radius-gate fails if its source goes further.
# <unknown>, <model-chosen> and <any-name> mark parts that the source does not fix; they are not wildcards.
"""
ACCEPT_WARNING = "# The scan cannot see into these. Accepting one vouches for whatever it does."
LINE_WIDTH = 100


def render_manifest(inventory: Inventory, existing: Sequence[Declaration] = ()) -> str:
    """Keeps the denials and exceptions of the manifest that it replaces, and never adds an exception."""
    server, tools = tightest_bounds(inventory)
    manifests = [declaration for declaration in existing if declaration.role == "manifest"]
    # With no tool yet, `tools = []` still makes the first one a divergence.
    preamble = f"{_HEADING}schema = {SCHEMA}" + ("" if inventory.tools else "\ntools = []")
    tables = [
        [preamble],
        _server_table(server, beside_aos=any(manifest.format == "aos" for manifest in manifests)),
        _accept_table(inventory),
        *map(tool_table, tools),
        *(_deny_table(denial) for manifest in manifests for denial in manifest.denials),
        *(_exception_table(waiver) for manifest in manifests for waiver in manifest.waivers),
    ]
    return "\n\n".join("\n".join(lines) for lines in tables if lines) + "\n"


def _server_table(server: Bounds, beside_aos: bool) -> list[str]:
    lines = ["[server]", *_grant_lines(server)]
    if beside_aos:
        # Left out, these two would fall back on the AOS manifest, which is wider.
        lines += [f"{key} = []" for key in ("read", "write") if key not in server.entries]
    return lines


def _accept_table(inventory: Inventory) -> list[str]:
    names: dict[str, set[str]] = defaultdict(set)
    for spot in inventory.blind_spots:
        if spot.kind != "no-source":
            names[spot.kind].add(exact_entry(spot.name, "path"))
    if not names:
        return []
    return [ACCEPT_WARNING, "[accept]", *(assignment(kind, sorted(names[kind])) for kind in sorted(names))]


def tool_table(tool: ToolBounds) -> list[str]:
    return ["[[tools]]", assignment("names", tool.names), *_grant_lines(tool.bounds)]


def _deny_table(denial: Denial) -> list[str]:
    lists = (("warnings", denial.warnings), ("tools", denial.tools))
    return [
        "[[deny]]",
        *_grant_lines(denial),
        *(assignment(key, texts) for key, texts in lists if texts),
        *([f"reason = {toml_string(denial.reason)}"] if denial.reason else []),
    ]


def _exception_table(waiver: Waiver) -> list[str]:
    lists = (("paths", waiver.paths), ("tools", waiver.tools))
    return [
        "[[exceptions]]",
        f"rule = {toml_string(waiver.rule)}",
        *(assignment(key, texts) for key, texts in lists if texts),
        f"reason = {toml_string(waiver.reason)}",
        *([f"expires = {waiver.expires}"] if waiver.expires else []),
    ]


def _grant_lines(table: Bounds | Denial) -> list[str]:
    return [
        assignment(prefix + key, sorted(set(entries[key])))
        for prefix, entries in (("", table.entries), ("model-controls.", table.model_controls))
        for key in KEYS
        if key in entries
    ]


def assignment(key: str, texts: Sequence[str]) -> str:
    line = f"{key} = {toml_list(texts)}"
    if len(line) <= LINE_WIDTH:
        return line
    # One entry a line, so that a diff shows just what was added.
    return "\n".join([f"{key} = [", *(f"  {toml_string(text)}," for text in texts), "]"])

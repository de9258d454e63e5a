"""Writes the tightest manifest that an inventory passes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from blast_radius.declarations.toml_format import SCHEMA
from blast_radius.model.declaration import KEYS, Declaration, Denial, Waiver
from blast_radius.model.inventory import Inventory
from blast_radius.model.notation import exact_entry, toml_list, toml_string, tool_entry
from blast_radius.model.uses import Use, list_uses

Grant = tuple[str, str]
"""A key as it is written, and one of its entries."""

_HEADING = """\
# What this server may touch. mcp-blast-radius-gate fails if its source goes further.
# <unknown>, <model-chosen> and <any-name> mark parts that the source does not fix; they are not wildcards.
"""
_KEY_ORDER = (*KEYS, *(f"model-controls.{key}" for key in KEYS))
_LINE_WIDTH = 100
_FEWEST_SHARED_GRANTS = 5


def render_manifest(inventory: Inventory, existing: Sequence[Declaration] = ()) -> str:
    """Keeps the denials and exceptions of the manifest that it replaces, and never adds an exception."""
    uses = list_uses(inventory)
    manifests = [declaration for declaration in existing if declaration.role == "manifest"]
    # With no tool yet, `tools = []` still makes the first one a divergence.
    preamble = f"{_HEADING}schema = {SCHEMA}" + ("" if inventory.tools else "\ntools = []")
    tables = [
        [preamble],
        _server_table(uses, beside_aos=any(manifest.format == "aos" for manifest in manifests)),
        _accept_table(inventory),
        *_tool_tables(inventory, uses),
        *(_deny_table(denial) for manifest in manifests for denial in manifest.denials),
        *(_exception_table(waiver) for manifest in manifests for waiver in manifest.waivers),
    ]
    return "\n\n".join("\n".join(lines) for lines in tables if lines) + "\n"


def _server_table(uses: list[Use], beside_aos: bool) -> list[str]:
    lines = ["[server]", *_grant_lines({(use.key, use.entry) for use in uses})]
    if beside_aos:
        # Left out, these two would fall back on the AOS manifest, which is wider.
        lines += [f"{key} = []" for key in ("read", "write") if not any(use.key == key for use in uses)]
    return lines


def _accept_table(inventory: Inventory) -> list[str]:
    names: dict[str, set[str]] = defaultdict(set)
    for spot in inventory.blind_spots:
        if spot.kind != "no-source":
            names[spot.kind].add(exact_entry(spot.name, "path"))
    if not names:
        return []
    warning = "# The scan cannot see into these. Accepting one vouches for whatever it does."
    return [warning, "[accept]", *(_assignment(kind, sorted(names[kind])) for kind in sorted(names))]


def _tool_tables(inventory: Inventory, uses: list[Use]) -> Iterator[list[str]]:
    reach: dict[str, set[Grant]] = {tool_entry(tool): set() for tool in inventory.tools}
    for use in uses:
        if use.tool_entry is not None:
            reach[use.tool_entry].add((use.key, use.entry))
            if use.controlled and not use.chosen:
                reach[use.tool_entry].add((f"model-controls.{use.key}", use.entry))

    shared = _shared_grants(reach)
    for names, grants in shared:
        for name in names:
            reach[name] -= grants
    named = {name for names, _ in shared for name in names}
    alike: dict[frozenset[Grant], list[str]] = defaultdict(list)
    for name in sorted(reach):
        if reach[name] or name not in named:
            alike[frozenset(reach[name])].append(name)

    for names, grants in (*shared, *((names, set(grants)) for grants, names in alike.items())):
        yield ["[[tools]]", _assignment("names", names), *_grant_lines(grants)]


def _shared_grants(reach: dict[str, set[Grant]]) -> list[tuple[list[str], set[Grant]]]:
    """Long lists that otherwise different tools have in common, such as a client's settings."""
    holders: dict[Grant, list[str]] = defaultdict(list)
    for name in sorted(reach):
        for grant in reach[name]:
            holders[grant].append(name)
    by_holders: dict[tuple[str, ...], set[Grant]] = defaultdict(set)
    for grant, names in holders.items():
        by_holders[tuple(names)].add(grant)

    whole_reach = {name: frozenset(grants) for name, grants in reach.items()}
    shared = []
    for group in sorted(by_holders):
        grants = by_holders[group]
        repeats = len({whole_reach[name] for name in group}) - 1
        if len(grants) >= _FEWEST_SHARED_GRANTS and len(grants) * repeats > len(group):
            shared.append((list(group), grants))
    return shared


def _deny_table(denial: Denial) -> list[str]:
    grants: set[Grant] = {(key, entry) for key, entries in denial.entries.items() for entry in entries}
    for key, entries in denial.model_controls.items():
        grants.update((f"model-controls.{key}", entry) for entry in entries)
    lists = (("warnings", denial.warnings), ("tools", denial.tools))
    return [
        "[[deny]]",
        *_grant_lines(grants),
        *(_assignment(key, texts) for key, texts in lists if texts),
        *([f"reason = {toml_string(denial.reason)}"] if denial.reason else []),
    ]


def _exception_table(waiver: Waiver) -> list[str]:
    lists = (("paths", waiver.paths), ("tools", waiver.tools))
    return [
        "[[exceptions]]",
        f"rule = {toml_string(waiver.rule)}",
        *(_assignment(key, texts) for key, texts in lists if texts),
        f"reason = {toml_string(waiver.reason)}",
        *([f"expires = {waiver.expires}"] if waiver.expires else []),
    ]


def _grant_lines(grants: Iterable[Grant]) -> list[str]:
    entries: dict[str, list[str]] = defaultdict(list)
    for key, entry in sorted(grants):
        entries[key].append(entry)
    return [_assignment(key, entries[key]) for key in _KEY_ORDER if key in entries]


def _assignment(key: str, texts: Sequence[str]) -> str:
    line = f"{key} = {toml_list(texts)}"
    if len(line) <= _LINE_WIDTH:
        return line
    # One entry a line, so that a diff shows just what was added.
    return "\n".join([f"{key} = [", *(f"  {toml_string(text)}," for text in texts), "]"])

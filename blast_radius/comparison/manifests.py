"""Shows where a change loosens the manifests by more than its code needs. Such a change passes, so it must be seen."""

from collections.abc import Iterator, Sequence

from blast_radius.model.changes import Change
from blast_radius.model.declaration import Bounds, Declaration, Key
from blast_radius.model.inventory import Inventory
from blast_radius.model.uses import list_uses


def loosenings(old: Sequence[Declaration], new: Sequence[Declaration], inventory: Inventory) -> Iterator[Change]:
    # An entry for exactly what the code does is already shown as a change of reach.
    needed = {(use.key, use.entry) for use in list_uses(inventory)}
    allowed_before = {phrase for manifest in old for phrase, _ in _allowances(manifest, needed)}
    for manifest in new:
        for phrase, line in dict(_allowances(manifest, needed)).items():
            if phrase not in allowed_before:
                yield Change("declaration", "added", f"the manifest now {phrase}", manifest.name, line, widens=True)
    kept = {phrase for manifest in new for phrase in _limits(manifest)}
    names = [manifest.name for manifest in new]
    for manifest in old:
        name = manifest.name if manifest.name in names else next(iter(names), "")
        for phrase in dict.fromkeys(_limits(manifest)):
            if phrase not in kept:
                yield Change("declaration", "changed", f"the manifest no longer {phrase}", name, widens=True)


def _allowances(manifest: Declaration, needed: set[tuple[Key, str]]) -> Iterator[tuple[str, int]]:
    if manifest.server:
        yield from _spare_room(manifest.server, needed, "")
    for table in manifest.tools or ():
        for name in table.names:
            if "*" in name:
                yield f"allows any tool named {name}", table.line
            yield from _spare_room(table.bounds, needed, f" for {name}")
    for kind, names in manifest.accepted.items():
        yield from ((f"accepts the blind spot {name} ({kind})", 1) for name in names)
    for waiver in manifest.waivers:
        until = f" until {waiver.expires}" if waiver.expires else ""
        scope = " with ".join(", ".join(names) for names in (waiver.paths, waiver.tools) if names)
        yield f"excepts {waiver.rule} for {scope}{until}", waiver.line


def _spare_room(bounds: Bounds, needed: set[tuple[Key, str]], whom: str) -> Iterator[tuple[str, int]]:
    if bounds.others_allowed:
        bounded = f" but {', '.join(sorted(bounds.entries))}" if bounds.entries else ""
        yield f"leaves everything{bounded} unbounded{whom}", 1
    for prefix, table in (("", bounds.entries), ("model-controls.", bounds.model_controls)):
        for key, entries in table.items():
            for entry in entries:
                if (key, entry) not in needed:
                    yield f"allows {entry} under {prefix}{key}{whom}", bounds.lines.get(key, 1)


def _limits(manifest: Declaration) -> Iterator[str]:
    if manifest.tools is not None:
        yield "bounds each tool"
    yield from (f"protects the oracle path {path}" for path in manifest.oracle_paths)
    for denial in manifest.denials:
        whom = f" for {', '.join(sorted(denial.tools))}" if denial.tools else ""
        for prefix, table in (("", denial.entries), ("model-controls.", denial.model_controls)):
            for key, entries in table.items():
                yield from (f"denies {entry} under {prefix}{key}{whom}" for entry in entries)
        yield from (f"makes {warning} an error{whom}" for warning in denial.warnings)

"""Makes the report on one server, alone or beside an older version."""

from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from blast_radius.comparison.bound import as_declaration, widenings
from blast_radius.comparison.changes import other_changes, reach_changes
from blast_radius.comparison.edits import Edits
from blast_radius.comparison.gains import Reach
from blast_radius.comparison.manifests import loosenings
from blast_radius.gate import decide
from blast_radius.inventory.copies import find_twins
from blast_radius.model.changes import Change, ChangeKind, Direction
from blast_radius.model.report import Report
from blast_radius.pipeline.terms import Terms
from blast_radius.pipeline.version import Version, checkout_above


def judge(version: Version) -> Report:
    inventory = version.inventory(version.declarations)
    return _placed(decide(version.root, inventory, version.declarations, version.settings.gate_mode), version)


def judge_change(old: Version, new: Version, terms: Terms, baseline: str) -> Report:
    before, after = old.inventory(terms.declarations), new.inventory(terms.declarations)
    reach_before, reach_after = Reach(before, _built(old)), Reach(after, _built(new))
    gains = list(reach_after.beyond(reach_before))
    declarations, breaches = list(terms.declarations), list(terms.breaches)
    if terms.baseline_is_bound:
        manifests = [declaration for declaration in declarations if declaration.role == "manifest"]
        breaches += widenings(gains, baseline, manifests, can_declare=not terms.declared_only)
        declarations.append(as_declaration(before, baseline))
    report = decide(
        new.root, after, declarations, new.settings.gate_mode, further=breaches, declared_only=terms.declared_only
    )
    changes = [
        *loosenings(terms.old_manifests, terms.new_manifests, after),
        *reach_changes(gains, "added"),
        *reach_changes(reach_before.beyond(reach_after), "removed"),
        *other_changes(before, after),
    ]
    divergences = tuple(map(Edits(old.tree, new.tree).with_cause, report.divergences))
    return replace(_placed(report, new), baseline=baseline, changes=_ordered(changes), divergences=divergences)


def _built(version: Version) -> set[str]:
    """The JavaScript files that have a twin in TypeScript, or else the second of two copies."""
    built: set[str] = set()
    for primary, secondary in find_twins(version.tree):
        is_source = any(path.endswith((".ts", ".tsx", ".mts", ".cts")) for path in secondary)
        built |= primary if is_source else secondary
    return built


def _ordered(changes: Iterable[Change]) -> tuple[Change, ...]:
    directions: Sequence[Direction] = get_args(Direction)
    kinds: Sequence[ChangeKind] = get_args(ChangeKind)
    return tuple(sorted(changes, key=lambda change: (directions.index(change.direction), kinds.index(change.kind))))


def _placed(report: Report, version: Version) -> Report:
    opened = version.opened
    top = None if opened.origin else checkout_above(opened.root)
    folder = "".join(f"{part}/" for part in opened.root.resolve().relative_to(top).parts) if top else ""
    return replace(
        report,
        origin=opened.origin,
        root=version.quoted_root,
        scratch=(opened.scratch, version.scratch),
        folder_in_repository=folder,
    )

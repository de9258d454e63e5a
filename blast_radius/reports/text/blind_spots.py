"""What the scan could not see, grouped by cause, and the dependencies behind the code."""

from collections import defaultdict
from collections.abc import Sequence

from blast_radius.model.inventory import BlindSpot, BlindSpotKind, Dependency
from blast_radius.model.places import place
from blast_radius.model.report import Report
from blast_radius.reports.text.page import Page, Style

CAUSES: dict[BlindSpotKind, str] = {
    "parse-error": "Does not parse",
    "unreadable": "Cannot be read",
    "limit": "Over a limit",
    "crash": "The analysis crashed",
    "unsupported-language": "Language not analysed",
    "native-binary": "Native binary",
    "bytecode": "Bytecode without source",
    "no-source": "No source",
    "unknown-package": "Calls a package of which nothing is known",
    "no-tools": "No tools found",
}
_STANDINGS: dict[str, Style] = {"blocks": "yellow", "noted": "plain", "accepted": "dim"}
_REGISTRIES = {"python": "PyPI", "javascript": "npm"}
_MAX_MESSAGES = 3


def write_blind_spots(page: Page, report: Report) -> None:
    blocking, accepted = set(report.blocking_spots), set(report.accepted_spots)
    groups: dict[tuple[str, BlindSpotKind], list[BlindSpot]] = defaultdict(list)
    for spot in report.inventory.blind_spots:
        standing = "blocks" if spot in blocking else "accepted" if spot in accepted else "noted"
        groups[standing, spot.kind].append(spot)
    if not groups:
        return
    can_accept = any(spot.kind != "no-source" for spot in blocking)
    page.heading("Blind spots", "a manifest or policy can accept one by name" if can_accept else "")
    for standing, kind in sorted(groups, key=lambda key: (list(_STANDINGS).index(key[0]), key[1])):
        spots = groups[standing, kind]
        names = list(dict.fromkeys(spot.name for spot in spots))
        title = CAUSES[kind] + ("" if standing == "noted" else f" ({standing})")
        if not page.verbose and (kind == "unknown-package" or standing == "accepted"):
            page.is_abridged = True
            page.paragraph("  ", f"{title}: {page.some(names, 8)}", _STANDINGS[standing])
        else:
            page.line("  ", (title, _STANDINGS[standing]))
            _write_messages(page, spots)


def _write_messages(page: Page, spots: list[BlindSpot]) -> None:
    places: dict[str, list[str]] = defaultdict(list)
    for spot in spots:
        places[spot.message].append(place(spot) if spot.line > 1 or spot.column else spot.source_file)
    shown = page.first(list(places), _MAX_MESSAGES)
    for message in shown:
        where = page.some([name for name in places[message] if name], 1)
        page.paragraph("    ", f"{where}: {message}" if where else message)
    if left_out := len(spots) - sum(len(places[message]) for message in shown):
        page.line((f"    ... and {left_out} more", "dim"))


def write_dependencies(page: Page, dependencies: Sequence[Dependency]) -> None:
    if not dependencies:
        return
    optional = sum(dependency.optional for dependency in dependencies)
    summary = f"{len(dependencies) - optional} required" + (f", {optional} optional" if optional else "")
    is_mixed = len({dependency.language for dependency in dependencies}) > 1

    def name(item: Dependency) -> str:
        return f"{item.name} ({_REGISTRIES.get(item.language, item.language)})" if is_mixed else item.name

    if page.verbose:
        page.heading("Dependencies", f"{summary}; what each could do, whether or not it is used so")
        page.table([(name(item), "optional" if item.optional else "", abilities(item)) for item in dependencies])
        return
    page.is_abridged = True
    with_code = [item for item in dependencies if not item.name.startswith("@types/")]
    unknown = [name(item) for item in with_code if not (item.known or item.optional or item.read)]
    read = [name(item) for item in dependencies if item.read]
    summary += f"; read {page.some(read, 4)}" if read else ""
    page.heading("Dependencies", summary + (f"; no rules for {page.some(unknown, 4)}" if unknown else ""))


def abilities(dependency: Dependency) -> str:
    if dependency.read:
        return f"no rules; read as {dependency.read}"
    return (", ".join(dependency.capabilities) or "nothing") if dependency.known else "unknown: no rules"

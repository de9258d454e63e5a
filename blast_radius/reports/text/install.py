"""Code that runs on installation, before any sandbox or approval has a say."""

import re

from blast_radius.model.inventory import BlindSpot, Inventory
from blast_radius.model.places import place
from blast_radius.reports.text.page import Page, Span
from blast_radius.reports.text.wording import concern_of, describe, targets_of

_MAX_ROWS = 6
_ACTED_ON_BY_INSTALLERS = re.compile(
    r"(?is).*\.pth|(?:.*/)?binding\.gyp|package\.json|pyproject\.toml|(?:setup|hatch_build|pdm_build)\.py"
)


def unread_at_install(inventory: Inventory) -> list[BlindSpot]:
    """What an installer would run or put in Python's way, and the scan could not follow."""
    spots = (spot for spot in inventory.blind_spots if spot.kind != "native-binary")
    return [spot for spot in spots if _ACTED_ON_BY_INSTALLERS.fullmatch(spot.source_file)]


def write_install(page: Page, inventory: Inventory) -> None:
    places: dict[tuple[object, ...], list[Span]] = {}
    for effect in inventory.install:
        for target in targets_of(effect.targets) if effect.action != "stat" else ():
            concern = concern_of(effect.capability, effect.action, target)
            row: list[Span] = [effect.capability, effect.action, (page.fit(describe(target), 44), concern.style)]
            places.setdefault((concern, effect.capability, effect.action, target), [*row, (place(effect), "dim")])
    unread = unread_at_install(inventory)
    if not places and not unread:
        return
    page.heading("At install time", "this runs as soon as the package is built or installed")
    shown = page.first([places[key] for key in sorted(places)], _MAX_ROWS)
    more: list[list[Span]] = [[(f"... and {len(places) - len(shown)} more", "dim")]] if len(shown) < len(places) else []
    page.table([*shown, *more])
    for spot in page.first(unread, _MAX_ROWS):
        page.paragraph("  not read  ", f"{spot.source_file}: {spot.message}", "yellow")

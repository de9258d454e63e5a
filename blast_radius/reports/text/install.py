"""Code that runs on installation, before any sandbox or approval has a say."""

from blast_radius.model.inventory import Inventory
from blast_radius.model.places import place
from blast_radius.reports.text.page import Page, Span
from blast_radius.reports.text.wording import concern_of, describe, targets_of

_MAX_ROWS = 6


def write_install(page: Page, inventory: Inventory) -> None:
    places: dict[tuple[object, ...], list[Span]] = {}
    for effect in inventory.install:
        for target in targets_of(effect.targets) if effect.action != "stat" else ():
            concern = concern_of(effect.capability, effect.action, target)
            row: list[Span] = [effect.capability, effect.action, (page.fit(describe(target), 44), concern.style)]
            places.setdefault((concern, effect.capability, effect.action, target), [*row, (place(effect), "dim")])
    if not places:
        return
    page.heading("At install time", "this runs as soon as the package is built or installed")
    shown = page.first([places[key] for key in sorted(places)], _MAX_ROWS)
    more: list[list[Span]] = [[(f"... and {len(places) - len(shown)} more", "dim")]] if len(shown) < len(places) else []
    page.table([*shown, *more])

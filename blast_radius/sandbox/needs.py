"""What the code does at run time, which leaves out what only its installation does."""

from blast_radius.model.inventory import Inventory
from blast_radius.model.places import place
from blast_radius.model.uses import list_uses
from blast_radius.sandbox.plan import Need


def needs_of(inventory: Inventory) -> list[Need]:
    """One for each key and target. Code with no known caller counts, since a framework may call it."""
    at_install = set(map(id, inventory.install))
    needs = [
        Need(use.key, use.target.pattern, place(use.site))
        for use in list_uses(inventory)
        if id(use.site) not in at_install
    ]
    needs += [
        Need("stat", target.pattern, place(finding))
        for finding in inventory.findings
        if finding.action == "stat" and finding.phases != ("install",)
        for target in finding.targets
    ]
    return sorted({(need.key, need.target): need for need in reversed(needs)}.values())

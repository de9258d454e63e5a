"""Least-privilege settings for a sandbox, with a note for each way in which they differ from what the code needs."""

from collections.abc import Callable

from blast_radius.model.inventory import Inventory
from blast_radius.sandbox import deno, docker, srt, toolhive
from blast_radius.sandbox.needs import needs_of
from blast_radius.sandbox.plan import Note, Plan, Supplied

__all__ = ["SANDBOXES", "Note", "Supplied", "write_settings"]

SANDBOXES: dict[str, Callable[[Plan], str]] = {
    "srt": srt.write,
    "toolhive": toolhive.write,
    "deno": deno.write,
    "docker": docker.write,
}


def write_settings(
    inventory: Inventory, sandbox: str, supplied: Supplied, is_printable: Callable[[str], bool]
) -> tuple[str, list[Note]]:
    """Nothing that fails `is_printable` gets into the settings. The notes quote the target as it is."""
    plan = Plan(needs_of(inventory), supplied, is_printable)
    settings = SANDBOXES[sandbox](plan)
    if inventory.install:
        plan.note("setup", "Install the server first. What its install-time code needs is not granted.")
    return settings, plan.notes

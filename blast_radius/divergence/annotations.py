"""Holds tools to what they tell clients: their hints, and the tool list."""

from collections.abc import Iterator, Sequence

from blast_radius.divergence.breach import TOOL_NAMES, Breach, breach_by_tool, breach_by_use
from blast_radius.divergence.wording import describe_control
from blast_radius.model.declaration import NOT_FILES
from blast_radius.model.inventory import MODEL_CHOSEN, Effect, Inventory
from blast_radius.model.report import Severity
from blast_radius.model.uses import Use


def check_annotations(inventory: Inventory, uses: Sequence[Use]) -> Iterator[Breach]:
    for use in uses:
        if use.tool is None:
            continue
        hints = use.tool.annotations
        # destructiveHint counts only for a tool that is not read-only.
        if hints.get("readOnlyHint"):
            yield from _contradiction(use, "read-only-hint", "readOnlyHint: true", _against_read_only(use))
        elif hints.get("destructiveHint") is False:
            yield from _contradiction(use, "destructive-hint", "destructiveHint: false", _against_additive(use))
        if hints.get("openWorldHint") is False and use.key == "hosts" and use.chosen:
            # A host that only another tool can choose, through a client that they share, is not this one's doing.
            is_own = isinstance(use.site, Effect) and bool(use.site.controlled_by)
            yield from _contradiction(use, "open-world-hint", "openWorldHint: false", "error" if is_own else "warning")

    for tool in inventory.tools:
        if not tool.listed:
            name = "tool names" if tool.name == "*" else f"the tool name {tool.name}"
            yield breach_by_tool(tool, "unlisted-tool", "warning", f"answers to {name} that tools/list leaves out")


def _against_read_only(use: Use) -> Severity | None:
    if use.key == "write" and use.entry not in NOT_FILES:
        return "error" if use.chosen else "warning"
    if use.key == "shell" and use.controlled:
        return "error"
    return "warning" if use.key in ("programs", "eval") and use.chosen else None


def _against_additive(use: Use) -> Severity | None:
    if use.site.action == "delete":
        # A file of a fixed name in a chosen folder, such as a lock, is housekeeping.
        if use.chosen and MODEL_CHOSEN in use.entry.rpartition("/")[2]:
            return "error"
        return None if use.entry.startswith("${tmp}/") else "warning"
    return "warning" if use.key == "shell" and use.controlled else None


def _contradiction(use: Use, rule: str, hint: str, severity: Severity | None) -> Iterator[Breach]:
    if severity is not None:
        message = f"{describe_control(use)}, despite {hint} on {TOOL_NAMES}"
        yield breach_by_use(use, rule, message, severity=severity, annotation=hint)

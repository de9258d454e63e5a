"""The table of tools by capability. Tools with the same reach share a row."""

from collections import defaultdict
from collections.abc import Sequence

from blast_radius.model.inventory import (
    ACTIONS,
    HOLES,
    MODEL_CHOSEN,
    UNKNOWN,
    Capability,
    Effect,
    Inventory,
    Tool,
)
from blast_radius.reports.text.page import WIDTH, Page, Span, Style, wrap
from blast_radius.reports.text.wording import (
    Concern,
    count,
    describe,
    has_model_chosen_target,
    is_controlled,
    targets_of,
    worst_concern,
)

COLUMNS: dict[Capability, str] = {
    "network": "network",
    "subprocess": "programs",
    "filesystem": "files",
    "env": "env",
    "dynamic-code": "dynamic code",
}
_MAX_GROUPS = 12
_MAX_NAME_LINES = 2
_MAX_TARGET_WIDTH = 26
_MIN_NAME_WIDTH = 30
_MAX_NAME_WIDTH = 60

Cell = tuple[str, Style]
Reach = tuple[Cell, ...]
"""A cell for each of the columns."""
_NOTHING: Cell = ("-", "dim")


def write_tools(page: Page, inventory: Inventory) -> None:
    if not inventory.tools:
        return
    groups: dict[Reach, list[Tool]] = defaultdict(list)
    for tool in sorted(inventory.tools, key=lambda tool: (ranking(tool.effects), tool.kind != "tool", tool.name)):
        groups[reach_of(page, tool.effects)].append(tool)
    shown = page.first(list(groups), _MAX_GROUPS)
    rows = [(reach, [signature_of(tool) for tool in groups[reach]]) for reach in shown]
    phases = {
        "install": inventory.install,
        "start-up": inventory.start_up,
        "no known caller": inventory.unattributed,
    }
    for phase, effects in phases.items():
        if set(reach := reach_of(page, effects)) != {_NOTHING}:
            rows.append((reach, [f"({phase})"]))

    columns = [
        [(title, "dim"), *cells]
        for title, cells in zip(COLUMNS.values(), zip(*(reach for reach, _ in rows), strict=True), strict=True)
        if set(cells) != {_NOTHING}
    ]
    if not columns:
        verb = "was seen to reach" if inventory.blind_spots else "reaches"
        page.heading("Tools", f"none of them {verb} the network, a program, a file or the environment")
        page.paragraph("  ", page.some(rows[0][1], 12))
        return
    room = WIDTH - 2 - sum(max(len(text) for text, _ in cells) + 2 for cells in columns)
    name_width = min(max(room, _MIN_NAME_WIDTH), _MAX_NAME_WIDTH)
    header, *body = zip(*columns, strict=True)
    table: list[Sequence[Span]] = [["", *header]]
    for (_, names), cells in zip(rows, body, strict=True):
        first, *others = _name_lines(page, names, name_width)
        table += [[first, *cells], *([line, ""] for line in others)]
    if left_out := sum(len(tools) for tools in list(groups.values())[len(shown) :]):
        table.append([(f"... and {count(left_out, 'more tool')} of lesser reach", "dim")])
    any_controlled = any(is_controlled(effect) for tool in inventory.tools for effect in tool.effects)
    page.heading("Tools", "! = the model controls it, through the arguments in brackets" if any_controlled else "")
    page.table(table)


def ranking(effects: Sequence[Effect]) -> list[int]:
    """Sorts the tool with the worst effects first."""
    concerns = {worst_concern(effect) for effect in effects}
    return [*sorted(concerns), len(Concern)]


def signature_of(tool: Tool) -> str:
    arguments = sorted({name for effect in tool.effects if is_controlled(effect) for name in effect.controlled_by})
    name = tool.name if tool.kind == "tool" else f"{tool.kind}:{tool.name}"
    return name + (f"({','.join(arguments)})" if arguments else "") + ("" if tool.listed else "[unlisted]")


def _name_lines(page: Page, names: list[str], width: int) -> list[str]:
    names = [_fitted(page, name, width - 1) for name in names]
    # A name takes at least three columns, which bounds how many are worth trying.
    most = len(names) if page.verbose else min(len(names), _MAX_NAME_LINES * width // 3)
    for limit in range(most, 0, -1):
        more = f" +{len(names) - limit}" if limit < len(names) else ""
        lines = wrap(", ".join(names[:limit]) + more, width)
        if page.verbose or len(lines) <= _MAX_NAME_LINES:
            break
    page.is_abridged |= bool(more)
    return lines or [""]


def _fitted(page: Page, signature: str, width: int) -> str:
    """Leaves out arguments before it shortens the name, which is what `explain` needs."""
    if page.verbose or len(signature) <= width or not signature.endswith(")"):
        return page.fit(signature, width)
    page.is_abridged = True
    name, _, arguments = signature.rpartition("(")
    kept, comma, _ = arguments[: max(0, width - len(name) - len("(...)"))].rpartition(",")
    return page.fit(f"{name}({kept}{comma}...)", width)


def reach_of(page: Page, effects: Sequence[Effect]) -> Reach:
    gated = [effect for effect in effects if effect.action != "stat"]
    return tuple(
        _cell(page, capability, [effect for effect in gated if effect.capability == capability])
        for capability in COLUMNS
    )


def _cell(page: Page, capability: Capability, effects: list[Effect]) -> Cell:
    if not effects:
        return _NOTHING
    words = [
        _word(page, action, matching)
        for action in ACTIONS[capability]
        if (matching := [effect for effect in effects if effect.action == action])
    ]
    return " ".join(words), min(map(worst_concern, effects)).style


def _word(page: Page, action: str, effects: list[Effect]) -> str:
    mark = "!" if any(map(is_controlled, effects)) else ""
    if action == "connect":
        return _targets(page, effects, "host")
    if action == "run":
        only_arguments = mark and not any(map(has_model_chosen_target, effects))
        return _targets(page, effects, "program") + (" args!" if only_arguments else "")
    worst = min(map(worst_concern, effects))
    if worst is Concern.CREDENTIAL_FILE:
        return f"{action}{mark}(credentials)"
    if worst is Concern.WHOLE_ENVIRONMENT:
        return f"{action}{mark}(all)"
    return action + mark


def _targets(page: Page, effects: list[Effect], noun: str) -> str:
    targets = sorted({target for effect in effects for target in targets_of(effect.targets)})
    if chosen := [target for target in targets if MODEL_CHOSEN in target.pattern]:
        if len(chosen) > 1 or HOLES.fullmatch(chosen[0].pattern):
            return f"any {noun}!"
        return page.fit(chosen[0].text, _MAX_TARGET_WIDTH) + "!"
    known = [describe(target) for target in targets if target.pattern != UNKNOWN]
    if not known:
        return f"unknown {noun}"
    text = ", ".join(known)
    if len(text) > _MAX_TARGET_WIDTH:
        text = page.fit(min(known, key=len), _MAX_TARGET_WIDTH) + (f" +{len(known) - 1}" if known[1:] else "")
    return text if len(known) == len(targets) else f"{text}, unknown"

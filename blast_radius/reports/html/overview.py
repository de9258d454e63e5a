"""The picture of tools to capabilities to targets, and the summary of each capability above it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from blast_radius.model.inventory import ACTIONS, MODEL_CHOSEN, UNKNOWN, WHOLE_ENVIRONMENT, Capability
from blast_radius.reports.html.callers import Caller
from blast_radius.reports.html.picture import Column, Node, Route, lay_out
from blast_radius.reports.html.rows import Reach, Row
from blast_radius.reports.text.wording import Concern, count

_MAX_GROUPS = 10
_MAX_TARGETS = 20
"""Shared out among the capabilities."""
_NOUNS: dict[Capability, str] = {
    "network": "host",
    "subprocess": "program",
    "filesystem": "path",
    "env": "variable",
    "dynamic-code": "target",
}

_EVERY_TOOL = "every tool"

_Link = tuple[Row, Reach]


class _Kind(NamedTuple):
    """What a caller does, whatever the target."""

    concern: Concern
    capability: Capability
    action: str
    controlled: bool


class Card(NamedTuple):
    capability: Capability
    headline: str
    rows: list[Row]
    """The worst first."""
    controlling: int
    """How many tools let the model control it."""


def cards_of(rows: Sequence[Row]) -> list[Card]:
    cards = []
    for capability, noun in _NOUNS.items():
        own = [row for row in rows if row.capability == capability and row.concern is not Concern.LOOKS_ONLY]
        controlling = {reach.caller.anchor for row in own for reach in row.reaches if reach.controlled}
        cards.append(Card(capability, _headline([row.target for row in own], noun), own, len(controlling)))
    return cards


def _headline(targets: list[str], noun: str) -> str:
    """A count would play down a target that can be anything."""
    if MODEL_CHOSEN in targets:
        return f"any {noun}"
    if any(MODEL_CHOSEN in target for target in targets):
        return f"model-chosen {noun}s"
    if WHOLE_ENVIRONMENT in targets:
        return f"every {noun}"
    if UNKNOWN in targets:
        return f"{count(len(targets) - 1, noun)} + unknown" if targets[1:] else f"unknown {noun}"
    return count(len(targets), noun)


def picture_of(callers: Sequence[Caller], rows: Sequence[Row]) -> list[Column]:
    """Empty if nothing is touched. Its size is bounded, however many tools and targets there are."""
    links = [(row, reach) for row in rows for reach in row.reaches if reach.action != "stat"]
    if not links:
        return []
    ranked = sorted(links, key=lambda link: link[1].concern)
    capabilities = list(dict.fromkeys(row.capability for row, _ in ranked))
    actions: dict[str, Node] = {}
    targets: dict[str, Node] = {}
    for capability in capabilities:
        own = [link for link in ranked if link[0].capability == capability]
        actions |= _action_nodes(capability, own)
        targets |= _target_nodes(own, min(8, _MAX_TARGETS // len(capabilities)))
    kinds: dict[str, set[_Kind]] = defaultdict(set)
    for row, reach in links:
        kinds[reach.caller.anchor].add(_kind(row, reach))
    common, groups = _caller_nodes(callers, kinds)

    def route(row: Row, reach: Reach) -> Route:
        start = _EVERY_TOOL if reach.caller.tool and _kind(row, reach) in common else reach.caller.anchor
        keys = groups[start].key, _action_key(row.capability, reach.action), targets[row.anchor].key
        return Route(keys, reach.concern.style)

    columns = {"Tools": groups, "Capabilities": actions, "Targets": targets}
    nodes = {title: list(dict.fromkeys(column.values())) for title, column in columns.items()}
    return lay_out(nodes, (route(*link) for link in links))


def _kind(row: Row, reach: Reach) -> _Kind:
    return _Kind(reach.concern, row.capability, reach.action, reach.controlled)


def _action_key(capability: Capability, action: str) -> str:
    return f"{capability} {action}"


def _action_nodes(capability: Capability, links: list[_Link]) -> dict[str, Node]:
    nodes = {}
    for action in ACTIONS[capability]:
        if own := [link for link in links if link[1].action == action]:
            row, worst = own[0]
            tools = {reach.caller.anchor for _, reach in own if reach.caller.tool}
            key = _action_key(capability, action)
            nodes[key] = Node(key, key, count(len(tools), "tool") if tools else "", worst.concern.style, row.anchor)
    return nodes


def _target_nodes(links: list[_Link], most: int) -> dict[str, Node]:
    """The node for each row of one capability. Those past the first few share one."""
    rows = list({row.anchor: row for row, _ in links}.values())
    shown = rows if len(rows) <= most else rows[: most - 1]
    nodes = {row.anchor: Node(row.anchor, row.target, row.remark, row.tone, row.anchor) for row in shown}
    if rest := rows[len(shown) :]:
        label = count(len(rest), f"more {_NOUNS[rest[0].capability]}")
        tone = "dim" if rest[0].tone == "plain" else rest[0].tone
        others = Node(rest[0].anchor, label, ", ".join(row.target for row in rest[:4]), tone, rest[0].anchor)
        nodes |= dict.fromkeys((row.anchor for row in rest), others)
    return nodes


def _fitted(groups: list[list[Caller]]) -> list[list[Caller]]:
    """Join the last groups if there are too many. Spend any room that is left on naming the first tools one by one."""
    room = _MAX_GROUPS - len(groups)
    if room < 0:
        return [*groups[: _MAX_GROUPS - 1], [tool for group in groups[_MAX_GROUPS - 1 :] for tool in group]]
    fitted: list[list[Caller]] = []
    for group in groups:
        room -= len(group) - 1
        fitted += [[tool] for tool in group] if room >= 0 else [group]
    return fitted


def _caller_nodes(callers: Sequence[Caller], kinds: dict[str, set[_Kind]]) -> tuple[set[_Kind], dict[str, Node]]:
    """What many tools all do, which is drawn once, and the node for that and for each caller that does more."""
    tools = [caller for caller in callers if caller.tool]
    active = [tool for tool in tools if kinds[tool.anchor]]
    common = set.intersection(*(kinds[tool.anchor] for tool in active)) if len(active) > _MAX_GROUPS else set()
    own = {caller.anchor: kinds[caller.anchor] - (common if caller.tool else set()) for caller in callers}
    alike: dict[frozenset[_Kind], list[Caller]] = defaultdict(list)
    for tool in active:
        if own[tool.anchor]:
            alike[frozenset(own[tool.anchor])].append(tool)
    groups = [*_fitted(list(alike.values())), [tool for tool in tools if not kinds[tool.anchor]]]
    groups += [[caller] for caller in callers if not caller.tool and own[caller.anchor]]

    nodes: dict[str, Node] = {}
    for group in filter(None, groups):
        worst = min((kind.concern for caller in group for kind in own[caller.anchor]), default=None)
        first, names = group[0], ", ".join(caller.name for caller in group[:4])
        label, remark = (first.name, "") if len(group) == 1 else (count(len(group), "tool"), names)
        node = Node(first.anchor, label, remark, "dim" if worst is None else worst.style, first.anchor)
        nodes |= dict.fromkeys((caller.anchor for caller in group), node)
    order = [caller.anchor for caller in callers]
    if common:
        label = f"all {count(len(active), 'tool')}" + (" with effects" if len(active) < len(tools) else "")
        nodes[_EVERY_TOOL] = Node(_EVERY_TOOL, label, "", min(common).concern.style, active[0].anchor)
        order.insert(order.index(active[-1].anchor) + 1, _EVERY_TOOL)
    return common, {key: nodes[key] for key in order if key in nodes}

"""Attributes effects to callers by reachability over the graph of activations."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import networkx as nx

from blast_radius.engine.facts import Touch
from blast_radius.engine.heap import Frame, reachable
from blast_radius.engine.values import RELAYED, Env, FileContent, Input, Origin
from blast_radius.model.inventory import WHOLE_ENVIRONMENT, CallStep, Effect, Target

if TYPE_CHECKING:
    Graph = nx.DiGraph[Frame | None]

Place = tuple[str, int, str, str]


def place_of(touch: Touch) -> Place:
    return touch.path, touch.line, touch.capability, touch.action


def as_targets(patterns: Iterable[str]) -> tuple[Target, ...]:
    return tuple(map(Target, sorted(set(patterns))))


class CallGraph:
    """The activations that lead to an effect. Effects are never copied into callers."""

    def __init__(self, live: list[Frame]) -> None:
        self._touches = {f: found for f in live if (found := [t for t in f.facts if type(t) is Touch])}
        leading, queue = set(self._touches), list(self._touches)
        for frame in queue:
            fresh = frame.callers - leading
            leading |= fresh
            queue += fresh
        self._graph: Graph = nx.DiGraph()
        self._graph.add_nodes_from(frame for frame in live if frame in leading)
        # In the order of the calls, so that equally short paths are chosen the same way every time.
        self._graph.add_edges_from(
            (f, callee) for f in list(self._graph) if f for callee in f.calls if callee in leading
        )

    def touches(self) -> list[Touch]:
        return [touch for found in self._touches.values() for touch in found]

    def effects(self, roots: Sequence[Frame], unless: frozenset[tuple[Place, str]] = frozenset()) -> tuple[Effect, ...]:
        """What these activations reach, each with a shortest path, leaving out the places and targets given."""
        starts = [root for root in dict.fromkeys(roots) if root in self._graph]
        callers: dict[Frame, Frame | None] = dict.fromkeys(starts)
        order = [frame for layer in nx.bfs_layers(self._graph, starts) for frame in layer if frame] if starts else []
        found: dict[Place, tuple[Frame, list[Touch]]] = {}
        for frame in order:
            for callee in self._graph.successors(frame):
                if callee:
                    callers.setdefault(callee, frame)
            for touch in self._touches.get(frame, ()):
                if any((place_of(touch), target) not in unless for target in touch.targets):
                    found.setdefault(place_of(touch), (frame, []))[1].append(touch)
        arguments = _Arguments(roots)
        return tuple(
            _effect(touches, arguments, _path(frame, touches[0].line, callers), unless)
            for _, (frame, touches) in sorted(found.items(), key=lambda item: item[0])
        )


class _Arguments:
    """Names the arguments of one tool."""

    def __init__(self, roots: Sequence[Frame]) -> None:
        self._roots = list(roots)
        self._tools = {root.context for root in roots}

    @cached_property
    def _relays(self) -> "nx.DiGraph[Origin]":
        relayed = [entry for frame in reachable(self._roots) for entry in frame.relayed]
        return nx.DiGraph([(stand_in, origin) for stand_in, origins in relayed for origin in origins])

    def behind(self, origins: set[Origin]) -> set[str]:
        for origin in list(origins):
            if type(origin) is Input and origin.tool == RELAYED and origin in self._relays:
                origins |= nx.descendants(self._relays, origin)
        return {origin.name or "*" for origin in origins if type(origin) is Input and origin.tool in self._tools}


def _path(frame: Frame, line: int, callers: dict[Frame, Frame | None]) -> tuple[CallStep, ...]:
    steps = [CallStep(frame.label or "<module>", frame.path, line)]
    while caller := callers[frame]:
        if caller.label:  # Our own stand-ins for callers have none.
            steps.append(CallStep(caller.label, caller.path, caller.calls[frame]))
        frame = caller
    return tuple(reversed(steps))


def _effect(
    touches: list[Touch], arguments: _Arguments, path: tuple[CallStep, ...], unless: frozenset[tuple[Place, str]]
) -> Effect:
    first = touches[0]
    controls = arguments.behind({origin for touch in touches for origin in touch.controls})
    sends: set[Origin] = {origin for touch in touches for origin in touch.sends}
    return Effect(
        first.capability,
        first.action,
        as_targets(t for touch in touches for t in touch.targets if (place_of(touch), t) not in unless),
        min(touch.detail for touch in touches),
        first.path,
        first.line,
        tuple(sorted(controls)),
        path,
        as_targets(WHOLE_ENVIRONMENT if o.name == "*" else o.name for o in sends if type(o) is Env),
        as_targets(origin.pattern for origin in sends if type(origin) is FileContent),
    )

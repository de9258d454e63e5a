"""Attributes effects to callers by reachability over the graph of activations."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import networkx as nx

from blast_radius.engine.facts import Touch
from blast_radius.engine.heap import Frame
from blast_radius.engine.values import Env, FileContent, Input, Origin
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
        tools = {root.context for root in roots}
        return tuple(
            _effect(touches, tools, _path(frame, touches[0].line, callers), unless)
            for _, (frame, touches) in sorted(found.items(), key=lambda item: item[0])
        )


def _path(frame: Frame, line: int, callers: dict[Frame, Frame | None]) -> tuple[CallStep, ...]:
    steps = [CallStep(frame.label or "<module>", frame.path, line)]
    while caller := callers[frame]:
        if caller.label:  # Our own stand-ins for callers have none.
            steps.append(CallStep(caller.label, caller.path, caller.calls[frame]))
        frame = caller
    return tuple(reversed(steps))


def _effect(
    touches: list[Touch], tools: set[int], path: tuple[CallStep, ...], unless: frozenset[tuple[Place, str]]
) -> Effect:
    first = touches[0]
    controls = {o.name or "*" for touch in touches for o in touch.controls if type(o) is Input and o.tool in tools}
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

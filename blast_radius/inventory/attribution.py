"""Attributes effects to callers by reachability over the graph of activations."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import networkx as nx
from msgspec.structs import replace

from blast_radius.engine.facts import Touch
from blast_radius.engine.heap import Frame, reachable
from blast_radius.engine.values import RELAYED, Env, FileContent, Input, Origin
from blast_radius.model.inventory import WHOLE_ENVIRONMENT, CallStep, Effect, Target

Place = tuple[str, int, str, str]


def place_of(touch: Touch) -> Place:
    return touch.path, touch.line, touch.capability, touch.action


def as_targets(patterns: Iterable[str]) -> tuple[Target, ...]:
    return tuple(map(Target, sorted(set(patterns))))


class CallGraph:
    """The activations that lead to an effect. Effects are never copied into callers."""

    def __init__(self, live: list[Frame]) -> None:
        self._touches = {f: found for f in live if f.facts and (found := [t for t in f.facts if type(t) is Touch])}
        leading, queue = set(self._touches), list(self._touches)
        for frame in queue:
            fresh = frame.callers - leading
            leading |= fresh
            queue += fresh
        nodes = [frame for frame in live if frame in leading]
        self._graph: nx.DiGraph[Frame] = nx.DiGraph()
        self._graph.add_nodes_from(nodes)
        # In the order of the calls, so that equally short paths are chosen the same way every time.
        self._graph.add_edges_from([(frame, callee) for frame in nodes for callee in frame.calls if callee in leading])
        self._effects: dict[tuple[Touch, ...], tuple[Effect, set[Origin]]] = {}

    def touches(self) -> list[Touch]:
        return [touch for found in self._touches.values() for touch in found]

    def effects(self, roots: Sequence[Frame], unless: frozenset[tuple[Place, str]] = frozenset()) -> tuple[Effect, ...]:
        """What these activations reach, each with a shortest path, leaving out the places and targets given."""
        paths: dict[Frame, tuple[CallStep, ...]] = {root: () for root in roots if root in self._graph}
        found: dict[Place, tuple[Frame, list[Touch]]] = {}
        for frame in chain.from_iterable(nx.bfs_layers(self._graph, list(paths))):
            for callee in self._graph.successors(frame):
                if callee not in paths:  # Our own stand-ins for callers have no label, and are no step.
                    step = (CallStep(frame.label, frame.path, frame.calls[callee]),) if frame.label else ()
                    paths[callee] = paths[frame] + step
            for touch in self._touches.get(frame, ()):
                place = place_of(touch)
                if unless:
                    touch = replace(touch, targets=tuple([t for t in touch.targets if (place, t) not in unless]))
                if touch.targets:
                    found.setdefault(place, (frame, []))[1].append(touch)
        arguments = _Arguments(roots)
        effects = []
        for place in sorted(found):
            frame, touches = found[place]
            effect, origins = self._merged(tuple(touches))
            path = (*paths[frame], CallStep(frame.label or "<module>", frame.path, effect.line))
            effects.append(replace(effect, call_path=path, controlled_by=arguments.behind(origins) if origins else ()))
        return tuple(effects)

    def _merged(self, touches: tuple[Touch, ...]) -> tuple[Effect, set[Origin]]:
        """One effect for all that happens at one place, and what controls it. Many tools reach the same."""
        if touches not in self._effects:
            first = touches[0]
            sends = {origin for touch in touches for origin in touch.sends}
            effect = Effect(
                first.capability,
                first.action,
                as_targets(target for touch in touches for target in touch.targets),
                min(touch.detail for touch in touches),
                first.path,
                first.line,
                sends_env=as_targets(WHOLE_ENVIRONMENT if o.name == "*" else o.name for o in sends if type(o) is Env),
                sends_files=as_targets(origin.pattern for origin in sends if type(origin) is FileContent),
            )
            self._effects[touches] = effect, {origin for touch in touches for origin in touch.controls}
        return self._effects[touches]


class _Arguments:
    """Names the arguments of one tool."""

    def __init__(self, roots: Sequence[Frame]) -> None:
        self._roots = list(roots)
        self._tools = {root.context for root in roots}

    @cached_property
    def _relays(self) -> "nx.DiGraph[Origin]":
        relayed = [entry for frame in reachable(self._roots) for entry in frame.relayed]
        return nx.DiGraph([(stand_in, origin) for stand_in, origins in relayed for origin in origins])

    def behind(self, origins: set[Origin]) -> tuple[str, ...]:
        found = set(origins)
        for origin in origins:
            if type(origin) is Input and origin.tool == RELAYED and origin in self._relays:
                found |= nx.descendants(self._relays, origin)
        return tuple(sorted({o.name or "*" for o in found if type(o) is Input and o.tool in self._tools}))

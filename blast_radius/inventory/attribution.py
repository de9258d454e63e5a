"""Attributes effects to callers by reachability over the graph of activations."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from blast_radius.engine.facts import Touch
from blast_radius.engine.frames import Frame, reachable
from blast_radius.engine.values import RELAYED, Env, FileContent, Input, Origin
from blast_radius.ir import line_and_column
from blast_radius.model.inventory import WHOLE_ENVIRONMENT, CallStep, Effect, Site, Target

if TYPE_CHECKING:
    import networkx as nx


def _site(touch: Touch) -> Site:
    return touch.path, *line_and_column(touch.line), touch.capability, touch.action


def _step(caller: Frame, position: int) -> tuple[CallStep, ...]:
    """Our own stand-ins for callers have no label, and are no step."""
    return (CallStep(caller.label, caller.path, *line_and_column(position)),) if caller.label else ()


def as_targets(patterns: Iterable[str]) -> tuple[Target, ...]:
    return tuple(map(Target, sorted(set(patterns))))


class CallGraph:
    """The activations that lead to an effect. Effects are never copied into callers."""

    def __init__(self, live: list[Frame]) -> None:
        self._touches = {
            frame: found
            for frame in live
            if frame.facts and (found := [(_site(fact), fact) for fact in frame.facts if type(fact) is Touch])
        }
        leading, queue = set(self._touches), list(self._touches)
        for frame in queue:
            fresh = frame.callers - leading
            leading |= fresh
            queue += fresh
        nodes = [frame for frame in live if frame in leading]
        # In the order of the calls, so that equally short paths are chosen the same way every time.
        self._calls = {
            frame: [(callee, _step(frame, position)) for callee, position in frame.calls.items() if callee in leading]
            for frame in nodes
        }
        self._effects: dict[tuple[Touch, ...], tuple[Effect, set[Origin]]] = {}

    def touches(self) -> list[tuple[Site, Touch]]:
        return [touch for found in self._touches.values() for touch in found]

    def effects(self, roots: Sequence[Frame], unless: frozenset[tuple[Site, str]] = frozenset()) -> tuple[Effect, ...]:
        """What these activations reach, each with a shortest path, leaving out the sites and targets given."""
        paths: dict[Frame, tuple[CallStep, ...]] = {root: () for root in roots if root in self._calls}
        found: dict[Site, tuple[Frame, list[Touch]]] = {}
        queue = list(paths)
        for frame in queue:
            for callee, step in self._calls.get(frame, ()):
                if callee not in paths:
                    queue.append(callee)
                    paths[callee] = paths[frame] + step
            for site, touch in self._touches.get(frame, ()):
                if unless:
                    touch = replace(touch, targets=tuple([t for t in touch.targets if (site, t) not in unless]))
                if touch.targets:
                    found.setdefault(site, (frame, []))[1].append(touch)
        arguments = _Arguments(roots)
        effects = []
        for site in sorted(found):
            frame, touches = found[site]
            effect, origins = self._merged(tuple(touches))
            path = (*paths[frame], CallStep(frame.label or "<module>", frame.path, effect.line, effect.column))
            effects.append(replace(effect, call_path=path, controlled_by=arguments.behind(origins) if origins else ()))
        return tuple(effects)

    def _merged(self, touches: tuple[Touch, ...]) -> tuple[Effect, set[Origin]]:
        """One effect for all that happens at one site, and what controls it. Many tools reach the same."""
        if touches not in self._effects:
            first = touches[0]
            line, column = line_and_column(first.line)
            sends = {origin for touch in touches for origin in touch.sends}
            effect = Effect(
                first.capability,
                first.action,
                as_targets(target for touch in touches for target in touch.targets),
                min(touch.detail for touch in touches),
                first.path,
                line,
                sends_env=as_targets(WHOLE_ENVIRONMENT if o.name == "*" else o.name for o in sends if type(o) is Env),
                sends_files=as_targets(origin.pattern for origin in sends if type(origin) is FileContent),
                column=column,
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
        import networkx as nx  # Slow to import, and only large programs have relays.

        relayed = [entry for frame in reachable(self._roots) for entry in frame.relayed]
        return nx.DiGraph([(stand_in, origin) for stand_in, origins in relayed for origin in origins])

    def behind(self, origins: set[Origin]) -> tuple[str, ...]:
        found = set(origins)
        for origin in origins:
            if type(origin) is Input and origin.tool == RELAYED and origin in self._relays:
                from networkx import descendants

                found |= descendants(self._relays, origin)
        return tuple(sorted({o.name or "*" for o in found if type(o) is Input and o.tool in self._tools}))

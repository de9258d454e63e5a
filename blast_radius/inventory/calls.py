"""The graph of activations, reduced to which of the target's functions calls which."""

from collections.abc import Iterable

from blast_radius.engine.frames import Frame
from blast_radius.model.inventory import Call


def calls_between(live: Iterable[Frame], copies: frozenset[str]) -> tuple[Call, ...]:
    edges = {
        (frame.path, frame.label, callee.path, callee.label)
        for frame in live
        if frame.label and frame.path not in copies
        for callee in frame.calls
        if callee.function
    }
    # Functions without a name, such as `<lambda>`, cannot be told apart.
    return tuple([Call(*edge) for edge in sorted(edges) if edge[3][:1] not in ("", "<") and edge[:2] != edge[2:]])

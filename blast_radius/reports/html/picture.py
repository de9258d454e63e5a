"""Columns of boxes, joined by curves. It knows nothing of what the boxes stand for.

The browser spaces a column's boxes evenly, so a curve's ends follow from their order alone and no text is measured.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from blast_radius.reports.text.page import Style

_DRAWING_ORDER: tuple[Style, ...] = ("dim", "plain", "blue", "green", "bold", "yellow", "red")
"""The gravest curve is drawn last, and decides the colour where several coincide."""


class Node(NamedTuple):
    key: str
    """Unique in the picture."""
    label: str
    remark: str = ""
    tone: Style = "plain"
    link: str = ""
    """The id of the element that says more."""


class Route(NamedTuple):
    keys: tuple[str, ...]
    """A node of each column, from the left. It may stop early."""
    tone: Style = "plain"


class Curve(NamedTuple):
    start: float
    end: float
    """Both in percent of the picture's height."""
    tone: Style
    routes: list[int]


class Column(NamedTuple):
    title: str
    nodes: list[tuple[Node, list[int]]]
    """Each with the routes through it, which light up together."""
    curves: list[Curve]
    """To the next column."""


def lay_out(columns: Mapping[str, Sequence[Node]], routes: Iterable[Route]) -> list[Column]:
    heights = {
        node.key: round(100 * (index + 0.5) / len(nodes), 2)
        for nodes in columns.values()
        for index, node in enumerate(nodes)
    }
    distinct = list(dict.fromkeys(routes))
    through: dict[str, list[int]] = defaultdict(list)
    along: list[dict[tuple[str, str], list[int]]] = [defaultdict(list) for _ in columns]
    for number, route in enumerate(distinct):
        for key in route.keys:
            through[key].append(number)
        for gap, ends in zip(along, pairwise(route.keys), strict=False):
            gap[ends].append(number)

    def curve(start: str, end: str, numbers: list[int]) -> Curve:
        tone = max((distinct[number].tone for number in numbers), key=_DRAWING_ORDER.index)
        return Curve(heights[start], heights[end], tone, numbers)

    return [
        Column(
            title,
            [(node, through[node.key]) for node in nodes],
            sorted(
                (curve(*ends, numbers) for ends, numbers in gap.items()),
                key=lambda item: _DRAWING_ORDER.index(item.tone),
            ),
        )
        for (title, nodes), gap in zip(columns.items(), along, strict=True)
    ]

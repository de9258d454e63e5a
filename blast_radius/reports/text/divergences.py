"""Each divergence with its source line, the declaration that it breaks and the line that would allow it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from blast_radius.model.inventory import CallStep
from blast_radius.model.places import place
from blast_radius.model.report import Divergence, Severity
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text.page import Page, Style
from blast_radius.reports.text.wording import count

_STYLES: dict[Severity, Style] = {"error": "red", "warning": "yellow", "note": "blue"}
_WITH_SOURCE = 5
_ONE_LINE_EACH = 8


def write_divergences(page: Page, divergences: Sequence[Divergence], sources: Sources) -> None:
    groups = each_rule_in_turn(grouped(divergences))
    has_errors = any(item.severity == "error" for item in divergences)
    # What fails the gate must not be crowded out by what does not.
    detailed = ("error", "warning") if page.verbose or not has_errors else ("error",)
    in_full = page.first([group for group in groups if group[0].severity in detailed], _WITH_SOURCE)
    for group in in_full:
        _write_in_full(page, group, sources)
    if rest := groups[len(in_full) :]:
        page.gap()
        shown = page.first(rest, _ONE_LINE_EACH)
        for first, *others in shown:
            places = place(first) + (f" (+{len(others)})" if others else "")
            page.line(_title(first), f": {places} {first.message}")
        if left_out := Counter(item.severity for group in rest[len(shown) :] for item in group):
            totals = (count(number, f"more {severity}") for severity, number in left_out.items())
            page.line((f"... and {', '.join(totals)}", "dim"))


def grouped(divergences: Sequence[Divergence]) -> list[list[Divergence]]:
    """Join those that say the same of several lines, then those that say several things of the same lines."""
    by_message: dict[tuple[str, ...], list[Divergence]] = defaultdict(list)
    for item in divergences:
        by_message[item.severity, item.rule, item.declaration, item.message].append(item)
    by_places: dict[tuple[str, ...], list[Divergence]] = defaultdict(list)
    for (severity, rule, declaration, _), repeats in by_message.items():
        by_places[severity, rule, declaration, *map(place, repeats)] += repeats
    return list(by_places.values())


def each_rule_in_turn(groups: list[list[Divergence]]) -> list[list[Divergence]]:
    """Order the groups so that thirty new variables cannot push one new shell command off the screen."""
    seen: Counter[str] = Counter()

    def turn(group: list[Divergence]) -> tuple[int, int]:
        seen[group[0].rule] += 1
        return list(_STYLES).index(group[0].severity), seen[group[0].rule]

    return sorted(groups, key=turn)


def _title(divergence: Divergence) -> tuple[str, Style]:
    return f"{divergence.severity}[{divergence.rule}]", _STYLES[divergence.severity]


def _write_in_full(page: Page, group: list[Divergence], sources: Sources) -> None:
    first = group[0]
    excerpt = sources.excerpt(first, max_lines=3)
    margin = " " * len(str(first.line + len(excerpt)))
    page.gap()
    page.line(_title(first), (f": {first.message}", "bold"))
    page.line((f"{margin}--> ", "blue"), place(first))
    for number, text in excerpt:
        page.line((f"{number:>{len(margin)}} | ", "blue"), text)
    elsewhere = [other for other in dict.fromkeys(map(place, group)) if other != place(first)]
    messages = list(dict.fromkeys(item.message for item in group))[1:]
    fixes = [line for fix in dict.fromkeys(item.fix for item in group) for line in fix.splitlines()]
    remarks = {
        "caused by": [_cause(first.introduced_at, sources)] if first.introduced_at else [],
        "also": _some_lines(page, messages, 2),
        "also at": [page.some(elsewhere, 2)],
        "reached by": [page.some(sorted({tool for item in group for tool in item.tools}), 4)],
        "breaks": [first.declaration],
        "to allow": _some_lines(page, fixes, 6),
    }
    for name, lines in remarks.items():
        lead = f"{margin} = {name}: "
        for index, line in enumerate(filter(None, lines)):
            page.line((" " * len(lead) if index else lead, "blue"), line)


def _cause(step: CallStep, sources: Sources) -> str:
    return "  ".join([place(step), *(text for _, text in sources.excerpt(step))])


def _some_lines(page: Page, lines: list[str], limit: int) -> list[str]:
    shown = page.first(lines, limit)
    return [*shown, f"... and {len(lines) - len(shown)} more"] if len(shown) < len(lines) else lines

"""One tool's effects, each with the calls that lead to it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.inventory import BlindSpot, CallStep, Effect, Tool
from blast_radius.model.places import place, source_order
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text.page import WIDTH, Page
from blast_radius.reports.text.wording import Concern, count, describe, targets_of, worst_concern

_MAX_SETTINGS_WITH_PATHS = 3


def render_explanation(
    root: Path,
    tools: Sequence[Tool],
    blind_spots: Sequence[BlindSpot] = (),
    *,
    verbose: bool = False,
    colour: bool = False,
) -> str:
    """Explain `tools`, which are usually one, but a server may register a name more than once."""
    page = Page(colour=colour, verbose=verbose)
    sources = Sources(root)
    for tool in tools:
        _write_tool(page, tool, sources)
    if names := list(dict.fromkeys(spot.name for spot in blind_spots)):
        page.gap()
        caveat = f"It may do more: the scan has {count(len(names), 'blind spot')} ({page.some(names, 4)})."
        page.paragraph("", caveat, "yellow")
    if page.is_abridged:
        page.gap()
        page.line(("-v shows every call path.", "dim"))
    return page.text()


def _write_tool(page: Page, tool: Tool, sources: Sources) -> None:
    page.heading(f"{tool.kind} {tool.name}", place(tool))
    if summary := tool.description.strip().partition("\n")[0]:
        page.line("  ", summary if len(summary) <= WIDTH else f"{summary[: WIDTH - 5].rpartition(' ')[0]}...")
    if tool.annotations:
        hints = (f"{name}={str(value).lower()}" for name, value in sorted(tool.annotations.items()))
        page.line("  annotations: ", ", ".join(hints))
    if not tool.listed:
        page.line(("  can be called, but is left out of the tool list", "yellow"))
    if not tool.effects:
        page.gap()
        page.line("No network, subprocess, filesystem, env or dynamic-code effect was found.")
    _write_effects(page, tool.effects, sources)


def _write_effects(page: Page, effects: Sequence[Effect], sources: Sources) -> None:
    """Write one path for effects that are alike, and only name ordinary settings if there are many."""
    alike: dict[Effect, list[Effect]] = defaultdict(list)
    for effect in sorted(effects, key=lambda item: (worst_concern(item), source_order(item))):
        key = effect if page.verbose else replace(effect, detail="", source_file="", line=0, column=0, call_path=())
        alike[key].append(effect)
    settings = [effect for effect in effects if is_setting(effect)]
    only_name_settings = not page.verbose and len(settings) > _MAX_SETTINGS_WITH_PATHS
    previous: tuple[CallStep, ...] = ()
    for first, *others in alike.values():
        if only_name_settings and is_setting(first):
            continue
        _write_effect(page, first)
        previous = _write_path(page, first, previous, sources)
        if others:
            page.is_abridged = True
            page.paragraph("  also at: ", page.some([place(other) for other in others], 6), "dim")
    if only_name_settings:
        page.is_abridged = True
        names = sorted({describe(target) for effect in settings for target in effect.targets})
        page.gap()
        page.paragraph("env read: ", ", ".join(names))


def is_setting(effect: Effect) -> bool:
    return effect.capability == "env" and worst_concern(effect) is Concern.ORDINARY


def _write_effect(page: Page, effect: Effect) -> None:
    style = worst_concern(effect).style
    targets = ", ".join(map(describe, targets_of(effect.targets)))
    page.gap()
    title = f"{effect.capability} {effect.action}: {targets}"
    page.line((title, "bold" if style == "plain" else style), (f"  via {effect.detail}", "dim"))
    if effect.controlled_by:
        page.line(("  the model controls it through: ", "yellow"), ", ".join(effect.controlled_by))
    if effect.sends_env:
        page.paragraph("  sends variables: ", ", ".join(map(describe, effect.sends_env)))
    if effect.sends_files:
        page.paragraph("  sends files: ", ", ".join(map(describe, effect.sends_files)))


def _write_path(page: Page, effect: Effect, previous: tuple[CallStep, ...], sources: Sources) -> tuple[CallStep, ...]:
    """Write the steps, except for a long run that the previous path has just shown, and return them all."""
    steps = effect.call_path
    if not steps or place(steps[-1]) != place(effect):
        steps += (CallStep(effect.detail, effect.source_file, effect.line, effect.column),)
    shared = 0
    while shared < min(len(steps) - 1, len(previous)) and steps[shared] == previous[shared]:
        shared += 1
    if shared:
        page.line((f"  as above, to {steps[shared - 1].function}  {place(steps[shared - 1])}", "dim"))
    for step in steps[shared:]:
        page.line(f"  {step.function}  ", (place(step), "dim"))
        for _, text in sources.excerpt(step, 3 if step is steps[-1] else 1):
            page.line(("    | ", "blue"), text)
    return steps

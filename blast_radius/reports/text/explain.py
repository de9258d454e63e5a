"""One tool's effects, each with the calls that lead to it."""

from collections.abc import Sequence
from pathlib import Path

from blast_radius.model.inventory import BlindSpot, Effect, Tool
from blast_radius.model.places import place
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text.page import WIDTH, Page
from blast_radius.reports.text.wording import count, describe
from blast_radius.reports.trails import Trail, plain_settings, trails_of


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
    for trail in trails_of(effects, every_one=page.verbose):
        _write_effect(page, trail)
        _write_path(page, trail, sources)
        if trail.elsewhere:
            page.is_abridged = True
            page.paragraph("  also at: ", page.some(trail.elsewhere, 6), "dim")
    if not page.verbose and (names := plain_settings(effects)):
        page.is_abridged = True
        page.gap()
        page.paragraph("env read: ", ", ".join(names))


def _write_effect(page: Page, trail: Trail) -> None:
    effect = trail.effect
    page.gap()
    title = f"{effect.capability} {effect.action}: {', '.join(trail.targets)}"
    page.line((title, "bold" if trail.tone == "plain" else trail.tone), (f"  via {effect.detail}", "dim"))
    if effect.controlled_by:
        page.line(("  the model controls it through: ", "yellow"), ", ".join(effect.controlled_by))
    if effect.sends_env:
        page.paragraph("  sends variables: ", ", ".join(map(describe, effect.sends_env)))
    if effect.sends_files:
        page.paragraph("  sends files: ", ", ".join(map(describe, effect.sends_files)))


def _write_path(page: Page, trail: Trail, sources: Sources) -> None:
    steps, shared = trail.steps, trail.shared
    if shared:
        page.line((f"  as above, to {steps[shared - 1].function}  {place(steps[shared - 1])}", "dim"))
    for step in steps[shared:]:
        page.line(f"  {step.function}  ", (place(step), "dim"))
        for _, text in sources.excerpt(step, 3 if step is steps[-1] else 1):
            page.line(("    | ", "blue"), text)

"""Runs the engine over a target and assembles the inventory."""

from collections import defaultdict
from collections.abc import Iterable

from blast_radius import ir
from blast_radius.catalog.loading import Catalog
from blast_radius.engine.entries import Entry
from blast_radius.engine.facts import Registration, Touch, UnknownCall
from blast_radius.engine.frames import Frame, reachable
from blast_radius.engine.machine import Load, Machine
from blast_radius.engine.program import Program
from blast_radius.inventory.attribution import CallGraph, as_targets
from blast_radius.inventory.calls import calls_between
from blast_radius.model.inventory import (
    BlindSpot,
    Effect,
    EntryKind,
    Finding,
    Inventory,
    Phase,
    Site,
    Tool,
    UnknownImport,
    site_of,
)
from blast_radius.model.tree import CodeFile, SourceTree

_REASSURING = {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}


def build_inventory(
    tree: SourceTree,
    files: list[CodeFile],
    modules: ir.Modules,
    load: Load,
    catalog: Catalog,
    copies: frozenset[str] = frozenset(),
) -> Inventory:
    """What these files, which are all in the catalog's language, can touch.

    A tool or an unknown package is located in one of `copies` only if it is nowhere else.
    """
    dependencies = {file.path: file.size for file in tree.files if file.scope == "dependency"}
    machine = Machine(modules, load, catalog, {file.path: file.size for file in files} | dependencies)
    machine.dependencies.files = frozenset(dependencies)
    program = Program(machine)
    program.run([file.path for file in files], [e for e in tree.entry_points if e.language == catalog.name])
    graph = CallGraph(program.live)
    installers = {file.path for file in tree.files if file.install_time}
    only_installers = installers - {file.path for file in tree.files if file.is_exposed}
    install = graph.effects(_run_by_installer(program, installers, only_installers))
    start_up = graph.effects([frame for frame in program.start_up if frame.path not in only_installers])
    entries = program.entries.found
    tools = _tools(entries, graph, copies)
    touches = graph.touches()

    known = {f.function.code for f in reachable([e.root for e in entries if e.root]) if f.function}
    steps = program.machine.steps
    program.read_dead_code()
    if program.machine.steps != steps:
        graph = CallGraph(program.live)
        touches += graph.touches()
        # A tool behind a constant switch is still a tool, but dead code must not rename the others.
        names = {entry.name for entry in entries}
        late = [e for e in program.entries.found if e.name not in names and e.code and known.isdisjoint(e.code)]
        tools = sorted([*tools, *_tools(late, graph, copies)], key=lambda tool: (tool.kind, tool.name))

    reached: list[tuple[Phase, str, Iterable[Effect]]] = [("install", "", install), ("start-up", "", start_up)]
    reached += [("tool", tool.name, tool.effects) for tool in tools]
    attributed = frozenset((site_of(e), t.pattern) for _, _, effects in reached for e in effects for t in e.targets)
    unattributed = graph.effects(program.roots, attributed)
    reached.append(("no-known-caller", "", unattributed))
    unknown = _unknown_packages(program, catalog.name, copies)
    spots = [*program.machine.problems.values(), *unknown, *_missing_tools(program, tools)]
    imports = tuple(UnknownImport(catalog.name, *each) for each in sorted(machine.dependencies.unknown_imports))
    findings = _findings(touches, reached)
    calls = calls_between(program.live, copies)
    return Inventory(
        findings, tuple(tools), start_up, install, unattributed, tuple(spots), unknown_imports=imports, calls=calls
    )


def _run_by_installer(program: Program, installers: set[str], only_installers: set[str]) -> list[Frame]:
    """Those files, their functions, which a build tool calls as hooks, and the modules that these import."""
    machine = program.machine
    roots = dict.fromkeys(frame for frame in program.start_up if frame.path in installers)
    fresh = [*roots, *(frame for frame in program.roots if frame.path in only_installers)]
    while fresh:
        roots |= dict.fromkeys(fresh)
        imported = [path for frame in reachable(fresh) for path in machine.imported_by.get(frame, ())]
        modules = [machine.modules[each] for path in imported for each in (*machine.sources.parents(path), path)]
        fresh = [frame for frame in modules if frame not in roots]
    return list(roots)


def _tools(entries: list[Entry], graph: CallGraph, copies: frozenset[str]) -> list[Tool]:
    groups: dict[tuple[EntryKind, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.kind, entry.name].append(entry)
    tools = []
    for (kind, name), group in sorted(groups.items()):
        originals = [entry for entry in group if entry.path not in copies] or group
        repeats = [entry for entry in group if entry.path in copies] or group
        first = originals[0]
        # Either copy may be the one that runs, so the tool is held to what either tells clients.
        hints = _promised(originals)
        hints |= {hint: value for hint, value in _promised(repeats).items() if _REASSURING.get(hint) is value}
        listed = any(entry.listed for entry in originals) and any(entry.listed for entry in repeats)
        effects = graph.effects([entry.root for entry in group if entry.root])
        line, column = ir.line_and_column(first.line)
        tools.append(Tool(name, first.path, line, kind, first.description, hints, listed, effects, column))
    return tools


def _promised(group: list[Entry]) -> dict[str, bool]:
    """Where handlers share a name, only what all of them promise is promised."""
    return {k: v for k, v in group[0].annotations.items() if all(e.annotations.get(k) is v for e in group)}


def _findings(
    touches: list[tuple[Site, Touch]], reached: list[tuple[Phase, str, Iterable[Effect]]]
) -> tuple[Finding, ...]:
    by_site: dict[Site, list[Touch]] = defaultdict(list)
    for site, touch in touches:
        by_site[site].append(touch)
    phases: dict[Site, dict[Phase, None]] = defaultdict(dict)
    tools: dict[Site, set[str]] = defaultdict(set)
    for phase, name, effects in reached:
        for effect in effects:
            phases[site_of(effect)][phase] = None
            tools[site_of(effect)].update([name] if name else [])
    return tuple(
        Finding(
            group[0].capability,
            group[0].action,
            as_targets(target for touch in group for target in touch.targets),
            min(touch.detail for touch in group),
            "observed-static" if any(touch.proven for touch in group) else "cannot-determine",
            group[0].path,
            site[1],
            tuple(sorted(tools[site])),
            tuple(phases[site]) or ("no-known-caller",),
            tuple(sorted({touch.rule for touch in group})),
            column=site[2],
        )
        for site, group in sorted(by_site.items())
    )


def _unknown_packages(program: Program, language: str, copies: frozenset[str]) -> list[BlindSpot]:
    """One blind spot a package, at its first use."""
    uses: dict[str, set[tuple[str, int, int, str]]] = defaultdict(set)
    for frame in program.live:
        for fact in frame.facts:
            if type(fact) is UnknownCall:
                uses[fact.package].add((fact.path, *ir.line_and_column(fact.line), fact.detail))
    spots = []
    for package, everywhere in sorted(uses.items()):
        places = {place for place in everywhere if place[0] not in copies} or everywhere
        path, line, column, detail = min(places)
        count = len({place[:3] for place in places})
        what = "a module that is not in the target" if package.startswith(".") else "a package that has no rules"
        message = f"calls {detail}, in {what}" + (f" ({count} places)" if count > 1 else "")
        spots.append(BlindSpot("unknown-package", package, message, path, line, column, language))
    return spots


def _missing_tools(program: Program, tools: list[Tool]) -> list[BlindSpot]:
    servers = [f for frame in program.live for f in frame.facts if type(f) is Registration and f.kind == "server"]
    if tools or not servers:
        return []
    path, line, column = min((server.path, *ir.line_and_column(server.line)) for server in servers)
    message = "builds an MCP server, but none of its tools could be found"
    return [BlindSpot("no-tools", path, message, path, line, column)]

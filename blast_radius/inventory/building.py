"""Runs the engine over a target and assembles the inventory."""

from collections import defaultdict
from collections.abc import Iterable

from blast_radius import ir
from blast_radius.catalog.loading import Catalog
from blast_radius.engine.entries import Entry
from blast_radius.engine.facts import Registration, Touch, UnknownCall
from blast_radius.engine.heap import reachable
from blast_radius.engine.machine import Load, Machine
from blast_radius.engine.program import Program
from blast_radius.inventory.attribution import CallGraph, Place, as_targets, place_of
from blast_radius.model.inventory import BlindSpot, Effect, Finding, Inventory, Phase, Tool
from blast_radius.model.tree import CodeFile, SourceTree


def build_inventory(
    tree: SourceTree, files: list[CodeFile], modules: ir.Modules, load: Load, catalog: Catalog
) -> Inventory:
    """What these files, which are all in the catalog's language, can touch."""
    program = Program(Machine(modules, load, catalog, sum(file.size for file in files)))
    program.run([file.path for file in files], [e for e in tree.entry_points if e.language == catalog.name])
    graph = CallGraph(program.live)
    installers = {file.path for file in tree.files if file.install_time}
    install = graph.effects([frame for frame in program.start_up if frame.path in installers])
    start_up = graph.effects([frame for frame in program.start_up if frame.path not in installers])
    entries = program.entries.found
    tools = _tools(entries, graph)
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
        tools = sorted([*tools, *_tools(late, graph)], key=lambda tool: (tool.kind, tool.name))

    reached: list[tuple[Phase, str, Iterable[Effect]]] = [("install", "", install), ("start-up", "", start_up)]
    reached += [("tool", tool.name, tool.effects) for tool in tools]
    attributed = frozenset((_place(e), t.pattern) for _, _, effects in reached for e in effects for t in e.targets)
    unattributed = graph.effects(program.roots, attributed)
    reached.append(("no-known-caller", "", unattributed))
    spots = [*program.machine.problems.values(), *_unknown_packages(program), *_missing_tools(program, tools)]
    return Inventory(_findings(touches, reached), tuple(tools), start_up, install, unattributed, tuple(spots))


def _place(effect: Effect) -> Place:
    return effect.source_file, effect.line, effect.capability, effect.action


def _tools(entries: list[Entry], graph: CallGraph) -> list[Tool]:
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.kind, entry.name].append(entry)
    tools = []
    for _, group in sorted(groups.items()):
        first = group[0]
        # Where handlers share a name, only what all of them promise is promised.
        hints = {k: v for k, v in first.annotations.items() if all(e.annotations.get(k) is v for e in group)}
        effects = graph.effects([entry.root for entry in group if entry.root])
        listed = any(entry.listed for entry in group)
        tools.append(Tool(first.name, first.path, first.line, first.kind, first.description, hints, listed, effects))
    return tools


def _findings(touches: list[Touch], reached: list[tuple[Phase, str, Iterable[Effect]]]) -> tuple[Finding, ...]:
    by_place: dict[Place, list[Touch]] = defaultdict(list)
    for touch in touches:
        by_place[place_of(touch)].append(touch)
    phases: dict[Place, dict[Phase, None]] = defaultdict(dict)
    tools: dict[Place, set[str]] = defaultdict(set)
    for phase, name, effects in reached:
        for effect in effects:
            phases[_place(effect)][phase] = None
            tools[_place(effect)].update([name] if name else [])
    return tuple(
        Finding(
            group[0].capability,
            group[0].action,
            as_targets(target for touch in group for target in touch.targets),
            min(touch.detail for touch in group),
            "observed-static" if any(touch.proven for touch in group) else "cannot-determine",
            group[0].path,
            group[0].line,
            tuple(sorted(tools[place])),
            tuple(phases[place]) or ("no-known-caller",),
            tuple(sorted({touch.rule for touch in group})),
        )
        for place, group in sorted(by_place.items())
    )


def _unknown_packages(program: Program) -> list[BlindSpot]:
    """One blind spot a package, at its first use."""
    uses: dict[str, set[tuple[str, int, str]]] = defaultdict(set)
    for frame in program.live:
        for fact in frame.facts:
            if type(fact) is UnknownCall:
                uses[fact.package].add((fact.path, fact.line, fact.detail))
    spots = []
    for package, places in sorted(uses.items()):
        path, line, detail = min(places)
        count = len({place[:2] for place in places})
        what = "a module that is not in the target" if package.startswith(".") else "a package that has no rules"
        message = f"calls {detail}, in {what}" + (f" ({count} places)" if count > 1 else "")
        spots.append(BlindSpot("unknown-package", package, message, path, line))
    return spots


def _missing_tools(program: Program, tools: list[Tool]) -> list[BlindSpot]:
    servers = [f for frame in program.live for f in frame.facts if type(f) is Registration and f.kind == "server"]
    if tools or not servers:
        return []
    path, line = min((server.path, server.line) for server in servers)
    return [BlindSpot("no-tools", path, "builds an MCP server, but none of its tools could be found", path, line)]

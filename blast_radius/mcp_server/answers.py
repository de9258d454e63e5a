"""The content of each reply: the JSON report, worst first, and without what repeats."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from blast_radius.mcp_server.fitting import Document
from blast_radius.mcp_server.requests import Diff, Explain, Request, Scan
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import CallStep, Effect, Inventory, Site, site_of
from blast_radius.model.report import Report, Status, worst_status
from blast_radius.model.tool_lookup import tools_named
from blast_radius.reports.json import VERDICTS, render_json
from blast_radius.reports.snippets import Sources
from blast_radius.reports.text.tools import ranking
from blast_radius.reports.text.verdict import extent, remarks, verdict_line
from blast_radius.scan import compare, find_servers, take_inventory
from blast_radius.sources import open_target

_ENTRY_POINTS = ("tools", "resources", "prompts", "routes")
_FINDING_FIELDS = ("capability", "action", "targets", "detail", "confidence", "source_file", "line", "tools")
_EXCERPT_LINES = 3
_NAMES_IN_A_GROUP = 25


def answer(request: Request) -> Document:
    match request:
        case Scan():
            return _scan(request)
        case Explain():
            return _explain(request)
        case Diff():
            return _diff(request)


def _scan(request: Scan) -> Document:
    servers = find_servers(request.target, gate_mode=request.gate_mode, policy=request.policies)
    by_folder = {server.folder or ".": server for server in servers}
    if request.server is not None:
        if request.server not in by_folder:
            raise GateError(f"there is no server {request.server}. There are: {', '.join(by_folder)}")
        by_folder = {request.server: by_folder[request.server]}
    reports = {folder: server.report() for folder, server in by_folder.items()}
    # The details are those of the worst, so the verdict is that of the whole target too.
    worst = worst_status(report.verdict for report in reports.values())
    folder, report = next(each for each in reports.items() if each[1].verdict is worst)
    reply = _verdict(report)
    reply["blast_radius"] = _blast_radius(reply["blast_radius"])
    if list(reports) != ["."]:
        reply["server"] = folder
        reply["complete"] = all(each.complete for each in reports.values())
        reply["servers"] = [{"server": name, "verdict": VERDICTS[each.verdict]} for name, each in reports.items()]
    return reply


def _diff(request: Diff) -> Document:
    report = compare(request.old, request.new, policy=request.policies)
    reply = _verdict(replace(report, changes=tuple(sorted(report.changes, key=lambda change: not change.widens))))
    reply["blind_spots"] = reply.pop("blast_radius")["blind_spots"]
    return reply


def _explain(request: Explain) -> Document:
    opened = open_target(request.target)
    inventory = take_inventory(opened)
    tools = tools_named(request.tool, inventory.tools)
    chosen = _worst_first(Inventory(tools=tuple(tools), blind_spots=inventory.blind_spots))
    report = Report(opened.root, "advisory", Status.PASSED, chosen, origin=opened.origin)
    document = json.loads(render_json(report))
    described = [tool for kind in _ENTRY_POINTS for tool in document["blast_radius"][kind]]
    effects = [effect for tool in described for effect in tool.pop("effects")]
    sources = Sources(opened.root)
    for effect in effects:
        del effect["target_patterns"]
        call = CallStep("", effect["source_file"], effect["line"], effect.get("column", 0))
        effect["source"] = [text for _, text in sources.excerpt(call, _EXCERPT_LINES)]
    return {
        **_only(document, ("complete", "origin")),
        "tools": described,
        "effects": effects,
        "blind_spots": [
            _only(spot, ("kind", "source_file", "line", "message")) for spot in document["blast_radius"]["blind_spots"]
        ],
    }


def _verdict(report: Report) -> Document:
    document: Document = json.loads(render_json(replace(report, inventory=_worst_first(report.inventory))))
    # The remarks give advice in terms of the command line, but what they say of the verdict holds here too.
    cautions = remarks(replace(report, gate_mode="enforce"))
    return {"summary": " ".join([f"{verdict_line(report)}.", extent(report), *cautions]), **document}


def _worst_first(inventory: Inventory) -> Inventory:
    tools = [
        replace(tool, effects=tuple(sorted(tool.effects, key=lambda effect: ranking([effect]))))
        for tool in sorted(inventory.tools, key=lambda tool: ranking(tool.effects))
    ]
    at_site: dict[Site, list[Effect]] = defaultdict(list)
    for effects in (inventory.install, inventory.start_up, inventory.unattributed, *(tool.effects for tool in tools)):
        for effect in effects:
            at_site[site_of(effect)].append(effect)
    findings = sorted(inventory.findings, key=lambda finding: ranking(at_site[site_of(finding)]))
    return replace(inventory, tools=tuple(tools), findings=tuple(findings))


def _blast_radius(full: Document) -> Document:
    entry_points = {kind: [_tool(tool) for tool in full[kind]] for kind in _ENTRY_POINTS}
    reached = [effect for kind in _ENTRY_POINTS for tool in full[kind] for effect in tool["effects"]]
    return {
        "can_touch": _by_action([*full["findings"], *reached]),
        "install": _by_action(full["install"]),
        "start_up": _by_action(full["start_up"]),
        "tools_by_reach": list(_by_reach(entry_points["tools"])),
        **entry_points,
        "findings": [_only(finding, _FINDING_FIELDS) for finding in full["findings"]],
        "blind_spots": sorted(full["blind_spots"], key=lambda spot: not spot["blocking"]),
        "dependencies": [_only(each, ("name", "known", "capabilities")) for each in full["dependencies"]],
        **_only(full, ("scanned_files", "excluded_file_count")),
    }


def _tool(tool: Document) -> Document:
    hints = {"annotations": tool["annotations"]} if tool["annotations"] else {}
    return {**_only(tool, ("name", "source_file", "line")), **hints, "effects": _by_action(tool["effects"])}


def _by_reach(tools: Iterable[Document]) -> Iterator[Document]:
    """Tools that can do the same kinds of thing, so that a hundred fit in a few lines."""
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for tool in tools:
        kinds = (
            f"{effect['capability']} {effect['action']}" + (" (model-controlled)" if effect["controlled_by"] else "")
            for effect in tool["effects"]
            if effect["action"] != "stat"
        )
        groups[tuple(sorted(kinds))].append(tool["name"])
    for can, names in groups.items():
        for start in range(0, len(names), _NAMES_IN_A_GROUP):
            yield {"can": list(can), "names": names[start : start + _NAMES_IN_A_GROUP]}


def _by_action(effects: Iterable[Document]) -> list[Document]:
    """One record for each capability and action, without the places."""
    groups: dict[tuple[str, str], list[Document]] = defaultdict(list)
    for effect in effects:
        groups[effect["capability"], effect["action"]].append(effect)
    return [
        {
            "capability": capability,
            "action": action,
            **{
                key: list(dict.fromkeys(text for effect in group for text in effect.get(key, ())))
                for key in ("targets", "controlled_by")
            },
        }
        for (capability, action), group in groups.items()
    ]


def _only(document: Document, keys: Sequence[str]) -> Document:
    return {key: document[key] for key in keys if key in document}

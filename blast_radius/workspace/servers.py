"""Fetches and scans the servers that the entries launch."""

import gc
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget
from blast_radius.model.report import Report
from blast_radius.model.uses import Use, list_uses
from blast_radius.pipeline.judging import judge
from blast_radius.pipeline.version import Version
from blast_radius.sources.launch import Launch
from blast_radius.workspace.abilities import in_order, means_of
from blast_radius.workspace.knowledge import CLAUDE_CODE
from blast_radius.workspace.launching import for_fetching, launch_of, obstacle
from blast_radius.workspace.records import Entry, Means, Server
from blast_radius.workspace.repeat_fetching import Fetcher
from blast_radius.workspace.secrets import scrubbed
from blast_radius.workspace.survey import OUT_OF_TIME, Survey, cause_of
from blast_radius.workspace.tool_rules import prefix_of, spelt

_DOWNLOADS_AT_ONCE = 6
_MOST_GARBAGE = 500_000
"""In objects. The commands turn the collector off, and a scan that was cached leaves too few to be worth a search."""
_HAS_VERSIONS = ("pypi", "npm", "git", "download", "image")

_Planned = tuple[Server, Launch | None]
"""With the launch to scan, if there is one."""


def scan_servers(survey: Survey, entries: Iterable[Entry]) -> list[Server]:
    planned = _with_ids(_merged([_plan(survey, entry) for entry in entries]))
    launches = {repr(launch): launch for _, launch in planned if launch}
    fetcher = Fetcher(survey.scanning.cache, survey.scanning.progress)
    pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    try:
        opened = dict(
            zip(launches, pool.map(lambda each: _open(survey, fetcher, each), launches.values()), strict=True)
        )
        pool.shutdown()  # The threads must end before the first scan, which forks.
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # An interruption is reported without waiting for a download.
    scripts = [each.root / name for each in opened.values() if isinstance(each, OpenTarget) for name in each.launched]
    outcomes: dict[str, Report | str] = {}
    servers = []
    for server, launch in planned:
        if launch and (key := repr(launch)) not in outcomes:
            survey.say(f"scanning {server.id}")
            outcomes[key] = _scan(survey, opened[key], scripts)
            if gc.get_count()[0] > _MOST_GARBAGE:
                gc.collect()
        servers.append(_with_tools(survey, _with_outcome(server, outcomes[repr(launch)]) if launch else server))
    return servers


def _plan(survey: Survey, entry: Entry) -> _Planned:
    server = Server(entry.name, (entry,), "error" if entry.enabled else "disabled")
    setup = (entry.cwd, *(f"{name}={value}" for name, value in sorted((entry.env | entry.headers).items())))
    try:
        launch = launch_of(entry)
    except Exception as error:
        state = "not-analysable" if entry.enabled and not entry.fault else server.state
        return replace(server, state=state, reason=scrubbed(cause_of(error), entry), setup=(*setup, *entry.argv)), None
    part = launch.server
    label = survey.shown(Path(part.spec, part.inner)) if part.kind == "path" else part.label
    pinned = part.pinned if part.kind in _HAS_VERSIONS else None
    server = replace(server, kind=part.kind, label=scrubbed(label, entry), pinned=pinned)
    reason = obstacle(launch, entry, survey.settings.fetch_from)
    if reason or not entry.enabled:
        state = "not-analysable" if entry.enabled else "disabled"
        return replace(server, state=state, reason=reason, setup=(*setup, entry.url, *entry.argv)), None
    if part.kind == "path":
        launch = replace(launch, server=replace(part, name=survey.shown(Path(part.spec))))
    # The version is left out, since the scan tells what a new one changes.
    code = label if part.kind == "path" else f"{part.kind}:{part.name}#{part.inner}"
    options = [
        f"{name}={values}" for name, values in sorted(launch.settings.items()) if name not in ("from", "package")
    ]
    return replace(server, setup=(*setup, code, *options, *launch.arguments)), for_fetching(launch, entry)


def _merged(planned: Sequence[_Planned]) -> list[_Planned]:
    """Several clients often have the same server."""
    alike: dict[str, list[_Planned]] = defaultdict(list)
    for server, launch in planned:
        alike[repr((replace(server, entries=()), launch))].append((server, launch))
    return [
        (replace(group[0][0], entries=tuple(server.entries[0] for server, _ in group)), group[0][1])
        for group in alike.values()
    ]


def _with_ids(planned: list[_Planned]) -> list[_Planned]:
    def rank(each: _Planned) -> tuple[str, bool, bool]:
        first = each[0].entries[0]
        return first.name, bool(first.owner), all(entry.client != CLAUDE_CODE for entry in each[0].entries)

    named: dict[str, _Planned] = {}
    for server, launch in sorted(planned, key=rank):
        first = server.entries[0]
        longer = f"{first.name}@{first.owner or first.client}"
        choices = [first.name, longer, *(f"{longer}-{number}" for number in range(2, len(planned) + 1))]
        name = next(choice for choice in choices if choice not in named)
        named[name] = replace(server, id=name), launch
    return list(named.values())


def _open(survey: Survey, fetcher: Fetcher, launch: Launch) -> OpenTarget | str:
    try:
        if survey.seconds_left <= 0:
            raise GateError(OUT_OF_TIME)
        opened = fetcher.open(launch)
        if launch.server.kind == "path" and opened.origin and opened.origin.kind == "file":
            # A script with no project round it is read where it lies, with what it imports from beside it.
            file = Path(launch.server.spec).resolve()
            spots = tuple(spot for spot in opened.blind_spots if not spot.source_file)
            return OpenTarget(file.parent, blind_spots=spots, launched=(file.name,))
        return opened
    except Exception as error:
        return cause_of(error)


def _scan(survey: Survey, opened: OpenTarget | str, scripts: Sequence[Path]) -> Report | str:
    if isinstance(opened, str):
        return opened
    try:
        with survey.within_budget():
            return _report_on(survey, opened, scripts)
    except Exception as error:
        return cause_of(error)


def _report_on(survey: Survey, opened: OpenTarget, scripts: Sequence[Path]) -> Report:
    version = Version(opened, survey.scanning)
    neighbours = {script for script in scripts if script.is_relative_to(opened.root)}
    is_shared = survey.root.is_relative_to(opened.root.resolve()) or len(neighbours) > 1
    if is_shared and opened.launched and "package.json" not in opened.launched:
        report = judge(_from_launched_file(version))
        loads_more = any(finding.capability == "dynamic-code" for finding in report.inventory.findings)
        if report.inventory.tools and not loads_more:
            return report
    return judge(version)


def _from_launched_file(version: Version) -> Version:
    """The folder holds other things too, which count only if the script imports them."""
    opened, tree = version.opened, version.tree
    files = tuple(replace(file, scope="peripheral") if file.scope == "shipped" else file for file in tree.files)
    tree = opened.complete(replace(tree, files=files, entry_points=(), blind_spots=()))
    return Version(opened, version.settings, tree)


def _with_outcome(server: Server, outcome: Report | str) -> Server:
    if isinstance(outcome, str):
        return replace(server, state="error", reason=scrubbed(outcome, server.entries[0]))
    inventory, reason = outcome.inventory, ""
    if spots := outcome.blocking_spots:
        first = f"{spots[0].source_file}: {spots[0].message}".removeprefix(": ")
        reason = first + (f" (and {len(spots) - 1} more)" if len(spots) > 1 else "")
    elif not inventory.tools and (inventory.blind_spots or inventory.dependencies or outcome.origin):
        reason = "no tools were found, so they may lie in a package that it depends on"
    elif not inventory.tools and any(each.capability in ("subprocess", "dynamic-code") for each in inventory.findings):
        reason = "no tools were found, so they may lie in a program or code that it starts"
    state = "partial" if reason else "scanned"
    return replace(server, state=state, reason=scrubbed(reason, server.entries[0]), report=outcome)


def _with_tools(survey: Survey, server: Server) -> Server:
    prefix, unread = prefix_of(server.name), server.state != "scanned"
    if server.state == "disabled":
        return server
    if server.report is None:
        anything = Means(f"{prefix}*", ("unknown",), server=server.id)
        return replace(server, tools=(anything,), whole=anything)
    inventory = server.report.inventory
    uses = list_uses(inventory)
    whole = means_of(f"{prefix}*", uses, survey.root, server=server.id, unread=unread)
    by_name: dict[str, list[Use]] = {spelt(tool.name): [] for tool in inventory.tools if tool.kind == "tool"}
    for use in uses:
        if use.tool and use.tool.kind == "tool":
            by_name[spelt(use.tool.name)].append(use)
    tools = tuple(
        means_of(prefix + re.sub(r"\*+", "*", name), its, survey.root, server=server.id, unread=unread)
        for name, its in by_name.items()
    )
    if server.id in survey.settings.accept_unread:  # Which accepts the tools that the scan missed, too.
        tools += (replace(whole, abilities=in_order([*whole.abilities, "unknown"])),)
    resources = tuple(
        means_of(f"{prefix}resource:{each.name}", (use for use in uses if use.tool is each), survey.root, unread=unread)
        for each in inventory.tools
        if each.kind == "resource"
    )
    return replace(server, tools=tools if inventory.tools else (whole,), resources=resources, whole=whole)

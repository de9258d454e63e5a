"""Turns a scanned server into what the log keeps of it, which holds no secret."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from blast_radius.divergence.wording import describe_control
from blast_radius.model.inventory import MODEL_CHOSEN, BlindSpot, Effect, Inventory, Tool
from blast_radius.model.notation import exact_entry
from blast_radius.model.report import Report
from blast_radius.model.uses import Use, list_uses
from blast_radius.reports.inert import inert
from blast_radius.reports.secrets import MASK, mask_text
from blast_radius.sources.digests import digest_of
from blast_radius.workspace.abilities import implied
from blast_radius.workspace.approvals.events import WHOLE_SERVER, Caller, Grant, Reach, Unread
from blast_radius.workspace.records import Server
from blast_radius.workspace.secrets import scrubbed, without_secrets
from blast_radius.workspace.tool_rules import prefix_of, spelt

_START_UP, _INSTALL, _NO_CALLER = WHOLE_SERVER


def storable(text: str) -> str:
    # The usual mask would be read back as a wildcard.
    return inert(mask_text(text)).replace(MASK, "<secret>")


def digest_of_reach(reach: Reach) -> str:
    return hashlib.sha256(msgspec.json.encode(reach)).hexdigest()[:32]


def reach_of_server(server: Server) -> Reach:
    report, prefix = server.report, prefix_of(server.name)
    grants, path_arguments = _by_caller(report.inventory if report else Inventory())
    abilities = {
        means.name.removeprefix(prefix): implied(means.abilities, at_worst=True)
        for means in (*server.tools, *server.resources)
    }
    callers = {
        storable(name): Caller(
            tuple(sorted(grants[name], key=repr)),
            abilities.get(name, ()),
            tuple(sorted(path_arguments[name, True])),
            tuple(sorted(path_arguments[name, False] - path_arguments[name, True])),
        )
        for name in sorted({*grants, *abilities})
    }
    unread = [_unread(spot, report) for spot in report.inventory.blind_spots] if report else []
    if server.reason and not (report and report.blocking_spots):
        unread.append(Unread(server.state, storable(server.label), server.version, storable(server.reason)))
    launch = report.origin.pin if report and report.origin and report.origin.pin else server.label
    return Reach(storable(scrubbed(launch, server.entries[0])), _setup_digest(server), callers, tuple(unread))


def _by_caller(inventory: Inventory) -> tuple[dict[str, set[Grant]], dict[tuple[str, bool], set[str]]]:
    """The arguments that say where each writes are kept apart by whether they start the path."""
    grants: dict[str, set[Grant]] = defaultdict(set, {_name(tool): set() for tool in inventory.tools})
    path_arguments: dict[tuple[str, bool], set[str]] = defaultdict(set)
    phases = {id(effect): _START_UP for effect in inventory.start_up} | dict.fromkeys(
        map(id, inventory.install), _INSTALL
    )
    for use in list_uses(inventory):
        caller = _name(use.tool) if use.tool else phases.get(id(use.site), _NO_CALLER)
        grants[caller].update(_grants(use))
        if use.key == "write" and use.chosen and isinstance(use.site, Effect):
            is_whole = len(use.site.controlled_by) == 1 and use.target.pattern.rfind(MODEL_CHOSEN) == 0
            path_arguments[caller, is_whole].update(map(storable, use.site.controlled_by))
    return grants, path_arguments


def _name(tool: Tool) -> str:
    return spelt(tool.name) if tool.kind == "tool" else f"{tool.kind}:{tool.name}"


def _grants(use: Use) -> Iterator[Grant]:
    site = use.site
    yield Grant(use.key, site.action, storable(use.entry), use.controlled, storable(describe_control(use)))
    for cargo in (*site.sends_env, *site.sends_files) if isinstance(site, Effect) else ():
        entry = storable(f"{exact_entry(cargo.pattern, 'name')} to {use.entry}")
        yield Grant(use.key, "send", entry, False, f"sends {entry}")


def _unread(spot: BlindSpot, report: Report) -> Unread:
    """Code that was not read is approved as it stands, so another version of it is new."""
    file = report.root / spot.name
    if spot.kind == "unknown-package":
        seal = storable(spot.message)  # Which says what is called, and in how many places.
    elif spot.is_unread_code and os.path.isfile(file) and os.access(file, os.R_OK) and spot.name != "package.json":
        seal = digest_of(file)
    else:
        seal = storable(report.origin.digest or report.origin.version) if report.origin else ""
    return Unread(spot.kind, storable(spot.name), seal, storable(spot.message))


def _setup_digest(server: Server) -> str:
    """Known secrets are left out, so that they can be replaced. One that was missed is slow to guess from this."""
    words = [without_secrets(word, server.entries[0]) for word in server.setup]
    return hashlib.scrypt(ascii(words).encode(), salt=ascii(server.name).encode(), n=2**13, r=8, p=1, dklen=16).hex()

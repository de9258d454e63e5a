"""A settings file for Anthropic's sandbox-runtime: `srt --settings FILE COMMAND`."""

import json
import os

from blast_radius.model.errors import GateError
from blast_radius.model.sensitivity import is_credential_path
from blast_radius.sandbox.hosts import ANY_HOST, allowed_hosts, bracketed, is_loopback
from blast_radius.sandbox.paths import (
    ROOT,
    TMP,
    absolute,
    allowed_paths,
    anchor_of,
    is_too_broad,
    is_within,
    note_missing,
    on_host,
    outermost,
    split,
)
from blast_radius.sandbox.plan import Grants, Need, Plan
from blast_radius.sandbox.unseen import note_unlimited_programs

_GLOB = "*?[]"
_TOOLCHAINS = (
    *("~/.asdf", "~/.local/bin", "~/.local/share/mise"),
    *("~/.bun", "~/.deno", "~/.local/share/fnm", "~/.npm-global", "~/.nvm", "~/.volta"),
    *("~/.local/lib", "~/.local/pipx", "~/.local/share/pipx", "~/.pyenv", "~/anaconda3", "~/miniconda3"),
    *("~/.local/share/uv/python", "~/.local/share/uv/tools", "~/miniforge3"),
)
"""Where interpreters and the packages that they run are installed in a home folder."""


def write(plan: Plan) -> str:
    settings = {"network": _network(plan), "filesystem": _filesystem(plan)}
    plan.note("wider", "srt has no list of allowed variables, so the server sees all that it is started with.")
    note_unlimited_programs(plan)
    return json.dumps(settings, indent=2) + "\n"


def _network(plan: Plan) -> dict[str, object]:
    hosts: Grants = {}
    for host, need in allowed_hosts(plan).items():
        if host == "localhost" or ":" in host or "." in host.removeprefix("*."):
            hosts[host] = need
        elif need:
            plan.note("denied", "srt takes no name without a dot.", need)
        else:
            raise GateError(
                f"srt cannot allow {'every host' if host == ANY_HOST else host}: it takes only dotted names"
            )
    if hosts:
        plan.note("wider", "Any port of an allowed host can be reached.")
        plan.note("setup", "Hosts are reached through a proxy, so the server's client must honour HTTPS_PROXY.")
    if any(map(is_loopback, hosts)):
        plan.note("setup", "To reach this machine on Linux, run it as `srt ... env NO_PROXY= no_proxy= COMMAND`.")
    listening = plan.needs("listen")
    plan.note_each("wider", "It can listen on any local port. On Linux, nothing outside can reach that.", listening)
    return {"allowedDomains": list(map(bracketed, hosts)), "deniedDomains": [], "allowLocalBinding": bool(listening)}


def _filesystem(plan: Plan) -> dict[str, list[str]]:
    def spelt(grants: Grants) -> Grants:
        return outermost(plan, plan.expressible(on_host(plan, grants, kept=("~",)), _GLOB))

    def is_temporary(_: Need, path: str) -> bool:
        return anchor_of(path) == TMP

    written = spelt(allowed_paths(plan, "write", is_own=is_temporary))
    note_missing(plan, written, "Create these first. On Linux, a write to one that was missing fails or is lost.")
    if any(anchor_of(need.target) == TMP for need in plan.needs("write")):
        plan.note("setup", "Create /tmp/claude, which srt makes the temporary folder.")
    needed = allowed_paths(plan, "read", covered=written, is_own=is_temporary) | written
    read = spelt(_to_start(plan) | needed)
    plan.note("wider", "Files outside the home folder stay readable.")
    # So a credential file that was not granted must be denied by name.
    starts = {split(plan, need)[0]: need for need in plan.needs("read")}
    withheld: Grants = {
        path: need
        for path, need in starts.items()
        if is_credential_path(path) and not is_within(plan, path, needed) and _is_exposed(plan, path, read)
    }
    shadowed = _shadowed(plan, written, [path for path in read if path not in written])
    return {
        "denyRead": ["~", *spelt(withheld), *shadowed],
        "allowRead": sorted({*read, *shadowed}),
        "allowWrite": list(written),
        "denyWrite": [],
    }


def _shadowed(plan: Plan, written: Grants, read: list[str]) -> list[str]:
    """On Linux, srt reopens a hidden folder read-only, over any written path in it.

    A folder that is itself hidden and reopened is mounted last, and so can be written. That does not work for a file.
    """
    reopened = [path for path in read if is_within(plan, path, ["~"])]
    # The server may well be started in its own folder.
    may_be_inside = bool(plan.supplied.root) and is_within(plan, ROOT, reopened)
    shadowed = []
    for path, need in written.items():
        if is_within(plan, path, reopened) or (may_be_inside and anchor_of(path) == "."):
            shadowed.append(path)
            if not os.path.isdir(absolute(plan, path)):
                message = "If this is a file, it stays read-only on Linux. Allow its folder with --write."
                plan.note("denied", message, Need("write", path, need.place if need else ""))
    return shadowed


def _is_exposed(plan: Plan, path: str, read: Grants) -> bool:
    if anchor_of(path) == "~":
        return is_within(plan, path, read)
    return anchor_of(path) != ROOT or bool(plan.supplied.root)


def _to_start(plan: Plan) -> Grants:
    """The server's own files and its interpreter, which no inventory lists."""
    folders = [folder for folder in _TOOLCHAINS if os.path.isdir(absolute(plan, folder))]
    if folders:
        plan.note(
            "wider", "These can be read, since interpreters are kept there.", *(Need("", name, "") for name in folders)
        )
    if plan.supplied.root and not is_too_broad(plan, ROOT):
        folders.append(ROOT)
    plan.note("setup", "The home folder is hidden. If the server or its packages lie elsewhere in it, add --read.")
    return {folder: Need("read", folder, "") for folder in folders}

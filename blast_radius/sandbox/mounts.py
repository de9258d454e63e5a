"""The mounts of a container. Each has the same path inside as outside."""

from typing import NamedTuple

from blast_radius.sandbox.paths import (
    ROOT,
    TMP,
    absolute,
    allowed_paths,
    anchor_of,
    is_within,
    note_missing,
    outermost,
    split,
)
from blast_radius.sandbox.plan import Grants, Need, Plan

_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr", "/var")
"""A container has its own. To mount the host's would break it, or let it out."""
_ALWAYS_THERE = ("/tmp", "/dev/null", "/dev/stderr", "/dev/stdin", "/dev/stdout", "/dev/urandom")


class Mounts(NamedTuple):
    read: list[str]
    write: list[str]
    home: str
    workdir: str
    """Where the server must take these two to be. Empty if no mount depends on it."""
    written_in_image: list[Need]


def mounts_of(plan: Plan, forbidden: str = "") -> Mounts:
    written_in_image: list[Need] = []

    def is_own(need: Need, path: str) -> bool:
        anchor = anchor_of(path)
        if anchor == TMP or path in _ALWAYS_THERE:
            return True
        is_system = anchor == "/" and is_within(plan, path, _SYSTEM) and not is_within(plan, path, ["~"])
        if need.key == "write" and (is_system or anchor == ROOT):
            written_in_image.append(need)
        elif is_system:
            plan.note("denied", "It sees the container's own, not this machine's. --read mounts it.", need)
        return is_system or anchor == ROOT

    def located(key: str, covered: Grants) -> Grants:
        grants = allowed_paths(plan, key, covered=covered, is_own=is_own)
        paths = {absolute(plan, path): need for path, need in grants.items() if not is_within(plan, path, covered)}
        return outermost(plan, plan.expressible(paths, forbidden))

    write = located("write", {})
    read = located("read", write)
    note_missing(plan, read | write, "Create these first, or drop their mounts. Otherwise the container cannot start.")
    if write:
        plan.note("wider", "What can be written can also be read.")
    starts = (split(plan, need)[0] for need in plan.needs("read", "write"))
    anchors = {anchor_of(path) for path in starts if is_within(plan, path, read | write)}
    home = absolute(plan, "~") if "~" in anchors else ""
    workdir = absolute(plan, ".") if "." in anchors or plan.supplied.workdir else ""
    return Mounts(list(read), list(write), home, workdir, written_in_image)

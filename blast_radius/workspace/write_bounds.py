"""Whether an agent may write a path, by the log's own place and the AOS manifests. The hook waits for its imports."""

import os

from blast_radius.workspace import log_layout
from blast_radius.workspace.tool_rules import fits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MANIFESTS = ("manifest.json", "agent_card.json")


def aos_manifest_above(*paths: str) -> str:
    """For when no audit has said where they are."""
    for folder in map(os.path.realpath, paths):
        while folder != os.path.dirname(folder):
            for name in MANIFESTS:
                if os.path.isfile(path := os.path.join(folder, name)):
                    with open(path, "rb") as file:
                        if b"aos_complian" in file.read(1 << 22):
                            return path
            folder = os.path.dirname(folder)
    return ""


def refusal_to_write(
    written: str, root: str, folder: str, agent: str, terms: "dict[str, Any]", is_certain: bool
) -> str:
    """Empty if it may. `folder` is the agent's working folder. Some file systems ignore case, so denials do too."""
    # A tool may resolve `link/..` as text or as the system does, so both must pass.
    destinations = {os.path.realpath(written), os.path.realpath(os.path.abspath(written))}
    if any(log_layout.FOLDER in _steps(each.lower()) for each in (*destinations, os.path.abspath(written))):
        return "the log of approvals lies there"
    manifests = terms.get("write_bounds", ())
    for manifest in manifests:
        name, home = manifest["manifest"], os.path.dirname(manifest["manifest"])
        top = os.path.realpath(os.path.join(root, home))
        is_bound = not home or manifest["agent"] == agent or _lies_in(os.path.realpath(folder), top, "")
        for real in destinations:
            if not manifest["is_valid"] and (is_bound or _lies_in(real, top, "")):
                return f"{name} was not valid at the last recorded audit"
            for entry in manifest["oracle"]:
                linked = os.path.realpath(os.path.join(top, entry))
                if _lies_in(real.lower(), top.lower(), entry.lower()) or _lies_in(real.lower(), linked.lower(), ""):
                    return f"{name} has {entry} as an oracle path"
            if is_bound and is_certain and not any(_lies_in(real, top, entry) for entry in manifest["permitted"]):
                return (
                    f"{name} permits only {', '.join(manifest['permitted'])}"
                    if manifest["permitted"]
                    else f"{name} permits no path"
                )
    # The next recorded audit takes these in with nobody's approval.
    for name in (*terms.get("policy_files", ()), *(manifest["manifest"] for manifest in manifests)):
        trusted = os.path.realpath(os.path.join(root, name)).lower()
        if any(_lies_in(real.lower(), trusted, "") for real in destinations):
            return f"the hook takes its rules from {name}, which only a person may change"
    return ""


def _steps(path: str) -> list[str]:
    return [step for step in path.replace(os.sep, "/").split("/") if step not in ("", ".")]


def _lies_in(path: str, top: str, entry: str) -> bool:
    """An entry covers itself and all below it."""
    steps, start = _steps(path), _steps(top)
    if steps[: len(start)] != start:
        return False
    depths = {len(start)}
    for pattern in _steps(entry):
        if pattern == "**":
            depths = set(range(min(depths, default=len(steps) + 1), len(steps) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(steps) and fits(pattern, steps[depth])}
    return bool(depths)

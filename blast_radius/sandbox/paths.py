"""The files and folders to allow. Each covers all that is below it."""

import os
import posixpath
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath

from blast_radius.model.inventory import ANY_NAME, HOLES
from blast_radius.model.sensitivity import is_credential_path
from blast_radius.sandbox.plan import VARIABLE, Grants, Need, Plan, not_fixed, unfilled

TMP = "${tmp}"
ROOT = "${root}"

_KEYRING = "/keyring"
"""The name that the rules give to the system's store of secrets."""
_TOO_BROAD = (
    *("/Users", "/Volumes", "/dev", "/etc", "/home", "/media", "/mnt", "/proc", "/root", "/run", "/usr", "/var/run"),
    *("~", "~/.config", "~/.docker", "~/.local/share", "~/Library/Application Support"),
)
"""These and the folders above them are allowed only if the user names them."""
_RUN_BY_OTHERS = re.compile(
    r"""^/(?:private/)?(?:etc|usr|s?bin|lib\w*|var/spool)(?:/|$)
      | /(?: \.(?:bash|z|zsh)?_?(?:rc|profile|login|env) (?<!/\.env) | \.gitconfig | \.git/(?:config|hooks) | \.git$
           | \.config/(?:autostart|fish|git|systemd) | \.local/bin | library/launch(?:agents|daemons)
           | \.mcp\.json | \.claude(?:\.json)? | (?:\.config|application\ support)/claude | \.cursor | \.vscode
         )(?:/|$)""",
    re.VERBOSE | re.IGNORECASE,
)
"""What a shell, the system or an MCP client later runs, or takes commands from."""
_DRIVE = re.compile(r"[A-Za-z]:")


def allowed_paths(
    plan: Plan,
    *keys: str,
    covered: Iterable[str] = (),
    is_own: Callable[[Need, str], bool] = lambda need, path: False,
) -> Grants:
    """Paths as a target spells them, with no holes.

    `covered` is what the sandbox opens anyway, and `is_own` picks out the needs that it meets in another way.
    """
    option = "--write" if "write" in keys else "--read"
    supplied = [*plan.supplied.write, *(() if "write" in keys else plan.supplied.read)]
    grants: Grants = {}
    refused: list[tuple[Need, str, str]] = []
    # Fixed paths come first: a folder that one of them needs is not a widening for the rest.
    for need in sorted(plan.needs(*keys), key=lambda need: (bool(split(plan, need)[1]), need.key)):
        path, rest = split(plan, need)
        is_supplied = is_within(plan, path, supplied)
        # A relative path may lie elsewhere at run time.
        if (is_supplied and anchor_of(path) != ".") or (not is_supplied and is_own(need, path)):
            continue
        if refusal := _refusal(plan, need, option, bool(supplied)):
            refused += [] if is_supplied else [(need, path, refusal)]
            continue
        if rest and not is_within(plan, path, [*grants, *covered, *supplied]):
            plan.note("wider", "Its name varies, so the whole folder is allowed.", need)
        if HOLES.search(rest.replace(ANY_NAME, "")):
            plan.note("denied", "Anything outside its folder, where ../ in the name could lead.", need)
        grants.setdefault(path, need)
    for need, path, refusal in refused:
        if is_within(plan, path, [*grants, *covered]):
            plan.note("wider", "It would be withheld, but it lies in a folder that is allowed.", need)
        else:
            plan.note("denied", refusal, need)
    return grants | dict.fromkeys(supplied)


def split(plan: Plan, need: Need) -> tuple[str, str]:
    """The fixed start, in whole folders, and the rest. The start is empty if the path could be anywhere."""
    target = plan.filled(need.target)
    holes = [match.start() for pattern in (HOLES, VARIABLE) if (match := pattern.search(target))]
    folder, slash, _ = target[: min(holes)].rpartition("/") if holes else (target, "", "")
    if holes and not slash:
        return "", target
    return _normalised(folder or slash), target[len(folder + slash) :]


def _normalised(path: str) -> str:
    anchor, _, rest = path.partition("/")
    if anchor != anchor_of(path):
        return posixpath.normpath(path)
    # `${root}/..` is not `.`
    return f"{anchor}/{posixpath.normpath(rest.lstrip('/'))}".removesuffix("/.")


def absolute(plan: Plan, path: str) -> str:
    """Where the path is on this machine."""
    anchor, _, rest = path.partition("/")
    if anchor == TMP:
        path = os.path.join(tempfile.gettempdir(), rest)
    elif anchor == "~":
        path = os.path.expanduser(path)
    elif anchor == ROOT:
        path = os.path.join(plan.supplied.root or f"/{ROOT}", rest)
    return os.path.abspath(os.path.join(plan.supplied.workdir or "", path))


def anchor_of(path: str) -> str:
    """`~`, TMP, ROOT, `/` or `.`"""
    first = path.partition("/")[0]
    return first if first in ("~", TMP, ROOT) else "/" if os.path.isabs(path) else "."


def on_host(plan: Plan, grants: Grants, kept: Sequence[str] = ()) -> Grants:
    """For a sandbox that sees this machine's files. A relative path stays so, as do the `kept` anchors."""
    spelt: Grants = {}
    for path, need in grants.items():
        anchor = anchor_of(path)
        if anchor == "." and not plan.supplied.workdir:
            spelt[f"./{posixpath.normpath(path)}"] = need
        else:
            spelt[path if anchor in kept else absolute(plan, path)] = need
    return spelt


def outermost(plan: Plan, grants: Grants) -> Grants:
    """Without the paths that others cover. A relative one may lie elsewhere at run time, so only its like covers it."""
    places = {(anchor_of(path) == ".", PurePath(absolute(plan, path))): path for path in grants}
    kept = [
        path
        for (is_relative, place), path in places.items()
        if not any((is_relative, folder) in places for folder in place.parents)
    ]
    return {path: grants[path] for path in sorted(kept)}


def is_within(plan: Plan, path: str, folders: Iterable[str]) -> bool:
    inner = os.path.join(absolute(plan, path), "")
    return bool(path) and any(inner.startswith(os.path.join(absolute(plan, folder), "")) for folder in folders)


def is_too_broad(plan: Plan, path: str) -> bool:
    # A sandbox follows a link, and the target may ship one.
    real = os.path.realpath(absolute(plan, path))
    # The folder above a server holds other packages or projects.
    beside_server = [str(plan.supplied.root.parent)] if plan.supplied.root and anchor_of(path) == ROOT else []
    return any(Path(folder).expanduser().resolve().is_relative_to(real) for folder in (*_TOO_BROAD, *beside_server))


def note_missing(plan: Plan, grants: Grants, message: str) -> None:
    for path, need in grants.items():
        if not os.path.exists(absolute(plan, path)):
            plan.note("setup", message, Need("", path, need.place if need else ""))


def _refusal(plan: Plan, need: Need, option: str, is_supplied: bool) -> str:
    """Why the path is not granted unasked. Empty if it is."""
    path, rest = split(plan, need)
    if not path.isprintable():
        return "Not a usable path."
    if _DRIVE.match(path) and os.name != "nt":
        return "A Windows path."
    if not path and VARIABLE.match(rest):
        return unfilled(option)
    if not path or (rest and _is_broad(plan, path)):
        return not_fixed(option, is_supplied)
    if anchor_of(path) == ROOT and not plan.supplied.root:
        return "In the server's own folder. Say where it is installed with --root."
    if PurePath(path).is_relative_to(_KEYRING):
        return "The system's keyring, which is not a path."
    if _is_broad(plan, path):
        return f"It would open all that is below it. {option} allows it, or a part of it."
    if is_credential_path(path) or is_credential_path(os.path.realpath(absolute(plan, path))):
        return f"It holds credentials. {option} allows it."
    if need.key == "write" and _RUN_BY_OTHERS.search(_as_written(plan, path)):
        return f"What is written there could run outside the sandbox. {option} allows it."
    if _leaves_through_link(plan, path):
        return f"A link leads elsewhere from it. {option} allows it."
    return ""


def _is_broad(plan: Plan, path: str) -> bool:
    """A client may start the server anywhere, so its working folder may well be the home folder."""
    return (set(path.split("/")) <= {".", ".."} and not plan.supplied.workdir) or is_too_broad(plan, path)


def _as_written(plan: Plan, path: str) -> str:
    """The path, less the folder that the server is installed or started in, which may itself look special."""
    anchor = anchor_of(path)
    stays_below = anchor in (ROOT, ".") and ".." not in path.split("/")
    return f"./{path}" if stays_below else Path(absolute(plan, path)).as_posix()


def _leaves_through_link(plan: Plan, path: str) -> bool:
    """Whether a link among the server's own files would take the grant out of them."""
    root = plan.supplied.root
    # The server may well be started in its own folder.
    spellings = [path, f"{ROOT}/{path}"] if anchor_of(path) == "." and not plan.supplied.workdir else [path]
    return root is not None and any(
        not Path(os.path.realpath(absolute(plan, spelling))).is_relative_to(root.resolve())
        for spelling in spellings
        if is_within(plan, spelling, [ROOT])
    )

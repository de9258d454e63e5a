"""Fetches one commit of a git repository."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.origin import OpenTarget, Origin
from blast_radius.sources.context import Context, Unavailable
from blast_radius.sources.git import GitFailure, Repository
from blast_radius.sources.parts import SCRIPT_SUFFIXES, Part, without_credentials
from blast_radius.sources.scratch import TreeWriter

TIMEOUT_SECONDS = 300
_PROTOCOLS = "https:http:ssh:git:file"
_FETCH = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_PREPARING_SCRIPTS = ("prepublish", "preprepare", "prepare", "postprepare")
_UNREACHABLE = re.compile(r"resolve host|connect to|timed out|did not finish|error: (?:5\d\d|429)|Connection refused")


def fetch_repository(part: Part, context: Context) -> OpenTarget:
    context.say(f"fetching {part.name}")
    (context.folder / "objects.git").mkdir()
    repository = Repository(context.folder / "objects.git", _PROTOCOLS)
    try:
        repository.run("init", "--quiet", "--bare", "--template=")
        ref, inner = _split_ref(repository, part) if part.ref_holds_folder else (part.ref or "HEAD", part.inner)
        commit = _fetch(repository, part, ref)
        steps = [step for step in inner.split("/") if step not in ("", ".")]
        if part.ref_holds_folder and inner.endswith((*SCRIPT_SUFFIXES, ".md")):
            steps.pop()  # A link to a file stands for its folder.
        inner = "/".join(steps)
        name = steps[-1] if steps else re.split(r"[/:\\]", part.name)[-1].removesuffix(".git")
        if ".." in steps:
            raise GateError(f"{part.name}: the subfolder {inner} leads out of the repository")
        root = context.folder / "tree" / (name.strip(".") or "root")
        writer = TreeWriter(root, part.name)
        submodules = repository.export(commit, inner and f"{inner}/", writer)
        writer.finish(within=root)
    except GitFailure as error:
        reason = without_credentials(str(error))
        if _UNREACHABLE.search(reason):
            raise Unavailable(f"cannot reach {part.name}: {reason}") from None
        raise GateError(
            f"{part.name}: git cannot fetch it ({reason}). If it is the address of a running server, "
            "there is no source to read"
        ) from None
    if inner and not submodules and not os.listdir(root):
        raise GateError(f"{part.name}: there is no folder {inner} at {ref}")
    pin = f"git+{part.name}@{commit}" + (f"#subdirectory={inner}" if inner else "")
    origin, spots = Origin("git", part.name, commit, inner, pin=pin), submodules
    if scripts := _scripts_for_repositories(root):
        message = f"to install it from a repository, npm runs its {' and '.join(scripts)} script, which was not read"
        if context.installer == "npm":
            spots.append(BlindSpot("unreadable", "package.json", message, "package.json"))
        else:
            origin = replace(origin, notes=(f"{message.capitalize()}.",))
    return OpenTarget(root, origin, blind_spots=tuple(spots))


def _scripts_for_repositories(root: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        scripts = json.loads((root / "package.json").read_bytes())["scripts"]
        return [name for name in _PREPARING_SCRIPTS if scripts.get(name)]
    return []


def _split_ref(repository: Repository, part: Part) -> tuple[str, str]:
    listed = repository.run("ls-remote", "--heads", "--tags", "--", part.spec, timeout=TIMEOUT_SECONDS)
    names = [line.split("/", 2)[-1] for line in listed.splitlines()]
    matching = [name for name in names if f"{part.ref}/".startswith(f"{name}/")]
    ref = max(matching, key=len, default=part.ref.partition("/")[0])
    return ref, part.ref.removeprefix(ref)


def _fetch(repository: Repository, part: Part, ref: str) -> str:
    if re.search(r"^[-+^]|[:*\s]", ref):
        raise GateError(f"'{ref}' is not a git ref; give a branch, tag or commit")
    try:
        repository.run(*_FETCH, "--depth=1", "--", part.spec, ref, timeout=TIMEOUT_SECONDS)
        commit = repository.commit_of("FETCH_HEAD")
    except GitFailure as error:
        if not re.search(r"remote ref|our ref|unadvertised|shallow", str(error)):
            raise
        commit = None
        # A short commit name can only be found in the whole history, and some servers offer nothing less.
        if re.fullmatch(r"[0-9a-f]{4,}", ref) or "shallow" in str(error):
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/default")
            repository.run(*_FETCH, "--update-head-ok", "--", part.spec, *refs, timeout=TIMEOUT_SECONDS)
            commit = repository.commit_of("refs/default" if ref == "HEAD" else ref)
    if commit is None:
        raise GateError(f"{part.name}: no branch, tag or commit named {ref}")
    return commit

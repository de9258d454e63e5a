"""Downloads an npm package through the user's own npm, which knows their registries and credentials."""

import base64
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from blast_radius.cache import Store
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.origin import OpenTarget, Origin
from blast_radius.sources.archives import unpack
from blast_radius.sources.context import MAX_DOWNLOAD_BYTES, TOO_LARGE, Context, Unavailable
from blast_radius.sources.digests import NOT_VERIFIED, digest_of, strongest, verify
from blast_radius.sources.parts import Part, without_credentials
from blast_radius.sources.scratch import Scratch

TIMEOUT_SECONDS = 300
_OPTIONS = (
    *("--json", "--ignore-scripts", "--workspaces=false", "--dry-run=false", "--pack-destination=."),
    *("--no-update-notifier", "--logs-max=0", "--loglevel=error", "--cache=npm-cache"),
    # To pack from a repository, npm would build it. A registry could name one as the tarball.
    f"--git={os.devnull}",
    # By default, being offline takes over a minute to find out.
    *("--fetch-retry-mintimeout=250", "--fetch-retry-factor=2"),
)
_INSTALL_HOOKS = ("preinstall", "install", "postinstall")
_FIELDS = ("name", "version", "deprecated", "dist", "scripts")
_CAUSES = {
    "E404": "no such package or version in the registry that npm is set to use",
    "ETARGET": "no release matches",
    "ENOVERSIONS": "no release matches",
    "EINTEGRITY": "the download does not match its published digest",
    "E401": "the registry asks for credentials; check npm's, or run `npm login`",
    "E403": "the registry refused access; check npm's credentials",
}
_PASSING = ("E5", "E429", "E408", "ECONN", "ENOTFOUND", "EAI_", "ETIMEDOUT", "ENETUN", "EHOSTUN", "ERR_SOCKET", "FETCH")

Release = dict[str, Any]


def fetch_package(part: Part, context: Context) -> OpenTarget:
    context.say(f"downloading {part.spec}")
    # This makes the folder a project, so npm looks no further up for an `.npmrc`.
    (context.folder / "package.json").write_text("{}")
    file, release = _download(part, context)
    version = str(release.get("version"))
    artifact = f"{part.name.lstrip('@').replace('/', '-')}-{version}.tgz"
    published = _published_digest(release)
    verify(file, artifact, published)
    root = unpack(file, artifact, context.folder / "package", as_npm=True)
    notes = [] if published else [NOT_VERIFIED]
    if reason := release.get("deprecated"):
        notes.append(f"This release is deprecated: {reason!s:.300}")
    # In the form that the registry and lock files show.
    digest = "sha512-" + base64.b64encode(bytes.fromhex(digest_of(file, "sha512").partition(":")[2])).decode()
    origin = Origin("npm", part.name, version, artifact, digest, f"npm:{part.name}@{version}", tuple(notes))
    return OpenTarget(root, origin, blind_spots=tuple(_scripts_only_in_registry(release, root)))


def open_kept(origin: Origin, blind_spots: tuple[BlindSpot, ...], store: Store) -> OpenTarget | None:
    """What `fetch_package` once gave, if its tarball is still in the store."""
    tarball = store.get(_tarball_key(_published_digest({"dist": {"integrity": origin.digest}})))
    if tarball is None:
        return None
    scratch = Scratch()
    (scratch.folder / "download").write_bytes(tarball)
    root = unpack(scratch.folder / "download", origin.artifact, scratch.folder / "package", as_npm=True)
    return OpenTarget(root, origin, scratch, blind_spots)


def _tarball_key(digest: str) -> str:
    return f"download:{digest}"


def _download(part: Part, context: Context) -> tuple[Path, Release]:
    """`npm pack` picks the version as an install would. Only `npm view` gives the published digest."""
    store, file = context.store, context.folder / "download"
    key = f"npm-choice:{part.spec}"
    with ExitStack() as running:
        view = running.enter_context(_npm(context, "view", part.spec, *_FIELDS))
        # What was fetched before is likely to be kept. Otherwise both run at once.
        earlier = store.get(key)
        pack = None if earlier else running.enter_context(_npm(context, "pack", part.spec))
        releases = _answer(view, part)
        listing = sha256(json.dumps([releases, context.settings]).encode()).hexdigest()
        for release in releases:
            is_chosen = earlier == f"{listing} {release.get('version')}".encode()
            if is_chosen and (kept := store.get(_tarball_key(_published_digest(release)))):
                file.write_bytes(kept)
                return file, release
        packed = _answer(pack or running.enter_context(_npm(context, "pack", part.spec)), part)[0]
        tarball = next(context.folder.glob("*.tgz"), None)
        if tarball is None:
            raise GateError(f"{part.label}: npm gave no tarball")
        if tarball.stat().st_size > MAX_DOWNLOAD_BYTES:
            raise GateError(f"{part.label}: {TOO_LARGE}")
        version = packed.get("version")
        chosen = next((release for release in releases if release.get("version") == version), None)
        if chosen is None:  # npm passes over a latest release that is deprecated, too new or for another Node.js.
            view = running.enter_context(_npm(context, "view", f"{part.name}@={version}", *_FIELDS))
            return tarball, _answer(view, part)[0]
    if store and (published := _published_digest(chosen)).startswith("sha512"):
        verify(tarball, part.label, published)
        store.put(_tarball_key(published), tarball.read_bytes())
        store.put(key, f"{listing} {version}".encode())
    return tarball, chosen


@contextmanager
def _npm(context: Context, command: str, *operands: str) -> Iterator["subprocess.Popen[bytes]"]:
    npm = shutil.which("npm")
    if npm is None:
        raise GateError("npm is not installed, and it is needed to fetch an npm package; or give the package's .tgz")
    program = [os.path.abspath(npm)]
    if npm.lower().endswith(".cmd"):  # cmd.exe would read the `>` and `|` of a range.
        program = ["node", os.path.join(os.path.dirname(npm), "node_modules", "npm", "bin", "npm-cli.js")]
    given = [
        f"--{name}={values[-1]}"
        for name, values in context.settings.items()
        if name in ("registry", "before", "tag") or name.endswith(":registry")
    ]
    arguments = [*program, command, *_OPTIONS, *given, "--", *operands]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(arguments, cwd=context.folder, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()


def _answer(process: "subprocess.Popen[bytes]", part: Part) -> list[Release]:
    try:
        answer = json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0] or "[]")
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{part.label}: npm did not finish within {TIMEOUT_SECONDS} s") from None
    except ValueError:
        answer = None
    match answer:
        case {"error": dict(error)} if process.returncode:
            raise _failure(part, str(error.get("code")), str(error.get("summary")))
        case [] if not process.returncode:
            raise _failure(part, "ETARGET", "")
        case [dict(), *_] | dict() if not process.returncode:
            if isinstance(answer, dict):  # Some versions of npm key what they packed by its name.
                return [answer if "version" in answer else answer.get(part.name, {})]
            return [each for each in answer if isinstance(each, dict)]
    raise GateError(f"{part.label}: npm failed; `npm view {part.name}` shows why")


def _failure(part: Part, code: str, summary: str) -> GateError:
    if code in _CAUSES:
        return GateError(f"{part.label}: {_CAUSES[code]}")
    # Some registries put a token in the path.
    summary = re.sub(r"(://[^/\s]*)/\S*", r"\1", without_credentials(summary.partition("\n")[0]))
    if code.startswith(_PASSING):
        return Unavailable(f"{part.label}: cannot reach the registry, or it is in trouble: {summary}")
    return GateError(f"{part.label}: npm failed: {summary}")


def _published_digest(release: Release) -> str:
    dist = release["dist"] if isinstance(release.get("dist"), dict) else {}
    published = {"sha1": str(dist.get("shasum") or "")}
    for each in str(dist.get("integrity") or "").split():
        algorithm, _, encoded = each.partition("-")
        with suppress(ValueError):
            published[algorithm] = base64.b64decode(encoded.partition("?")[0]).hex()
    return strongest(published)


def _scripts_only_in_registry(release: Release, root: Path) -> Iterator[BlindSpot]:
    """The registry's copy of `package.json` is published apart from the tarball's, and may differ from it."""
    packed: Any = {}
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        packed = json.loads((root / "package.json").read_text(encoding="utf-8-sig"))["scripts"]
    listed = release["scripts"] if isinstance(release.get("scripts"), dict) else {}
    for hook in _INSTALL_HOOKS:
        own = str(packed.get(hook, "") if isinstance(packed, dict) else "")
        # Publishing shortens paths to `.bin`, and adds the default build step.
        expected = (own, re.sub(r"^(?:\./)?node_modules/\.bin/", "", own), "node-gyp rebuild")
        if listed.get(hook) and listed[hook] not in expected:
            message = f"the registry lists a {hook} script that is not the one in the package, and it was not read"
            yield BlindSpot("unreadable", "package.json", message, "package.json")

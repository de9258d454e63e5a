"""Brings the code that a launch names into a folder."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from blast_radius.cache import open_store
from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget
from blast_radius.sources.context import Context
from blast_radius.sources.extras import with_extras
from blast_radius.sources.files import open_file
from blast_radius.sources.launch import Launch
from blast_radius.sources.parts import ARCHIVE_SUFFIXES, Part
from blast_radius.sources.scratch import Scratch

_PROJECT_FILES = ("pyproject.toml", "package.json", "setup.py", "requirements.txt", "deno.json")
_MAX_LEVELS_UP = 4
_NO_SOURCE = {
    "image": "{} is a container image, which is not read; scan the repository or package that it is built from",
    "remote": "{} runs elsewhere, so there is no source to read",
    "command": "{} is installed already, and its name does not tell from which package; "
    "give its folder, pypi:NAME or npm:NAME",
}


def open_launch(
    launch: Launch, *, cache: bool = True, progress: Callable[[str], None] | None = None, widen: bool = True
) -> OpenTarget:
    """Open its server. All else that it runs is a blind spot. With `widen`, a local script stands for its project."""
    server = launch.server
    if server.kind in _NO_SOURCE:
        bridges = [f". The bridge to it can be scanned as {part.label}" for part in launch.others[:1]]
        raise GateError(_NO_SOURCE[server.kind].format(server.name) + "".join(bridges * (server.kind == "remote")))
    scratch = Scratch()
    context = Context(
        scratch.folder, open_store(cache), progress or (lambda _: None), launch.installer, launch.settings
    )
    try:
        opened = _open_local(server, context, widen) if server.kind == "path" else fetch(server, context)
    except OSError as error:
        raise GateError(f"{server.label}: {error.strerror or error}") from None
    opened = with_extras(opened, launch, "the launch line")
    return replace(opened, scratch=scratch, installer=launch.installer, installer_settings=launch.settings)


def fetch(part: Part, context: Context) -> OpenTarget:
    """For a part that is not on this machine. Each way has imports that the others need not wait for."""
    if part.kind == "npm":
        from blast_radius.sources import npm

        return npm.fetch_package(part, context)
    if part.kind == "git":
        from blast_radius.sources.repositories import fetch_repository

        return fetch_repository(part, context)
    from blast_radius.sources.pypi import fetching

    if part.kind == "pypi":
        return fetching.fetch_package(part, context)
    opened = open_file(*fetching.fetch_url(part.spec, context), context.folder)
    assert opened.origin
    root = Path(os.path.realpath(opened.root / part.inner))
    if not root.is_relative_to(opened.root) or not root.is_dir():
        raise GateError(f"{part.name}: there is no folder {part.inner} in it")
    pin = f"{part.name}#{opened.origin.digest.replace(':', '=')}" + (f"&subdirectory={part.inner}" * bool(part.inner))
    return replace(opened, root=root, origin=replace(opened.origin, name=part.name, pin=pin))


def _open_local(part: Part, context: Context, widen: bool) -> OpenTarget:
    path = Path(part.spec)
    if not os.path.exists(path / part.inner):
        missing = os.path.join(part.name, part.inner) if part.inner and path.exists() else part.name
        raise GateError(f"{missing}: no such folder or file")
    if path.is_dir():
        return OpenTarget(path, launched=(part.inner,) if part.inner else ())
    if not path.is_file():
        raise GateError(f"{part.name}: not a folder or a regular file")
    if widen and not path.name.lower().endswith(ARCHIVE_SUFFIXES):
        path = path.resolve()
        for folder in path.parents[:_MAX_LEVELS_UP]:
            if folder == Path(os.path.expanduser("~")) or folder == folder.parent:
                break
            if any(os.path.exists(folder / name) for name in _PROJECT_FILES):
                return OpenTarget(folder, launched=(path.relative_to(folder).as_posix(),))
    return open_file(path, path.name, context.folder)

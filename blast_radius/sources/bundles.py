"""An MCPB bundle, which carries its server's dependencies with it."""

import json
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget
from blast_radius.sources.extras import with_extras
from blast_radius.sources.launch import Launch, parse_launch
from blast_radius.sources.parts import Part, path_part

_COMMAND = "the command in manifest.json"
_TAKEN_AS_PUBLISHED = "The bundled copies of packages that have rules are taken to be as published, and were not read."


def as_bundle(opened: OpenTarget) -> OpenTarget:
    """`node_modules` and a virtual environment tell what they are. What `pip install --target` wrote does not."""
    assert opened.origin
    root = opened.root
    installed = sorted({path for record in root.rglob("*.dist-info/RECORD") for path in _installed_by(record, root)})
    notes = (_TAKEN_AS_PUBLISHED,) if installed or any(root.rglob("node_modules")) else ()
    opened = replace(opened, origin=replace(opened.origin, notes=notes), set_aside=tuple(installed))
    try:
        server = json.loads((root / "manifest.json").read_bytes())["server"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return opened  # It starts nothing. One that does not parse is reported where declarations are read.
    try:
        opened = replace(opened, launched=(posixpath.normpath(_from_root(server.get("entry_point", ""))),))
        config = server.get("mcp_config") or {}
        overrides = (config.get("platform_overrides") or {}).values()
        for each in [config, *(config | override for override in overrides)] if config else ():
            opened = _with_command(opened, each)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        # A field of an odd type, which a lenient client may run all the same.
        return with_extras(opened, Launch(path_part(".", root), unfollowed=("mcp_config",)), _COMMAND)
    return opened


def _with_command(opened: OpenTarget, config: dict[str, Any]) -> OpenTarget:
    """A client runs this command, whatever `entry_point` says."""
    itself = path_part(".", opened.root)
    words = [_from_root(word) for word in (config.get("command", ""), *(config.get("args") or ()))]
    try:
        launch = parse_launch(words, env=config.get("env"), cwd=opened.root)
    except GateError:
        launch = Launch(itself, unfollowed=("mcp_config",))
    launched = list(opened.launched)
    others: list[Part] = []
    for part in (launch.server, *launch.others):
        path = Path(os.path.normpath(Path(part.spec, part.inner)))
        if part.kind == "path" and path.is_relative_to(opened.root):
            launched.append(path.relative_to(opened.root).as_posix())
        elif part.kind != "command" or not _is_accounted_for(part, opened.root):
            others.append(part)
    launch = replace(launch, server=itself, others=tuple(others))
    return with_extras(replace(opened, launched=tuple(launched)), launch, _COMMAND)


def _is_accounted_for(command: Part, root: Path) -> bool:
    """A program in the bundle, a module that it may carry, or an interpreter: a bare one, or the user's choice."""
    is_interpreter = command.name.partition(" ")[0] in ("python", "node") or command.spec.startswith("${user_config.")
    file = os.path.normpath(root / command.spec)
    return is_interpreter or (Path(file).is_relative_to(root) and any(map(os.path.isfile, (file, f"{file}.exe"))))


def _from_root(word: str) -> str:
    for separator in ("\\", "${/}", "${pathSeparator}"):
        word = word.replace(separator, "/")
    return word.replace("${__dirname}", ".")


def _installed_by(record: Path, root: Path) -> Iterator[str]:
    folder = record.parent.parent
    if not record.is_file():
        return
    for line in record.read_text(encoding="utf-8", errors="replace").splitlines():
        top, slash, _ = line.partition(",")[0].lstrip("./").partition("/")
        if slash or top.endswith((".py", ".so", ".pyd", ".pth")):
            yield (folder / top).relative_to(root).as_posix() + slash

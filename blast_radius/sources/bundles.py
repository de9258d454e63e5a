"""An MCPB bundle, which carries its server's dependencies with it."""

import json
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.origin import OpenTarget

_TAKEN_AS_PUBLISHED = "The bundled copies of packages that have rules are taken to be as published, and were not read."


def as_bundle(opened: OpenTarget) -> OpenTarget:
    """`node_modules` and a virtual environment tell what they are. What `pip install --target` wrote does not."""
    assert opened.origin
    root = opened.root
    installed = sorted({path for record in root.rglob("*.dist-info/RECORD") for path in _installed_by(record, root)})
    launched: tuple[str, ...] = ()
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        entry_point = json.loads((root / "manifest.json").read_bytes())["server"]["entry_point"]
        launched = (posixpath.normpath(entry_point.replace("\\", "/").removeprefix("${__dirname}/")),)
    notes = (_TAKEN_AS_PUBLISHED,) if installed or any(root.rglob("node_modules")) else ()
    return replace(opened, origin=replace(opened.origin, notes=notes), launched=launched, set_aside=tuple(installed))


def _installed_by(record: Path, root: Path) -> Iterator[str]:
    folder = record.parent.parent
    if not record.is_file():
        return
    for line in record.read_text(encoding="utf-8", errors="replace").splitlines():
        top, slash, _ = line.partition(",")[0].lstrip("./").partition("/")
        if slash or top.endswith((".py", ".so", ".pyd", ".pth")):
            yield (folder / top).relative_to(root).as_posix() + slash

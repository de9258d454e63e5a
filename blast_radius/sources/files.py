"""Opens one file, which is an archive or a script."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from blast_radius.model.declaration import MANIFEST_NAME
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.origin import OpenTarget, Origin
from blast_radius.sources.context import MAX_DOWNLOAD_BYTES
from blast_radius.sources.digests import digest_of
from blast_radius.sources.parts import ARCHIVE_SUFFIXES

_IMPORTS = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))", re.MULTILINE)


def open_file(file: Path, name: str, folder: Path) -> OpenTarget:
    """`name` is the file's own, which a download has lost."""
    if name.lower().endswith(ARCHIVE_SUFFIXES):
        from blast_radius.sources.archives import unpack
        from blast_radius.sources.bundles import as_bundle

        root = unpack(file, name, folder / "package")
        opened = OpenTarget(root, Origin("archive", name, artifact=name, digest=digest_of(file)))
        return as_bundle(opened) if name.lower().endswith((".mcpb", ".dxt")) else opened
    if file.stat().st_size > MAX_DOWNLOAD_BYTES:
        raise GateError(f"{name}: refused, since it is larger than the limit of {MAX_DOWNLOAD_BYTES // 10**6} MB")
    root = folder / "file"
    root.mkdir()
    shutil.copyfile(file, root / name)
    if os.path.isfile(manifest := file.with_name(MANIFEST_NAME)):  # Its bounds hold for the file too.
        shutil.copyfile(manifest, root / MANIFEST_NAME)
    origin = Origin("file", name, artifact=name, digest=digest_of(file))
    return OpenTarget(root, origin, blind_spots=tuple(_modules_beside(file, name)), launched=(name,))


def _modules_beside(file: Path, name: str) -> Iterator[BlindSpot]:
    """Away from its folder, an import of the file next to it would pass for one of a package."""
    if not name.lower().endswith((".py", ".pyw")):
        return
    listed = b",".join(b"".join(match) for match in _IMPORTS.findall(file.read_bytes())).decode()
    for module in sorted({re.split(r"[.\s]", each.strip())[0] for each in listed.split(",")} - {"", file.stem}):
        place = file.with_name(module)
        is_folder = os.path.isdir(place) and module not in sys.stdlib_module_names and any(place.glob("*.py"))
        if is_folder or os.path.isfile(f"{place}.py"):
            message = f"imports {module}, which lies beside it and was not read; scan the folder instead"
            yield BlindSpot("unreadable", module if is_folder else f"{module}.py", message, name)

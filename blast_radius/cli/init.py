"""`mcp-blast-radius init`"""

import argparse
import os
import shutil
import tempfile
from datetime import date
from pathlib import Path

from blast_radius.cli import console, options
from blast_radius.declarations import load_declarations, render_manifest
from blast_radius.declarations.discovery import manifest_sources, read_manifests
from blast_radius.declarations.source import Source
from blast_radius.divergence import find_shortfall
from blast_radius.gate import decide
from blast_radius.model.declaration import MANIFEST_NAME, Declaration
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import Inventory
from blast_radius.model.report import Report
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.text.wording import count
from blast_radius.scan import take_inventory

_MAX_REASONS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group()
    target.add_argument(
        "target", metavar="TARGET", nargs="?", type=options.path, default=Path(), help="a server's folder (default: .)"
    )
    target.add_argument("--target-dir", metavar="DIR", type=options.path, help="same as TARGET")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument(
        "--update", action="store_true", help="add what is missing to the manifest, and keep the rest"
    )
    existing.add_argument("--force", action="store_true", help="replace an existing blast-radius.toml")
    parser.add_argument("--stdout", action="store_true", help="print the manifest and write nothing")
    options.add_scan_options(parser)


def run(parsed: argparse.Namespace) -> int:
    root: Path = parsed.target_dir or parsed.target
    has_manifest = parsed.update and any(manifest.format == "toml" for manifest in load_declarations(root))
    _tell_what_remains(_update(root, parsed) if has_manifest else _write_anew(root, parsed))
    return 0


def _write_anew(root: Path, parsed: argparse.Namespace) -> Report:
    file = root / MANIFEST_NAME
    may_replace = parsed.force or parsed.stdout
    if os.path.lexists(file) and not may_replace:
        raise GateError(
            f"{file} already exists. --update adds what it lacks, --stdout prints a new one, and --force replaces it."
        )
    others = manifest_sources(root, skip=MANIFEST_NAME)
    existing = _existing_declarations(root, read_manifests(others))
    if any(declaration.name == "pyproject.toml" for declaration in existing) and not may_replace:
        raise GateError(
            "pyproject.toml already has a [tool.blast-radius] table. --update adds what it lacks, --stdout prints a "
            f"new manifest, and --force writes {MANIFEST_NAME} as well; both would then apply."
        )
    inventory = _inventory(root, parsed)
    manifest = render_manifest(inventory, existing)
    written = Source(file, MANIFEST_NAME, manifest.encode())
    report = decide(root, inventory, read_manifests([*others, written]))
    if parsed.stdout:
        console.write_stdout(manifest)
    else:
        _replace(file, written.content)
        console.tell(f"Wrote {file}. Read it before you commit it: it allows all that the code does today.")
    return report


def _existing_declarations(root: Path, others: tuple[Declaration, ...]) -> tuple[Declaration, ...]:
    try:
        return load_declarations(root)
    except GateError as error:
        console.tell(f"Nothing is kept from the old manifest, which is invalid: {error}")
        return others


def _update(root: Path, parsed: argparse.Namespace) -> Report:
    from blast_radius.declarations.update import update_manifest

    inventory = _inventory(root, parsed)
    sources = {source.name: source for source in manifest_sources(root)}
    declarations = read_manifests(sources.values())
    additions: dict[str, list[str]] = {}
    for manifest in [each for each in declarations if each.format == "toml"]:
        shortfall = find_shortfall(inventory, manifest, declarations, date.today())
        sources[manifest.name], additions[manifest.name] = update_manifest(sources[manifest.name], manifest, shortfall)
        # Nothing is written until all has been read back.
        declarations = read_manifests(sources.values())
    for name, added in additions.items():
        file = sources[name].path
        if parsed.stdout:
            console.write_stdout(sources[name].content.decode())
        elif added:
            # A link is known to stay inside the target, and the manifest is the file that it leads to.
            _replace(file.resolve(), sources[name].content)
        heading = f"{'Would add' if parsed.stdout else 'Added'} to {file}:" if added else f"{file} lacks nothing."
        console.tell("\n  ".join([heading, *map(mask_text, added)]))
    return decide(root, inventory, declarations)


def _inventory(root: Path, parsed: argparse.Namespace) -> Inventory:
    with console.progress_line() as progress:
        return take_inventory(root, **options.scan_settings(parsed), progress=progress)


def _replace(file: Path, content: bytes) -> None:
    """Swap in the whole file or nothing. A link is replaced, since writing through it would change some other file."""
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".blast-radius-") as scratch:
            draft = Path(scratch, file.name)
            draft.write_bytes(content)
            if file.is_file():
                shutil.copymode(file, draft)
            draft.replace(file)
    except OSError as error:
        raise GateError(f"cannot write {file}: {error.strerror}") from error


def _tell_what_remains(report: Report) -> None:
    if report.accepted_spots:
        spots = count(len({spot.name for spot in report.accepted_spots}), "blind spot")
        console.tell(f"It accepts {spots} under [accept]. The gate cannot see what those do.")
    if not report.gate_pass:
        console.tell(f"The gate would still fail (status {report.verdict.value}), as bounds cannot allow this:")
        for reason in report.blocking_reasons[:_MAX_REASONS]:
            console.tell(f"  {mask_text(reason)}")
        if report.blocking_reasons[_MAX_REASONS:]:
            console.tell("  ... mcp-blast-radius-gate shows the rest.")

"""`mcp-blast-radius init`"""

import argparse
import os
import tempfile
from pathlib import Path

from blast_radius.cli import console, options
from blast_radius.declarations import load_declarations, render_manifest
from blast_radius.declarations.discovery import AOS_NAMES, TOML_NAMES
from blast_radius.declarations.source import read_source
from blast_radius.gate import decide
from blast_radius.model.declaration import MANIFEST_NAME, Declaration
from blast_radius.model.errors import GateError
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
    parser.add_argument("--force", action="store_true", help="replace an existing blast-radius.toml")
    parser.add_argument("--stdout", action="store_true", help="print the manifest and write nothing")
    options.add_scan_options(parser)


def run(parsed: argparse.Namespace) -> int:
    root: Path = parsed.target_dir or parsed.target
    file = root / MANIFEST_NAME
    may_replace = parsed.force or parsed.stdout
    if os.path.lexists(file) and not may_replace:
        raise GateError(f"{file} already exists. --stdout prints a new one, and --force replaces it.")
    existing = _existing_declarations(root)
    if any(declaration.name == "pyproject.toml" for declaration in existing) and not may_replace:
        raise GateError(
            "pyproject.toml already has a [tool.blast-radius] table. --stdout prints a new manifest, "
            f"and --force writes {MANIFEST_NAME} as well; both would then apply."
        )
    with console.progress_line() as progress:
        inventory = take_inventory(root, **options.scan_settings(parsed), progress=progress)
    manifest = render_manifest(inventory, existing)
    report = decide(root, inventory, _declarations_with(root, manifest))
    if parsed.stdout:
        console.write_stdout(manifest)
    else:
        if file.is_symlink():
            file.unlink()  # Writing through it would change some other file.
        console.write_file(file, manifest)
        console.tell(f"Wrote {file}. Read it before you commit it: it allows all that the code does today.")
    _tell_what_remains(report)
    return 0


def _existing_declarations(root: Path) -> tuple[Declaration, ...]:
    try:
        return load_declarations(root)
    except GateError as error:
        # Raises again if the fault is in a file that `init` does not replace.
        others = _declarations_with(root, None)
        console.tell(f"Nothing is kept from the old manifest, which is invalid: {error}")
        return others


def _declarations_with(root: Path, manifest: str | None) -> tuple[Declaration, ...]:
    """What would apply if this were the target's manifest, found without changing the target."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in (*AOS_NAMES, *TOML_NAMES):
            if name != MANIFEST_NAME and os.path.lexists(root / name):
                Path(scratch, name).write_bytes(read_source(root / name, root).content)
        if manifest is not None:
            Path(scratch, MANIFEST_NAME).write_bytes(manifest.encode())
        return load_declarations(Path(scratch))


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

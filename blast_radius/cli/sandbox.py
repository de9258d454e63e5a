"""`mcp-blast-radius sandbox`"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from blast_radius.cli import console, options
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot, Inventory, Target
from blast_radius.model.report import Status
from blast_radius.reports.inert import INLINE_COMMAND, inert
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.text.blind_spots import CAUSES
from blast_radius.reports.text.page import Page
from blast_radius.reports.text.wording import describe
from blast_radius.sandbox import SANDBOXES, Note, Supplied, write_settings
from blast_radius.sandbox.variables import VARIABLE_NAME
from blast_radius.scan import take_inventory
from blast_radius.sources import open_target

_HEADINGS = {"denied": "Not allowed", "wider": "Wider than the code needs", "setup": "Before you start it"}
_MAX_NEEDS = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", type=options.target, help="a server's folder or package")
    parser.add_argument("--for", dest="sandbox", choices=SANDBOXES, required=True, help="the sandbox")
    parser.add_argument("--output", metavar="FILE", type=options.path, help="write the settings to this file")
    parser.add_argument("-v", "--verbose", action="store_true", help="leave nothing out of the notes")
    options.add_scan_options(parser)
    supplied = parser.add_argument_group("what the scan cannot know")
    for name, metavar, kind, meaning in (
        ("--host", "HOST", options.target, "allow a host, *.domain, or * for all"),
        ("--read", "PATH", _absolute, "allow reading a file or folder"),
        ("--write", "PATH", _absolute, "allow reading and writing one"),
        ("--program", "NAME", options.target, "let Deno run a program"),
        ("--env", "NAME[=VALUE]", options.target, "allow a variable, and use its value in hosts and paths"),
    ):
        supplied.add_argument(
            name, metavar=metavar, type=kind, action="append", default=[], help=f"{meaning} (repeatable)"
        )
    supplied.add_argument("--workdir", metavar="DIR", type=_absolute, help="where the server will be started")
    supplied.add_argument(
        "--root", metavar="DIR", type=_absolute, help="where it is installed (default: a folder TARGET)"
    )


def run(parsed: argparse.Namespace) -> int:
    with console.progress_line() as progress:
        opened = open_target(parsed.target, cache=parsed.cache, progress=progress)
        inventory = take_inventory(opened, **options.scan_settings(parsed), progress=progress)
    if parsed.sandbox == "deno" and _is_python(inventory):
        raise GateError("this server is written in Python, which Deno does not run. Try --for srt.")
    supplied = Supplied(
        hosts=parsed.host,
        read=list(map(str, parsed.read)),
        write=list(map(str, parsed.write)),
        programs=parsed.program,
        env=dict(map(_variable, parsed.env)),
        workdir=parsed.workdir,
        root=parsed.root or (None if opened.origin else _absolute(str(opened.root))),
    )
    settings, notes = write_settings(inventory, parsed.sandbox, supplied, _is_printable)
    if parsed.output in (None, Path("-")):
        console.write_stdout(settings)
    else:
        console.write_file(parsed.output, settings)
    spots = [spot for spot in inventory.blind_spots if spot.kind != "no-tools"]
    page = Page(colour=False, verbose=parsed.verbose)
    _write_blind_spots(page, spots)
    _write_notes(page, notes)
    console.tell(page.text() + ("\n-v shows everything." if page.is_abridged else ""))
    return Status.CANNOT_VOUCH if spots else Status.PASSED


def _absolute(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(options.path(text))))


def _variable(text: str) -> tuple[str, str | None]:
    name, equals, value = text.partition("=")
    if not VARIABLE_NAME.fullmatch(name):
        raise GateError("--env takes NAME or NAME=VALUE")
    return name, value if equals else os.environ.get(name)


def _is_python(inventory: Inventory) -> bool:
    files = [item.source_file for item in inventory.tools or inventory.findings]
    return bool(files) and all(name.lower().endswith(".py") for name in files)


def _is_printable(text: str) -> bool:
    """Settings cannot be masked or escaped as a report can, since that would change what they allow."""
    return inert(mask_text(text)) == text and not INLINE_COMMAND.search(text)


def _write_blind_spots(page: Page, spots: Sequence[BlindSpot]) -> None:
    if spots:
        page.heading("CANNOT VOUCH", "these settings allow nothing for code that was not read")
    for kind, cause in CAUSES.items():
        if names := list(dict.fromkeys(spot.name for spot in spots if spot.kind == kind)):
            page.paragraph("  ", f"{cause}: {page.some(names, 6)}")


def _write_notes(page: Page, notes: Sequence[Note]) -> None:
    for kind, heading in _HEADINGS.items():
        own = [note for note in notes if note.kind == kind]
        if own:
            page.heading(heading)
        for note in own:
            page.paragraph("  - ", note.message)
            shown = page.first(note.needs, _MAX_NEEDS)
            for need in shown:
                page.line(
                    "      ",
                    "  ".join(filter(None, [need.key, page.fit(describe(Target(need.target)), 60), need.place])),
                )
            if len(shown) < len(note.needs):
                page.line(f"      ... and {len(note.needs) - len(shown)} more")

"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import Any

from blast_radius.version import VERSION


def path(text: str) -> Path:
    # `Path("")` is the working folder, so an unset shell variable would scan the wrong thing.
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def target(text: str) -> str:
    """Kept as text, since a `Path` would mangle a URL."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the target is empty")
    return text


def add_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"blast-radius-gate {VERSION}")


def add_scan_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules",
        metavar="FILE",
        type=path,
        action="append",
        default=[],
        help="a rule file of your own that describes a library (repeatable)",
    )
    parser.add_argument(
        "--include-peripheral", action="store_true", help="also read tests, docs, examples and benchmarks"
    )
    parser.add_argument("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")


def scan_settings(parsed: argparse.Namespace) -> dict[str, Any]:
    """What `add_scan_options` collected, as keywords for the Python API."""
    return {"rules": parsed.rules, "include_peripheral": parsed.include_peripheral, "cache": parsed.cache}

"""Options that several commands share."""

import argparse

from blast_radius.reports.formats import FORMATS
from blast_radius.version import VERSION

TYPE_CHECKING = False  # Importing `typing` and `pathlib` would be a fifth of `--help`.
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any


def path(text: str) -> "Path":
    from pathlib import Path

    # `Path("")` is the working folder, so an unset shell variable would scan the wrong thing.
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def target(text: str) -> str:
    """Kept as text, since a `Path` would mangle a URL."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty")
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
    parser.add_argument(
        "--deps", action="store_true", help="fetch the declared dependencies that have no rules, and follow calls in"
    )
    parser.add_argument(
        "--deps-from",
        metavar="DIR",
        type=path,
        action="append",
        default=[],
        help="like --deps, but read them from this virtual environment or node_modules and fetch nothing (repeatable)",
    )
    parser.add_argument("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")


def scan_settings(parsed: argparse.Namespace) -> "dict[str, Any]":
    """What `add_scan_options` collected, as keywords for the Python API."""
    return {name: getattr(parsed, name) for name in ("rules", "include_peripheral", "deps", "deps_from", "cache")}


def add_policy_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gate-mode",
        choices=("enforce", "advisory", "blocking"),
        default="enforce",
        help="advisory reports but exits 0; blocking is another name for enforce (default: enforce)",
    )
    parser.add_argument(
        "--policy",
        metavar="POLICY",
        type=target,
        action="append",
        help="your own bounds, which the target cannot loosen: a file, or a name such as "
        " read-only, offline or no-shell (repeatable)",
    )


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    add_policy_options(parser)
    parser.add_argument("--format", choices=FORMATS, default="text", help="(default: text)")
    parser.add_argument("--output", metavar="FILE", type=path, help="write the report to this file")
    parser.add_argument("-v", "--verbose", action="store_true", help="leave nothing out of a text or Markdown report")


def verdict_settings(parsed: argparse.Namespace) -> "dict[str, Any]":
    """Those of `add_verdict_options` and `add_scan_options`."""
    mode = "advisory" if parsed.gate_mode == "advisory" else "enforce"
    return {"gate_mode": mode, "policy": parsed.policy, **scan_settings(parsed)}

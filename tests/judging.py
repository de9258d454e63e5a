"""Builds inventories by hand and takes them through the readers and the gate."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from blast_radius.declarations import load_declarations
from blast_radius.gate import decide
from blast_radius.model.inventory import BlindSpot, Effect, Finding, Inventory, Target, Tool
from blast_radius.model.report import Report

TODAY = date(2030, 6, 15)


def effect(what: str, *targets: str, file="server.py", line=10, by=(), env=(), files=()) -> Effect:
    capability, action = what.split(".")
    return Effect(
        capability,
        action,
        tuple(map(Target, targets)),
        "library.call",
        file,
        line,
        controlled_by=tuple(by),
        sends_env=tuple(map(Target, env)),
        sends_files=tuple(map(Target, files)),
    )


def tool(name: str, *effects: Effect, kind="tool", listed=True, **hints: bool) -> Tool:
    return Tool(name, "server.py", 5, kind=kind, annotations=hints, listed=listed, effects=effects)


def inventory(*parts: Effect | Tool | BlindSpot) -> Inventory:
    """A bare effect happens at start-up."""
    tools = tuple(part for part in parts if isinstance(part, Tool))
    start_up = tuple(part for part in parts if isinstance(part, Effect))
    routes = [(e, ()) for e in start_up] + [(e, (t.name,)) for t in tools for e in t.effects]
    findings = tuple(
        Finding(
            e.capability,
            e.action,
            e.targets,
            e.detail,
            "observed-static",
            e.source_file,
            e.line,
            names,
            ("tool" if names else "start-up",),
            column=e.column,
        )
        for e, names in routes
    )
    spots = tuple(part for part in parts if isinstance(part, BlindSpot))
    return Inventory(findings, tools, start_up, blind_spots=spots, scanned_files=1)


def judge(folder: Path, code: Inventory, manifest=None, *, policy=None, aos=None) -> Report:
    root = folder / "target"
    root.mkdir(exist_ok=True)
    files = {
        root / "blast-radius.toml": manifest,
        root / "manifest.json": aos,
        folder / "policy.toml": policy,
    }
    for path, text in files.items():
        path.unlink(missing_ok=True)
        if text is not None:
            path.write_text(text, encoding="utf-8")
    declarations = load_declarations(root, policy=None if policy is None else folder / "policy.toml")
    return decide(root, code, declarations, today=TODAY)


def rules(report: Report, severity: str = "error") -> Sequence[str]:
    return [divergence.rule for divergence in report.divergences if divergence.severity == severity]

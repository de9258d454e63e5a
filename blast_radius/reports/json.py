"""The JSON report, as `docs/report.schema.json` describes it."""

import functools
import json
import os
from collections.abc import Callable, Iterable

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import asdict, replace

from blast_radius.model.inventory import BlindSpot, CallStep, Effect, Finding, Target, Tool
from blast_radius.model.report import Divergence, Report, Status
from blast_radius.reports.inert import INLINE_COMMAND
from blast_radius.reports.secrets import mask_text

SCHEMA_VERSION = 1
VERDICTS = {Status.PASSED: "passed", Status.VIOLATION: "violation", Status.CANNOT_VOUCH: "cannot-vouch"}
_ONLY_IF_SET = ("column", "language", "introduced_at", "before", "after")

Document = dict[str, object]
_Effects = Callable[[Iterable[Effect]], Raw]


def render_json(report: Report) -> str:
    """The report as JSON. One with a label, which tells it from those of other targets, takes one line."""
    clean = _cleaner(report.declarations)
    document = ({"target": report.label} if report.label else {}) | _document(report, _effect_encoder(clean))
    return _text(clean(document), indent=0 if report.label else 2)


def as_json(document: Document) -> str:
    """Any other document, masked and made inert in the same way."""
    return _text(_cleaner(())(document), indent=2)


def _text(cleaned: object, indent: int) -> str:
    text = msgspec.json.format(msgspec.json.encode(cleaned), indent=indent).decode()
    return INLINE_COMMAND.sub(r"\\u0023", text) + "\n"


def _document(report: Report, effects: _Effects) -> Document:
    inventory = report.inventory
    blocking, accepted = set(report.blocking_spots), set(report.accepted_spots)
    return {
        "schema_version": SCHEMA_VERSION,
        "gate_pass": report.gate_pass,
        "gate_mode": report.gate_mode,
        "blocks_next_step": report.exit_status is not Status.PASSED,
        "complete": report.complete,
        "verdict": VERDICTS[report.verdict],
        **({"origin": asdict(report.origin)} if report.origin else {}),
        **({"baseline": report.baseline, "changes": list(map(_fields, report.changes))} if report.baseline else {}),
        "declarations": report.declarations,
        "blocking_reasons": report.blocking_reasons,
        "divergences": [_divergence(divergence) for divergence in report.divergences],
        "blast_radius": {
            "findings": [_with_targets(finding) for finding in inventory.findings],
            "tools": [_tool(tool, effects) for tool in inventory.tools if tool.kind == "tool"],
            "resources": [_tool(tool, effects) for tool in inventory.tools if tool.kind == "resource"],
            "prompts": [_tool(tool, effects) for tool in inventory.tools if tool.kind == "prompt"],
            "routes": [_tool(tool, effects) for tool in inventory.tools if tool.kind == "route"],
            "start_up": effects(inventory.start_up),
            "install": effects(inventory.install),
            "unattributed": effects(inventory.unattributed),
            "blind_spots": [_blind_spot(spot, blocking, accepted) for spot in inventory.blind_spots],
            "dependencies": [asdict(dependency) for dependency in inventory.dependencies],
            "scanned_files": inventory.scanned_files,
            "excluded_file_count": inventory.excluded_file_count,
        },
    }


def _fields(record: Struct) -> Document:
    fields = asdict(record)
    for name in _ONLY_IF_SET:
        if name in fields and not fields[name]:
            del fields[name]
    return fields


def _divergence(divergence: Divergence) -> Document:
    cause = divergence.introduced_at
    fields = _fields(divergence)
    del fields["call_path"]  # Each tool's effects have it.
    return fields | ({"introduced_at": _fields(cause)} if cause else {})


def _texts(targets: Iterable[Target]) -> list[str]:
    return list(dict.fromkeys(target.text for target in targets))


def _with_targets(record: Finding | Effect) -> Document:
    patterns = [target.pattern for target in record.targets]
    return {**_fields(record), "targets": _texts(record.targets), "target_patterns": patterns}


def _effect_encoder(clean: Callable[[object], object]) -> _Effects:
    """Many tools reach the same effects through the same steps, so each is cleaned only once."""

    @functools.cache
    def step(step: CallStep) -> Raw:
        return Raw(msgspec.json.encode(clean(_fields(step))))

    @functools.cache
    def pathless(effect: Effect) -> dict[str, object]:
        sends = {"sends_env": _texts(effect.sends_env), "sends_files": _texts(effect.sends_files)}
        return {name: clean(value) for name, value in (_with_targets(effect) | sends).items()}

    def whole(effect: Effect) -> Document:
        return pathless(replace(effect, call_path=())) | {"call_path": list(map(step, effect.call_path))}

    return lambda effects: Raw(msgspec.json.encode(list(map(whole, effects))))


def _tool(tool: Tool, effects: _Effects) -> Document:
    return {
        "name": tool.name,
        "source_file": tool.source_file,
        "line": tool.line,
        **({"column": tool.column} if tool.column else {}),
        "description": tool.description,
        "annotations": dict(sorted(tool.annotations.items())),
        "listed": tool.listed,
        "effects": effects(tool.effects),
    }


def _blind_spot(spot: BlindSpot, blocking: set[BlindSpot], accepted: set[BlindSpot]) -> Document:
    return {**_fields(spot), "blocking": spot in blocking, "accepted": spot in accepted}


def _cleaner(declarations: Iterable[str]) -> Callable[[object], object]:
    """Masks secrets, drops absolute paths, and spells out lone surrogates, which strict parsers refuse."""
    absolute_paths = [path for path in declarations if os.path.isabs(path)]

    @functools.cache
    def clean_text(text: str) -> Raw:
        for path in absolute_paths:
            text = text.replace(path, os.path.basename(path))
        # Unlike msgspec, `json` escapes all that is not ASCII.
        return Raw(json.dumps(mask_text(text).encode(errors="backslashreplace").decode()))

    def clean(value: object) -> object:
        if isinstance(value, str):
            return clean_text(value)
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return value

    return clean

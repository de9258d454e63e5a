"""SARIF 2.1.0, within what GitHub's code scanning takes."""

import json
import os
from collections.abc import Sequence
from urllib.parse import quote

from blast_radius.model.inventory import CallStep
from blast_radius.model.places import Located
from blast_radius.model.report import Report, Status, worst_status
from blast_radius.reports.fingerprints import Fingerprints
from blast_radius.reports.inert import INLINE_COMMAND, inert
from blast_radius.reports.notices import HELP, Notice, in_repository, list_notices
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.text.verdict import verdict_line
from blast_radius.version import VERSION

Document = dict[str, object]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = ("error", "warning", "note")
MAX_RESULTS = 5_000
"""GitHub shows no more, and this keeps a file far below its limit on size."""
_MAX_STEPS = 30
# Brackets would make a link, and braces a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
_ADVICE = {
    "blind-spot": "Make the code readable, or review it and accept it by name under [accept] in blast-radius.toml.",
    "changed": "Nothing rules it out. Check that it is meant.",
    "unused-declaration": "Remove the entry, so that the manifest stays tight.",
}
_USUAL_ADVICE = (
    "If it is not meant, change the code. If it is, declare it: `mcp-blast-radius init --update` adds what is missing"
    " to the manifest, and `mcp-blast-radius explain TARGET TOOL` shows how a tool gets there."
)
_SECURITY_SEVERITY = {"error": "7.5", "warning": "4.0"}


def render_sarif(reports: Sequence[Report], errors: Sequence[str] = ()) -> str:
    """One run for all the reports, since GitHub takes only twenty in a file."""
    found = [(notice, position) for position, report in enumerate(reports) for notice in list_notices(report)]
    found.sort(key=lambda pair: _LEVELS.index(pair[0].severity))
    worst_level = {notice.rule: notice.severity for notice, _ in reversed(found)}
    rules = [rule for rule in HELP if rule in worst_level]
    fingerprints = [Fingerprints(report.root) for report in reports]
    remarks = [verdict_line(report) for report in reports]
    if len(found) > MAX_RESULTS:
        remarks.append(f"Only the worst {MAX_RESULTS:,} of {len(found):,} results are listed.")
    run = {
        "tool": {
            "driver": {
                "name": "blast-radius-gate",
                "semanticVersion": VERSION,
                "rules": [_rule(rule, worst_level[rule]) for rule in rules],
            }
        },
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": not errors,
                "exitCode": Status.ERROR if errors else worst_status(report.exit_status for report in reports),
                "toolExecutionNotifications": [
                    {"level": level, "message": _message(text)}
                    for level, texts in (("error", errors), ("note", remarks))
                    for text in texts
                ],
            }
        ],
        "results": [
            _result(reports[position], notice, rules.index(notice.rule), fingerprints[position])
            for notice, position in found[:MAX_RESULTS]
        ],
        "properties": {
            "gate_pass": not errors and all(report.gate_pass for report in reports),
            "complete": not errors and all(report.complete for report in reports),
        },
    }
    text = json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)
    return INLINE_COMMAND.sub(r"\\u0023", text) + "\n"


def _rule(rule: str, level: str) -> Document:
    security = {"security-severity": _SECURITY_SEVERITY[level]} if level != "note" and rule != "changed" else {}
    return {
        "id": rule,
        "name": rule.title().replace("-", ""),
        "shortDescription": {"text": HELP[rule]},
        "fullDescription": {"text": HELP[rule]},
        "help": {"text": f"{HELP[rule]} {_ADVICE.get(rule, _USUAL_ADVICE)}"},
        "defaultConfiguration": {"level": level},
        "properties": {"tags": ["security", "mcp"] if security else ["mcp"], "precision": "high", **security},
    }


def _result(report: Report, notice: Notice, rule_index: int, fingerprints: Fingerprints) -> Document:
    cause = " It follows from [this new line](1)." if notice.introduced_at else ""
    fix = f" To allow: {notice.fix}" if notice.fix else ""
    result: Document = {
        "ruleId": notice.rule,
        "ruleIndex": rule_index,
        "level": notice.severity,
        "message": {"text": notice.message.translate(_ESCAPES) + cause + fix.translate(_ESCAPES)},
        "locations": [_location(report, notice)],
        "partialFingerprints": {"primaryLocationLineHash": fingerprints.of(notice.source_file, notice.line)},
    }
    if notice.introduced_at:
        result["relatedLocations"] = [{"id": 1, **_location(report, notice.introduced_at)}]
    if notice.call_path:
        steps = [_step(report, step) for step in notice.call_path[: _MAX_STEPS - 1]]
        last = notice.call_path[len(steps) - 1]
        if (last.source_file, last.line) != (notice.source_file, notice.line):
            steps.append({"location": {**_location(report, notice), "message": {"text": "the effect"}}})
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result


def _step(report: Report, step: CallStep) -> Document:
    return {"location": {**_location(report, step), "message": _message(f"in {step.function}")}}


def _location(report: Report, at: Located) -> Document:
    column = {"startColumn": at.column, "endColumn": at.column + 1} if at.column else {}
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(os.fsencode(in_repository(report, at.source_file)))},
            "region": {"startLine": at.line, "endLine": at.line, **column},
        }
    }


def _message(text: str) -> dict[str, str]:
    return {"text": inert(mask_text(text)).translate(_ESCAPES)}

"""Holds the code to a declaration's `[[deny]]` tables."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from blast_radius.divergence.breach import Breach, breach_by_use
from blast_radius.divergence.patterns import Forbidden
from blast_radius.divergence.wording import describe, describe_control
from blast_radius.model.declaration import EVERYTHING, NOT_FILES, Declaration, Entries, Key
from blast_radius.model.inventory import HOLES
from blast_radius.model.notation import style_of
from blast_radius.model.uses import Use


def check_denials(declaration: Declaration, uses: Sequence[Use], warnings: Sequence[Breach]) -> Iterator[Breach]:
    for denial in declaration.denials:
        scope = Forbidden(denial.tools, "name") if denial.tools else None
        always, if_controlled = _forbidden(denial.entries), _forbidden(denial.model_controls)
        for use in uses:
            if not _in_scope(scope, use.tool_entry) or (use.site.action == "write" and use.entry in NOT_FILES):
                continue
            if (entry := _touched(always, use)) is not None:
                deed = describe(use)
            elif use.controlled and (entry := _touched(if_controlled, use)) is not None:
                deed = describe_control(use)
            else:
                continue
            says_more = entry not in (EVERYTHING, use.entry) and not HOLES.fullmatch(entry.strip("*"))
            verdict = f"can reach the denied {entry}" if says_more else "is denied"
            yield breach_by_use(
                use, "denied", f"{deed}, which {verdict}", declaration=declaration, remark=denial.reason
            )

        for warning in warnings:
            if warning.rule in denial.warnings and _in_scope(scope, warning.tool_entry):
                remark = f"denied: {denial.reason}" if denial.reason else "denied"
                yield replace(warning, severity="error", declaration=declaration, annotation="", remark=remark)


def _forbidden(entries: Entries) -> dict[Key, Forbidden]:
    if "programs" in entries:
        # A shell is one more way to run a program.
        entries = {**entries, "shell": entries.get("shell", ()) + entries["programs"]}
    return {key: Forbidden(texts, style_of(key), with_ancestors=key == "write") for key, texts in entries.items()}


def _touched(forbidden: dict[Key, Forbidden], use: Use) -> str | None:
    return forbidden[use.key].touched_by(use.entry) if use.key in forbidden else None


def _in_scope(scope: Forbidden | None, tool: str | None) -> bool:
    return scope is None or (tool is not None and scope.touched_by(tool) is not None)

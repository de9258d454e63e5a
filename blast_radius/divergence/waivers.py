"""Applies `[[exceptions]]`. What one sets aside stays in the report, as a note."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from msgspec.structs import replace

from blast_radius.divergence.breach import Breach
from blast_radius.divergence.patterns import Allowed
from blast_radius.model.declaration import Declaration, Waiver
from blast_radius.model.notation import exact_entry


class _Scope:
    def __init__(self, waiver: Waiver, declaration: Declaration) -> None:
        self.waiver = waiver
        self._role = declaration.role
        self._foreign = declaration.foreign
        self._paths = Allowed(waiver.paths, "path")
        self._tools = Allowed(waiver.tools, "name")

    def holds(self, breach: Breach) -> bool:
        # The author cannot waive the reviewer's rules, nor the reviewer the author's claims.
        if breach.declaration is not None and breach.declaration.role != self._role:
            return False
        if breach.declaration is None and self._foreign:
            return False
        if self.waiver.paths and not self._paths.covering(exact_entry(breach.source_file, "path")):
            return False
        if self.waiver.tools:
            return breach.tool_entry is not None and bool(self._tools.covering(breach.tool_entry))
        return True


def apply_waivers(breaches: Sequence[Breach], declarations: Sequence[Declaration], today: date) -> Iterator[Breach]:
    scopes: dict[str, list[_Scope]] = defaultdict(list)
    for declaration in declarations:
        for waiver in declaration.waivers:
            scopes[waiver.rule].append(_Scope(waiver, declaration))
            if _has_expired(waiver, today):
                yield _expiry_warning(waiver, declaration)

    for breach in breaches:
        waivers = [scope.waiver for scope in scopes[breach.rule] if scope.holds(breach)]
        if current := next((waiver for waiver in waivers if not _has_expired(waiver, today)), None):
            yield replace(breach, severity="note", fix="", remark=f"excepted: {current.reason}")
        elif waivers:
            yield replace(breach, remark=f"its exception expired on {waivers[0].expires}")
        else:
            yield breach


def _has_expired(waiver: Waiver, today: date) -> bool:
    return waiver.expires is not None and waiver.expires < today


def _expiry_warning(waiver: Waiver, declaration: Declaration) -> Breach:
    message = f"has an exception to {waiver.rule} that expired on {waiver.expires} and no longer applies"
    subject = ("expired", waiver.rule)
    return Breach(
        "expired-exception",
        "warning",
        message,
        declaration.name,
        waiver.line,
        subject,
        declaration=declaration,
    )

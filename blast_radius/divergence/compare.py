"""Runs every check, then keeps the worst divergence for each site and target."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import get_args

from msgspec.structs import replace

from blast_radius.divergence.annotations import check_annotations
from blast_radius.divergence.bounds import check_bounds
from blast_radius.divergence.breach import TOOL_NAMES, Breach
from blast_radius.divergence.combinations import check_combinations
from blast_radius.divergence.denials import check_denials
from blast_radius.divergence.injections import join_injections
from blast_radius.divergence.promises import check_promises
from blast_radius.divergence.waivers import apply_waivers
from blast_radius.divergence.wording import listing
from blast_radius.model.checks import CHECKS
from blast_radius.model.declaration import Declaration
from blast_radius.model.inventory import Effect, Inventory
from blast_radius.model.places import source_order
from blast_radius.model.report import Divergence, Severity
from blast_radius.model.uses import list_uses

_SEVERITY_RANK = {severity: rank for rank, severity in enumerate(get_args(Severity))}
_RULE_RANK = {rule: rank for rank, rule in enumerate(CHECKS)}


def find_divergences(
    inventory: Inventory, declarations: Sequence[Declaration], today: date, further: Iterable[Breach] = ()
) -> tuple[Divergence, ...]:
    uses = list_uses(inventory)
    self_evident = [*check_annotations(inventory, uses), *check_combinations(uses)]
    breaches = [*self_evident, *further]
    for declaration in declarations:
        breaches += check_bounds(declaration, inventory, uses)
        breaches += check_promises(declaration, inventory, uses)
        breaches += check_denials(declaration, uses, self_evident)
    return _merge(apply_waivers(breaches, declarations, today))


def _merge(breaches: Iterable[Breach]) -> tuple[Divergence, ...]:
    by_subject: dict[tuple[str, int, int, tuple[str, str]], list[Breach]] = defaultdict(list)
    for breach in breaches:
        by_subject[breach.source_file, breach.line, breach.column, breach.subject].append(breach)
    worst = join_injections(map(_worst_of, by_subject.values()))
    return tuple(sorted(map(_as_divergence, worst), key=_report_order))


def _worst_of(breaches: list[Breach]) -> Breach:
    worst = min(breaches, key=lambda breach: (_gravity(breach), breach.message, breach.remark, -len(breach.fix)))
    gravity = _gravity(worst)
    tools = sorted({name for breach in breaches if _gravity(breach) == gravity for name in breach.tools})
    return replace(worst, tools=tuple(tools))


def _as_divergence(breach: Breach) -> Divergence:
    message = breach.message.replace(TOOL_NAMES, listing(breach.tools))
    return Divergence(
        breach.rule,
        breach.severity,
        f"{message} ({breach.remark})" if breach.remark else message,
        breach.source_file,
        breach.line,
        breach.tools,
        breach.fix,
        breach.declaration.name if breach.declaration else breach.annotation,
        breach.column,
        breach.use.entry if breach.use else "",
        breach.use.site.call_path if breach.use and isinstance(breach.use.site, Effect) else (),
    )


def _gravity(breach: Breach) -> tuple[int, bool, int]:
    """Lowest is worst. A policy comes first, since no change to the manifest would satisfy it."""
    of_policy = breach.declaration is not None and breach.declaration.role == "policy"
    return _SEVERITY_RANK[breach.severity], not of_policy, _RULE_RANK[breach.rule]


def _report_order(divergence: Divergence) -> tuple[int, int, str, int, int, str, str]:
    ranks = _SEVERITY_RANK[divergence.severity], _RULE_RANK[divergence.rule]
    return *ranks, *source_order(divergence), divergence.message, divergence.fix

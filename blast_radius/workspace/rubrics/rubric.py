"""A rubric is sections of checks. Each check asks a signal, which is met, not met or cannot be told."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, ValidationError, convert

from blast_radius.declarations.source import Source
from blast_radius.declarations.toml_table import Table
from blast_radius.model.errors import GateError
from blast_radius.model.rules_folder import RULES_FOLDER

FOLDER = RULES_FOLDER / "rubrics"


class Check(Struct, frozen=True, forbid_unknown_fields=True):
    signal: str
    fix: str
    points: Annotated[float, Meta(gt=0)] = 1
    paths: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    gap: Literal["capability", "governance"] = "governance"
    """Whether the fix changes what an agent can do, or how it is overseen."""


class RubricSection(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    title: str
    checks: tuple[Check, ...] = ()
    unseen: str = ""
    """For one with no checks: why files cannot show it."""


class Rubric(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    caveat: str
    sections: tuple[RubricSection, ...]
    pass_mark: float = 0


class Outcome(NamedTuple):
    is_met: bool | None
    """None if it does not apply, or cannot be told."""
    evidence: str
    is_hidden: bool = False
    """Whether it does apply, but cannot be told."""


class Score(NamedTuple):
    section: RubricSection
    outcomes: list[tuple[Check, Outcome]]

    @property
    def earned(self) -> float:
        return sum(check.points for check, outcome in self.outcomes if outcome.is_met)

    @property
    def possible(self) -> float:
        return sum(check.points for check, outcome in self.outcomes if outcome.is_met is not None)

    @property
    def unmet(self) -> list[Check]:
        return [check for check, outcome in self.outcomes if outcome.is_met is False]

    @property
    def evidence(self) -> list[str]:
        return [outcome.evidence for _, outcome in self.outcomes] or [self.section.unseen]


def read_rubric(source: Source, signals: Sequence[str]) -> Rubric:
    try:
        rubric = convert(Table.parse(source).values, Rubric)
    except ValidationError as error:
        raise GateError(f"{source.name}: is not a rubric: {error}") from error
    for check in (check for section in rubric.sections for check in section.checks):
        if check.signal not in signals:
            raise source.error_near(
                check.signal, f"there is no signal {check.signal!r}. There are: {', '.join(signals)}"
            )
    return rubric


def score(rubric: Rubric, ask: Callable[[Check], Outcome]) -> list[Score]:
    return [Score(section, [(check, ask(check)) for check in section.checks]) for section in rubric.sections]

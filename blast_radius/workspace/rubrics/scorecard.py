"""Rates each agent on each factor of a framework, and orders the fixes into a plan."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from blast_radius.declarations.source import read_source
from blast_radius.model.errors import GateError
from blast_radius.workspace.approvals.state import State
from blast_radius.workspace.records import Audit
from blast_radius.workspace.rubrics.agent_signals import AgentSignals
from blast_radius.workspace.rubrics.rubric import FOLDER, Rubric, Score, read_rubric, score

Rating = Literal["Strong", "Moderate", "Weak", "N/A"]


class Step(NamedTuple):
    gap: str
    fix: str
    agents: list[str]
    factors: list[str]


class Scorecard(NamedTuple):
    rubric: Rubric
    scores: list[tuple[str, list[Score]]]
    """By agent."""
    plan: list[Step]


def load_frameworks(names: Iterable[str]) -> list[Rubric]:
    """A name may be cut short. `all` is each that is shipped, and a `.toml` file is the user's own."""
    shipped = sorted((FOLDER / "frameworks").glob("*.toml"))
    files: list[Path] = []
    for name in names:
        fitting = [file for file in shipped if name == "all" or file.stem.startswith(name.lower())]
        if not fitting and not name.endswith(".toml"):
            known = ", ".join(file.stem for file in shipped)
            raise GateError(
                f"there is no framework {name!r}. There are: {known}. Name the workspace before --framework"
            )
        files += fitting or [Path(name)]
    return [read_rubric(read_source(file, FOLDER), AgentSignals.names()) for file in dict.fromkeys(files)]


def rating_of(each: Score) -> Rating:
    """What is met counts only if nothing else that bears on the factor was out of sight."""
    is_hidden = any(outcome.is_hidden for _, outcome in each.outcomes)
    if each.earned == each.possible:
        return "N/A" if is_hidden or not each.possible else "Strong"
    return "Moderate" if 2 * each.earned >= each.possible else "Weak"


def scorecard_of(rubric: Rubric, audit: Audit, state: State | None) -> Scorecard:
    scores = [(agent.name, score(rubric, AgentSignals(audit, state, agent).ask)) for agent in audit.agents]
    return Scorecard(rubric, scores, _plan(scores))


def _plan(scores: Sequence[tuple[str, list[Score]]]) -> list[Step]:
    """First the fixes that mend most weak ratings, then most others."""
    lacks: dict[tuple[str, str], list[tuple[str, Score]]] = {}
    for agent, its in scores:
        for each in its:
            for check in each.unmet:
                lacks.setdefault((check.gap, check.fix), []).append((agent, each))
    ranked = sorted(
        lacks, key=lambda key: (-sum(rating_of(each) == "Weak" for _, each in lacks[key]), -len(lacks[key]))
    )
    return [
        Step(
            *key,
            list(dict.fromkeys(agent for agent, _ in lacks[key])),
            sorted({each.section.id for _, each in lacks[key]}),
        )
        for key in ranked
    ]

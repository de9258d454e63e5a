"""What reports say of a scorecard."""

from blast_radius.reports.text.page import Style
from blast_radius.workspace.rubrics.rubric import Score
from blast_radius.workspace.rubrics.scorecard import Rating, Scorecard, rating_of
from blast_radius.workspace.views.section import Cell, Section, row

_TONES: dict[Rating, Style] = {"Weak": "red", "Moderate": "yellow", "Strong": "green", "N/A": "dim"}


def scorecard_sections(card: Scorecard) -> list[Section]:
    """Agents with the same rating on the same evidence share a row."""
    rows = []
    for index, section in enumerate(card.rubric.sections):
        alike: dict[tuple[Rating, str], list[str]] = {}
        for agent, scores in card.scores:
            alike.setdefault((rating_of(scores[index]), _explained(scores[index])), []).append(agent)
        for (rating, text), agents in sorted(alike.items(), key=lambda each: list(_TONES).index(each[0][0])):
            whom = "every agent" if len(agents) == len(card.scores) > 1 else ", ".join(agents)
            rows.append(row(f"{section.id} {section.title}", Cell(rating, _TONES[rating]), f"{whom}: {text}"))
    steps = [
        row(str(number), step.gap, f"{step.fix}. For {', '.join(step.agents)} ({', '.join(step.factors)})")
        for number, step in enumerate(card.plan, 1)
    ]
    overview = [
        row(Cell(agent, "bold"), *(_rated(scores, rating) for rating in _TONES)) for agent, scores in card.scores
    ]
    title = card.rubric.title
    return [
        Section(title, ("agent", *_TONES), overview, card.rubric.caveat, len(overview)),
        Section(f"{title}: plan", ("step", "gap", "fix"), steps, "those that mend most come first", len(steps)),
        Section(f"{title}: evidence", ("factor", "rating", "agents and evidence"), rows, limit=len(rows)),
    ]


def scorecard_document(card: Scorecard) -> dict[str, object]:
    def factor(each: Score) -> dict[str, object]:
        return {
            "id": each.section.id,
            "title": each.section.title,
            "rating": rating_of(each),
            "evidence": each.evidence,
            "fixes": [{"gap": check.gap, "fix": check.fix} for check in each.unmet],
        }

    return {
        "framework": card.rubric.title,
        "note": card.rubric.caveat,
        "agents": [{"name": agent, "factors": list(map(factor, scores))} for agent, scores in card.scores],
        "plan": [step._asdict() for step in card.plan],
    }


def _rated(scores: list[Score], rating: Rating) -> Cell:
    ids = [each.section.id for each in scores if rating_of(each) == rating]
    return Cell(" ".join(ids), _TONES[rating]) if ids else Cell("-", "dim")


def _explained(each: Score) -> str:
    telling = [outcome.evidence for _, outcome in each.outcomes if outcome.is_met is not None or outcome.is_hidden]
    fixes = "; ".join(check.fix for check in each.unmet) if rating_of(each) == "Weak" else ""
    return "; ".join(dict.fromkeys(telling or each.evidence)) + (fixes and f". Fix: {fixes}")

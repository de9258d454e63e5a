"""The AOS health score of an agent's folder."""

import hashlib
import json
import uuid
from pathlib import Path
from typing import NamedTuple

from blast_radius.declarations.source import read_source
from blast_radius.model.errors import GateError
from blast_radius.reports.text.wording import count
from blast_radius.workspace.rubrics.files import FileSignals, files_below
from blast_radius.workspace.rubrics.rubric import FOLDER, Score, read_rubric, score
from blast_radius.workspace.scheduling import now
from blast_radius.workspace.views.markdown import as_markdown
from blast_radius.workspace.views.section import Cell, Headline, Section, row

_RUBRIC = read_rubric(read_source(FOLDER / "aos-health.toml", FOLDER), ("file", "json-field"))


class Health(NamedTuple):
    name: str
    scores: list[Score]

    @property
    def total(self) -> float:
        return sum(each.earned for each in self.scores)

    @property
    def is_certified(self) -> bool:
        return self.total >= _RUBRIC.pass_mark


def health_of(folder: Path, name: str = "") -> Health:
    return Health(name or folder.name, score(_RUBRIC, FileSignals(folder).ask))


def health_below(top: Path) -> list[Health]:
    folders = sorted(file.parent for file in files_below(top) if file.name == "manifest.json" and file.parent != top)
    if not folders:
        raise GateError(f"{top}: no folder below it has a manifest.json; without --self-audit it is scored itself")
    return [health_of(folder, folder.relative_to(top).as_posix()) for folder in folders]


def health_document(health: Health) -> dict[str, object]:
    evidence = {each.section.id: each.evidence for each in health.scores}
    time = now()
    return {
        "aos_score": float(health.total),
        "certified": health.is_certified,
        "sections": {each.section.id: float(each.earned) for each in health.scores},
        "evidence": evidence,
        "note": _RUBRIC.caveat,
        "scanned_at": time,
        "precedent_meta": {
            "precedent_id": str(uuid.uuid4()),
            "tool_id": health.name,
            "created_date": time.partition("T")[0],
            "source_signal_hash": hashlib.sha256(json.dumps(evidence).encode()).hexdigest(),
        },
    }


def summary_document(everyone: list[Health]) -> dict[str, object]:
    return {
        "total_tools": len(everyone),
        "avg_score": _average(everyone),
        "certified_tools": sum(each.is_certified for each in everyone),
        "note": _RUBRIC.caveat,
        "scanned_at": now(),
        "tools": list(map(health_document, everyone)),
    }


def health_markdown(health: Health) -> str:
    top = Headline(Cell(_RUBRIC.title), [_standing(health)], [_RUBRIC.caveat])
    return as_markdown(top, [_section(health)._replace(remark="")])


def summary_markdown(everyone: list[Health]) -> str:
    certified = sum(each.is_certified for each in everyone)
    reason = f"{count(len(everyone), 'agent')}, {_average(everyone):g} on average, {certified} certified"
    rows = [row(each.name, f"{each.total:g}", "yes" if each.is_certified else "no") for each in everyone]
    sections = [Section("Agents", ("agent", "score", "certified"), rows), *map(_section, everyone)]
    return as_markdown(Headline(Cell(_RUBRIC.title), [reason], [_RUBRIC.caveat]), sections)


def _average(everyone: list[Health]) -> float:
    return round(sum(each.total for each in everyone) / len(everyone), 2)


def _standing(health: Health) -> str:
    most = sum(each.possible for each in health.scores)
    verdict = "certified" if health.is_certified else f"not certified (that takes {_RUBRIC.pass_mark:g})"
    return f"{health.total:g} of {most:g}, {verdict}"


def _section(health: Health) -> Section:
    rows = [
        row(
            each.section.id,
            f"{each.earned:g} of {each.possible:g}",
            "; ".join(dict.fromkeys(each.evidence)),
            "; ".join(check.fix for check in each.unmet),
        )
        for each in health.scores
    ]
    return Section(health.name, ("section", "points", "evidence", "fix"), rows, _standing(health))

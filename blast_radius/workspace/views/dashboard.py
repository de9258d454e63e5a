"""An audit as one self-contained web page."""

from collections.abc import Sequence
from typing import NamedTuple

from blast_radius.model.workspace_terms import Ability
from blast_radius.reports.html.document import render_page
from blast_radius.reports.html.picture import Column, Node, Route, lay_out
from blast_radius.reports.text.page import Style
from blast_radius.reports.text.wording import count
from blast_radius.workspace.abilities import ABILITIES, PHRASES, briefly, in_order
from blast_radius.workspace.approvals.state import State
from blast_radius.workspace.records import Audit
from blast_radius.workspace.registry import routes
from blast_radius.workspace.views.approvals import MOST_WEEKS
from blast_radius.workspace.views.contents import tone_of
from blast_radius.workspace.views.section import Headline, Section

_ON_CARDS: tuple[Ability, ...] = ("shell", "secrets", "any-host", "write-here", "unknown")


class Card(NamedTuple):
    ability: Ability
    title: str
    tone: Style
    agents: list[str]


class Trend(NamedTuple):
    title: str
    tone: Style
    points: list[tuple[str, int]]


def as_dashboard(
    audit: Audit, state: State | None, top: Headline, urgent: Sequence[Section], rest: Sequence[Section]
) -> str:
    table = routes(audit.agents)
    cards = [
        Card(ability, PHRASES[ability], tone_of([ability]), [name for name, _, _ in table[ability]])
        for ability in _ON_CARDS
    ]
    return render_page(
        "dashboard.html",
        top=top,
        cards=cards if audit.agents else [],
        trends=_trends(state) if state and state.weeks else [],
        urgent=urgent,
        rest=rest,
        columns=_picture(audit),
        probed=bool(audit.probes and audit.probes.probed),
    )


def _trends(state: State) -> list[Trend]:
    recent = sorted(state.weeks.items())[-MOST_WEEKS:]
    return [
        Trend("targets reached", "blue", [(week, audit.targets) for week, audit in recent]),
        Trend("findings", "plain", [(week, audit.findings) for week, audit in recent]),
        Trend("pending approvals", "yellow", [(week, audit.pending) for week, audit in recent]),
    ]


def _picture(audit: Audit) -> list[Column]:
    providers = {
        server.id: Node(
            f"s{number}", server.id, server.version[:12], tone_of(server.whole.abilities), f"server-{number}"
        )
        for number, server in enumerate(audit.servers)
    }
    built_in, skills = Node("built-in", "(built-in tools)", link="agents"), Node("skills", "(skills)", link="skills")
    agents, found = [], []
    for number, agent in enumerate(audit.agents):
        tone = tone_of(ability for means, _ in agent.all_means for ability in means.abilities)
        agents.append(
            Node(f"a{number}", agent.name, agent.tier or count(len(agent.tools), "tool"), tone, f"agent-{number}")
        )
        for means, via in agent.all_means:
            provider = providers[means.server] if means.server else skills if means.skill else built_in
            start = (f"a{number}", provider.key)
            found.append(Route(start, "dim" if via else "plain"))
            found += [Route((*start, each), "dim" if via else tone_of([each])) for each in briefly(means.abilities)]
    used = {key for route in found for key in route.keys}
    if not (abilities := in_order(ability for ability in ABILITIES if ability in used)):
        return []
    columns = {
        "Agents": agents,
        "Servers": [node for node in (built_in, *providers.values(), skills) if node.key in used],
        "Can": [Node(each, PHRASES[each], tone=tone_of([each]), link=f"can-{each}") for each in abilities],
    }
    return lay_out(columns, found)

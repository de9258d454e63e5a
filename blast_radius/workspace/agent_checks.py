"""Holds agents to the policy's lists, and names the pairs of tools that are dangerous together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from blast_radius.divergence.wording import listing
from blast_radius.model.workspace_terms import Ability, AgentLists
from blast_radius.workspace.abilities import PHRASES, briefly, implied
from blast_radius.workspace.records import Agent, Finding, Means
from blast_radius.workspace.tool_rules import fits, refusal

_COMBINATIONS: dict[str, tuple[Ability, Ability, str]] = {
    "secrets-to-any-host": ("secrets", "any-host", "secrets can leave the machine"),
    "any-host-to-code": ("any-host", "any-code", "a page that it fetches can get code run"),
    "any-host-to-files": ("any-host", "write-anywhere", "a page that it fetches can get any file rewritten"),
}


def lists_for(agent: str, tables: Sequence[AgentLists]) -> list[AgentLists]:
    return [table for table in tables if any(fits(name.lower(), agent.lower()) for name in table.names)]


def refusal_of(means: Means, table: AgentLists) -> str:
    return refusal(means.name, implied(means.abilities, at_worst=True), table.allow, table.deny)


def check_lists(agents: Sequence[Agent], tables: Sequence[AgentLists]) -> Iterator[Finding]:
    for agent in agents:
        for table in lists_for(agent.name, tables):
            # Whom it may hand work to is for the allow list, and what they can do for the deny list.
            only_denials = AgentLists(table.names, deny=table.deny)
            refused: dict[tuple[str, str], list[str]] = defaultdict(list)
            for means, via in [*agent.all_means, *((Means(f"Agent({name})"), "") for name in agent.hands_to)]:
                if why := refusal_of(means, only_denials if via else table):
                    refused[why, via].append(means.name)
            for name in agent.inherited:
                if why := refusal_of(Means(name), only_denials):
                    refused[why, ""].append(name)
            for (why, via), names in refused.items():
                yield Finding(
                    "agent-denied" if why.endswith("denied") else "agent-not-allowed",
                    "error",
                    agent.name,
                    f"can use {listing(names)}{via and f' through {via}'}, but {why}"
                    + (table.reason and f" ({table.reason})"),
                    agent.definition.source_file or f"{table.source_file}:{table.line}",
                    _fix(agent, via),
                )


def _fix(agent: Agent, via: str) -> str:
    if via:
        return f"take it from {via}, or keep {agent.name} from handing on work"
    if agent.definition.kind == "client":
        return "deny it in the client's settings; for Claude Code, `audit --format claude-settings` prints them"
    return "narrow its `tools`, or list it under `disallowedTools`"


def check_combinations(agents: Sequence[Agent]) -> Iterator[Finding]:
    for check, (first, second, risk) in _COMBINATIONS.items():
        holders: dict[tuple[str, str], list[str]] = defaultdict(list)
        for agent in agents:
            if pair := dangerous_pair(agent, first, second):
                holders[pair].append(agent.name)
        for (one, other), names in holders.items():
            message = f"{one} can {PHRASES[first]} and {other} can {PHRASES[second]}, so {risk}"
            yield Finding(check, "warning", ", ".join(names), message, fix="give no agent both")


def dangerous_pair(agent: Agent, first: Ability, second: Ability) -> tuple[str, str] | None:
    """Two tools of which at least one is a server's, since every agent would be named for the built-in ones."""

    def one_a_server(ability: Ability) -> list[tuple[Means, str]]:
        # The tool that can do least else is the plainest example.
        able = sorted(
            (way for way in agent.all_means if ability in way[0].abilities),
            key=lambda way: (bool(way[1]), len(briefly(way[0].abilities)), way[0].name),
        )
        return [way for way in able if way is next(each for each in able if each[0].server == way[0].server)]

    pairs = [(a, b) for a in one_a_server(first) for b in one_a_server(second) if a[0].server or b[0].server]
    if not pairs:
        return None

    def rank(pair: tuple[tuple[Means, str], tuple[Means, str]]) -> tuple[bool, bool, bool]:
        (one, one_via), (other, other_via) = pair
        return not (one.server and other.server), one.server == other.server, bool(one_via or other_via)

    one, other = (means.name + (via and f" (through {via})") for means, via in min(pairs, key=rank))
    return one, other

"""Works out what each agent can use, itself and through the agents that it can hand work to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from blast_radius.model.workspace_terms import RENAMED_TOOLS, Ability, Tier
from blast_radius.workspace.abilities import ABILITIES, implied
from blast_radius.workspace.knowledge import BUILT_IN, CLAUDE_CODE
from blast_radius.workspace.records import Agent, ClientSettings, Definition, Entry, Means, Server, Skill
from blast_radius.workspace.tool_rules import MAIN, covers, fits, may_cover, prefix_of, spelt

_BUILT_IN_TOOLS = [Means(name, abilities) for name, abilities in BUILT_IN.tools.items()]


def build_registry(
    definitions: Sequence[Definition],
    servers: Sequence[Server],
    skills: Sequence[Skill],
    settings: ClientSettings,
    tiers: Mapping[str, Tier],
) -> list[Agent]:
    clients = {entry.client for server in servers for entry in server.entries if not entry.owner}
    if skills or any(definition.kind == "sub-agent" for definition in definitions):
        clients.add(CLAUDE_CODE)
    main = Definition(MAIN, "client", CLAUDE_CODE, model=settings.model, permission_mode=settings.permission_mode)
    everyone = [main] * (CLAUDE_CODE in clients) + sorted(definitions, key=lambda definition: definition.name)
    everyone += [Definition(client, "client", client) for client in sorted(clients - {CLAUDE_CODE})]
    # A rule with a pattern, such as `Bash(rm *)`, leaves the tool at hand.
    denied = [name for rule in settings.denied for name in names_in(rule, whole_only=True)]
    agents = [_direct(definition, everyone, servers, skills, denied) for definition in everyone]
    theirs: dict[str, list[Agent]] = defaultdict(list)
    for agent in agents:
        theirs[agent.name].append(agent)
    theirs |= {
        name: [_direct(main, everyone, servers, skills, denied)] for name in BUILT_IN.agents if name not in theirs
    }
    return [replace(agent, through=_through(agent, theirs), tier=_tier(agent, settings, tiers)) for agent in agents]


def names_in(rule: str, *, whole_only: bool = False) -> list[str]:
    """`Agent(a, b)` names two agents, and `Bash(git *)` the tool `Bash`."""
    tool, _, rest = rule.partition("(")
    tool, inner = RENAMED_TOOLS.get(tool, tool), rest.removesuffix(")").strip()
    if inner in ("", "*"):
        return [tool]
    if tool in ("Agent", "Skill"):
        return [f"{tool}({name.split()[0]})" for name in inner.split(",") if name.strip()]
    return [] if whole_only else [tool]


def routes(agents: Sequence[Agent]) -> dict[Ability, list[tuple[str, Means, str]]]:
    """For each ability, the agents that have it: each with its plainest means, and whom that goes through."""
    table: dict[Ability, list[tuple[str, Means, str]]] = {ability: [] for ability in ABILITIES}
    for agent in agents:
        ways = [(means, via, implied(means.abilities)) for means, via in agent.all_means]
        for ability in ABILITIES:
            if able := [(means, via) for means, via, abilities in ways if ability in abilities]:
                best = min(able, key=lambda way: (bool(way[1]), ability not in way[0].abilities))
                table[ability].append((agent.name, *best))
    return table


def _direct(
    agent: Definition,
    everyone: Sequence[Definition],
    servers: Sequence[Server],
    skills: Sequence[Skill],
    denied: list[str],
) -> Agent:
    if agent.client != CLAUDE_CODE:  # What another client has built in is not known.
        return Agent(agent, tuple(_server_tools(agent, servers)))
    removed = [*denied, *(name for rule in agent.without_tools for name in names_in(rule, whole_only=True))]
    listed = ["*"] if agent.tools is None else [name for rule in agent.tools for name in names_in(rule)]

    def has(name: str) -> bool:
        return any(may_cover(rule, name) for rule in listed) and not any(covers(rule, name) for rule in removed)

    others_folders = [
        each.folder
        for each in everyone
        if each.folder and not (agent.folder and agent.folder.is_relative_to(each.folder))
    ]
    means = [each for each in (*_BUILT_IN_TOOLS, *_server_tools(agent, servers)) if has(each.name)]
    for skill in skills:
        is_anothers = agent.folder and any(skill.folder.is_relative_to(folder) for folder in others_folders)
        is_its_own = skill.name in agent.skills or (agent.folder and skill.folder.is_relative_to(agent.folder))
        if is_its_own or (has(skill.means.name) and not is_anothers):
            means.append(skill.means)
    # An agent with a folder of its own is no sub-agent, and gets work only from one that names it.
    others = [each.name for each in everyone if each.kind == "sub-agent" or f"Agent({each.name})" in listed]
    hands_to = [
        name for name in dict.fromkeys([*others, *BUILT_IN.agents]) if name != agent.name and has(f"Agent({name})")
    ]
    plain = [name for name in BUILT_IN.other_tools if name not in ("Agent", "Skill", *RENAMED_TOOLS) and has(name)]
    means += [Means(name) for name in plain if name in listed]
    return Agent(agent, tuple(means), tuple(hands_to), inherited=tuple(name for name in plain if name not in listed))


def _server_tools(agent: Definition, servers: Sequence[Server]) -> Iterator[Means]:
    for server in servers:
        # No file says which client runs a `SOUL.md`.
        entries = [
            entry
            for entry in server.entries
            if entry.owner in ("", agent.name) and (entry.client == agent.client or agent.kind == "soul")
        ]
        yield from (tool for tool in server.tools if any(_offers(entry, tool.name) for entry in entries))


def _offers(entry: Entry, tool: str) -> bool:
    name = tool.removeprefix(prefix_of(entry.name))
    is_listed = entry.only_tools is None or any(fits(name, spelt(each)) for each in entry.only_tools)
    return is_listed and name not in map(spelt, entry.without_tools)


def _through(agent: Agent, agents: Mapping[str, Sequence[Agent]]) -> dict[str, tuple[Means, ...]]:
    seen = {(means.name, means.server) for means in agent.means}
    through: dict[str, list[Means]] = defaultdict(list)
    names = dict.fromkeys(agent.hands_to)
    queue = list(names)
    for name in queue:
        for other in agents.get(name, ()):
            for means in other.means:
                if (means.name, means.server) not in seen:
                    seen.add((means.name, means.server))
                    through[name].append(means)
            queue += [each for each in other.hands_to if each not in names]
            names |= dict.fromkeys(other.hands_to)
    return {name: tuple(means) for name, means in through.items()}


def _tier(agent: Agent, settings: ClientSettings, tiers: Mapping[str, Tier]) -> str:
    model = agent.definition.model
    if agent.definition.kind == "sub-agent" and model in ("", "inherit"):
        model = settings.model
    return next((tier for pattern, tier in tiers.items() if model and fits(pattern.lower(), model.lower())), "")

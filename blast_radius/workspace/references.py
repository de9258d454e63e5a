"""Finds references to tools, skills and agents that do not exist."""

import re
from collections.abc import Iterable, Iterator, Sequence

from blast_radius.declarations.source import likely_spelling
from blast_radius.model.workspace_terms import AgentLists
from blast_radius.workspace.knowledge import BUILT_IN
from blast_radius.workspace.records import Agent, Definition, Finding, Server, Skill
from blast_radius.workspace.registry import names_in
from blast_radius.workspace.tool_rules import fits, may_cover, prefix_of

# Only forms that leave no doubt that a name is meant.
_IN_PROSE = re.compile(
    r"(?<![\w-])(?P<tool>mcp__[\w-]+__[\w-]*[A-Za-z\d])(?![\w*<{-])"
    r"|(?<![\w/-])(?:\./|\.\w+/)?skills/(?P<Skill>[\w-]+)/(?:SKILL\.md|scripts/)"
    r"|(?:(?<!\w)@agent-|\.claude/agents/(?=[\w-]+\.md))(?P<Agent>[\w-]++)(?!:)"
)


class References:
    def __init__(self, servers: Sequence[Server], skills: Sequence[Skill], agents: Sequence[Agent]) -> None:
        self._agents = [agent.name for agent in agents]
        self._prefixes = tuple(prefix_of(server.name) for server in servers)
        files = [agent.definition.source_file.rpartition("/")[2].removesuffix(".md") for agent in agents]
        self._known = [
            *BUILT_IN.tools,
            *BUILT_IN.other_tools,
            *(tool.name for server in servers for tool in server.tools),
            # What was not read may hold any tool.
            *(f"{prefix_of(server.name)}*" for server in servers if server.state != "scanned"),
            *(f"Skill({name})" for skill in skills for name in (skill.name, skill.folder.name)),
            *(f"Agent({name})" for name in (*self._agents, *BUILT_IN.agents, *filter(None, files))),
        ]

    def of_agent(self, agent: Definition) -> Iterator[Finding]:
        rules = [
            *(agent.tools or ()),
            *agent.without_tools,
            *(f"Skill({name})" for name in agent.skills),
            *(prefix_of(name).removesuffix("__") for name in agent.server_names),
        ]
        yield from self._missing(rules, agent.name, agent.source_file)
        yield from self.in_prose(agent.body, agent.name, agent.source_file)

    def of_skill(self, skill: Skill) -> Iterator[Finding]:
        yield from self._missing(skill.allowed_tools, skill.name, skill.source_file)
        yield from self.in_prose(skill.body, skill.name, skill.source_file, has_examples=True)

    def of_lists(self, table: AgentLists) -> Iterator[Finding]:
        """A slip here would quietly deny nothing."""
        where = f"{table.source_file}:{table.line}"
        rules = [rule for rule in (*(table.allow or ()), *table.deny) if not rule.startswith("can:")]
        yield from self._missing(rules, "policy", where)
        for name in table.names:
            if not any(fits(name.lower(), agent.lower()) for agent in self._agents):
                yield from self._missing([f"Agent({name})"], "policy", where)

    def in_prose(self, text: str, subject: str, file: str, *, has_examples: bool = False) -> Iterator[Finding]:
        """Where a text may teach by example, a tool of a server that is not configured is let be."""
        lines: dict[str, int] = {}
        for number, line in enumerate(text.split("\n"), 1):
            for found in _IN_PROSE.finditer(line):
                name = found["tool"] or f"{found.lastgroup}({found['Skill'] or found['Agent']})"
                if not (has_examples and found["tool"] and not name.startswith(self._prefixes)):
                    lines.setdefault(name, number)
        for name, number in lines.items():
            yield from self._missing([name], subject, f"{file}:{number}")

    def _missing(self, rules: Iterable[str], subject: str, where: str) -> Iterator[Finding]:
        for name in dict.fromkeys(name for rule in rules for name in names_in(rule)):
            # Plugins and the account's connectors are set up elsewhere.
            is_elsewhere = ":" in name or name.startswith(("mcp__plugin_", "mcp__claude_ai_", "mcp__ide__"))
            if is_elsewhere or any(may_cover(name, known) for known in self._known):
                continue
            kind = {"Skill(": "skill", "Agent(": "agent"}.get(name[:6], "tool")
            spellings = {known.lower(): known for known in self._known}
            meant = likely_spelling(name, spellings, cutoff=0.85)
            fix = f"did you mean {spellings[meant]}?" if meant else "add it, or remove the reference"
            yield Finding(f"missing-{kind}", "warning", subject, f"refers to {name}, which was not found", where, fix)

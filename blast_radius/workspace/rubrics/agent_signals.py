"""The signals that an audit gives of one agent. Each is a method, named as in the rubrics."""

from collections.abc import Iterable

from blast_radius.divergence.wording import listing
from blast_radius.reports.text.wording import count
from blast_radius.workspace.agent_checks import check_combinations, check_lists, lists_for
from blast_radius.workspace.approvals.reach import storable
from blast_radius.workspace.approvals.state import State
from blast_radius.workspace.knowledge import CLAUDE_CODE
from blast_radius.workspace.records import Agent, Audit
from blast_radius.workspace.rubrics.rubric import Check, Outcome
from blast_radius.workspace.tool_rules import prefix_of, spelt

_FEW_TOOLS = 20
_NO_SERVERS = Outcome(None, "it uses no server")


class AgentSignals:
    def __init__(self, audit: Audit, state: State | None, agent: Agent) -> None:
        self._audit = audit
        self._state = state
        self._agent = agent
        self._definition = agent.definition
        self._file = agent.definition.source_file
        self._means = [means for means, _ in agent.all_means]
        self._servers = [server for server in audit.servers if server.id in {means.server for means in self._means}]
        self._unread = [means.server or means.name for means in self._means if "unknown" in means.abilities]

    @classmethod
    def names(cls) -> list[str]:
        return [name.removeprefix("signal_").replace("_", "-") for name in vars(cls) if name.startswith("signal_")]

    def ask(self, check: Check) -> Outcome:
        outcome: Outcome = getattr(self, f"signal_{check.signal.replace('-', '_')}")()
        return outcome

    def _none_of(self, faults: Iterable[str], fault: str, clean: str, *, needs_code: bool = False) -> Outcome:
        if found := list(dict.fromkeys(faults)):
            return Outcome(False, f"{fault}: {listing(found)}")
        if needs_code and self._unread:
            return Outcome(None, f"{listing(list(dict.fromkeys(self._unread)))} could not be read", is_hidden=True)
        return Outcome(True, clean)

    def _no_findings(self, checks: tuple[str, ...], fault: str, clean: str, *, needs_code: bool = False) -> Outcome:
        if not self._servers:
            return _NO_SERVERS
        ids = [server.id for server in self._servers]
        found = [f"{f.subject} ({f.where})" for f in self._audit.findings if f.check in checks and f.subject in ids]
        return self._none_of(found, fault, f"{clean} in {listing(ids)}", needs_code=needs_code)

    def _elsewhere(self, what: str) -> Outcome:
        return Outcome(None, f"no file that was read shows {what}", is_hidden=True)

    def signal_tools_described(self) -> Outcome:
        if not self._servers:
            return _NO_SERVERS
        held = {means.name for means in self._means}
        tools = [
            (name, tool)
            for server in self._servers
            for tool in (server.report.inventory.tools if server.report else ())
            if tool.kind == "tool" and (name := prefix_of(server.name) + spelt(tool.name)) in held
        ]
        # A scan also misses a description that is computed, so its absence shows nothing.
        if missing := [name for name, tool in tools if not tool.description]:
            return Outcome(None, f"no description was found for {listing(missing)}", is_hidden=True)
        return self._none_of((), "", f"its {count(len(tools), 'MCP tool')} have descriptions", needs_code=True)

    def signal_references_resolve(self) -> Outcome:
        if not self._file:
            return Outcome(None, "it has no definition")
        checks = ("missing-tool", "missing-skill", "missing-agent")
        found = [f.message for f in self._audit.findings if f.check in checks and f.where.startswith(self._file)]
        return self._none_of(found, self._file, f"all that {self._file} names exists")

    def signal_own_prompt(self) -> Outcome:
        if self._file:
            words = len(self._definition.body.strip().removeprefix("---").split())
            return Outcome(words > 0, f"{self._file} has a prompt of {count(words, 'word')}")
        names = ("AGENTS.md", *(["CLAUDE.md"] if self._definition.client == CLAUDE_CODE else []))
        found = [name for name in names if (self._audit.root / name).is_file()]
        return Outcome(bool(found), f"there is {listing(found)}" if found else f"there is no {' or '.join(names)}")

    def signal_tools_listed(self) -> Outcome:
        if not self._file:
            return Outcome(None, "a client has no list of tools")
        is_listed = self._definition.tools is not None and "*" not in self._definition.tools
        return Outcome(is_listed, f"{self._file} {'lists its tools' if is_listed else 'inherits every tool'}")

    def signal_few_tools(self) -> Outcome:
        tools = self._agent.tools
        if len(tools) <= _FEW_TOOLS and (
            self._definition.client != CLAUDE_CODE or any(t.endswith("__*") for t in tools)
        ):
            return self._elsewhere("all its tools")
        return Outcome(len(tools) <= _FEW_TOOLS, f"it has {count(len(tools), 'tool')}, against a limit of {_FEW_TOOLS}")

    def signal_no_free_form_code(self) -> Outcome:
        found = [means.name for means in self._means if "any-code" in means.abilities]
        if not found and self._definition.client != CLAUDE_CODE:
            return self._elsewhere("its client's own tools")
        clean = "no tool runs a command or code that the model writes"
        return self._none_of(found, "the model writes what these run", clean, needs_code=True)

    def signal_no_dangerous_pair(self) -> Outcome:
        if found := next(check_combinations([self._agent]), None):
            return Outcome(False, found.message)
        able = {ability for means in self._means for ability in means.abilities}
        if "any-code" in able or ("any-host" in able and able & {"secrets", "write-anywhere"}):
            return Outcome(False, "its own tools can both fetch from any host and act on the machine")
        if self._definition.client != CLAUDE_CODE:
            return self._elsewhere("its client's own tools")
        return self._none_of((), "", "no two of its tools are dangerous together", needs_code=True)

    def signal_asks_permission(self) -> Outcome:
        modes = {self._file: self._definition.permission_mode, "the settings": self._audit.settings.permission_mode}
        if self._definition.client != CLAUDE_CODE or not any(modes.values()):
            return self._elsewhere("its permission mode")
        where, mode = min(((w, m) for w, m in modes.items() if m), key=lambda each: each[1] != "bypassPermissions")
        return Outcome(mode != "bypassPermissions", f"its permission mode is {mode}, in {where or 'the settings'}")

    def signal_turns_bounded(self) -> Outcome:
        if self._definition.kind != "sub-agent":
            return Outcome(None, "only a sub-agent has maxTurns")
        turns = self._definition.max_turns
        return Outcome(bool(turns), f"{self._file} sets {f'maxTurns to {turns}' if turns else 'no maxTurns'}")

    def signal_hand_offs_bounded(self) -> Outcome:
        if not self._file:
            return Outcome(None, "a client hands work to whom it likes")
        others = self._agent.hands_to
        if "general-purpose" in others:
            return Outcome(False, f"{self._file} lets it hand work to any agent")
        return Outcome(True, f"{self._file} has it hand work to {listing(others) or 'nobody'}")

    def signal_has_lists(self) -> Outcome:
        tables = [f"{table.source_file}:{table.line}" for table in lists_for(self._agent.name, self._audit.lists)]
        return Outcome(bool(tables), f"its lists are at {listing(tables)}" if tables else "no policy has lists for it")

    def signal_within_lists(self) -> Outcome:
        if not lists_for(self._agent.name, self._audit.lists):
            return Outcome(None, "it has no lists to keep to")
        found = next(check_lists([self._agent], self._audit.lists), None)
        return Outcome(found is None, f"it {found.message}" if found else "it keeps to its lists")

    def signal_no_secret_in_config(self) -> Outcome:
        return self._no_findings(("secret-in-config",), "a secret is spelt out for", "no secret is spelt out")

    def signal_no_secret_sent(self) -> Outcome:
        checks = ("sends-environment", "sends-credential-file", "sends-secret-to-chosen-host")
        return self._no_findings(checks, "secrets flow into requests of", "no leak was found", needs_code=True)

    def signal_honest_tools(self) -> Outcome:
        checks = ("read-only-hint", "destructive-hint", "open-world-hint", "unlisted-tool")
        return self._no_findings(checks, "tools do more than they say in", "no tool belies its hints", needs_code=True)

    def signal_pinned(self) -> Outcome:
        outcome = self._no_findings(("unpinned",), "not pinned", "nothing is unpinned")
        is_unknown = any(server.pinned is None and server.kind != "path" for server in self._servers)
        return self._elsewhere("the version of each server") if outcome.is_met and is_unknown else outcome

    def signal_fully_read(self) -> Outcome:
        if not (self._servers or self._agent.skills):
            return _NO_SERVERS
        return self._none_of(self._unread, "not read in full", "the code of its servers and skills was read")

    def signal_recorded(self) -> Outcome:
        if self._state is None:
            return Outcome(False, "there is no log of audits")
        return Outcome(True, "the log records audits and approvals")

    def signal_approved(self) -> Outcome:
        if not self._servers:
            return _NO_SERVERS
        threads = self._state.threads if self._state else {}
        ids = [server.id for server in self._servers]
        waiting = [each for each in ids if not (its := threads.get(storable(each))) or its.standing != "approved"]
        return self._none_of(waiting, "not approved", f"the log approves {listing(ids)}")

    def signal_hook_installed(self) -> Outcome:
        if self._definition.client != CLAUDE_CODE:
            return self._elsewhere("whether its client stops a tool that is not approved")
        file = self._audit.settings.hook_file
        return Outcome(
            bool(file), f"{file} installs the hook" if file else "no settings that were read install the hook"
        )

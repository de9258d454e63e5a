"""What an audit finds."""

from enum import IntEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct

from blast_radius.model.declaration import Declaration
from blast_radius.model.inventory import Inventory
from blast_radius.model.report import GateMode, Report, Severity
from blast_radius.model.workspace_terms import Ability, AgentLists

Scope = Literal["project", "user"]
ServerState = Literal["scanned", "partial", "not-analysable", "error", "disabled"]


class AuditStatus(IntEnum):
    OK = 0
    ERROR = 1
    PARTIAL = 3
    LOCKED = 4
    VIOLATION = 5


class Finding(Struct, frozen=True):
    """Only an `error` is a violation."""

    check: str
    severity: Severity
    subject: str
    message: str
    where: str = ""
    fix: str = ""


class Gap(Struct, frozen=True):
    """Something that should have been checked and was not."""

    subject: str
    reason: str


class Entry(Struct, frozen=True):
    """A server as one file configures it. Its values may be secrets, so it is never written out whole."""

    name: str
    client: str
    scope: Scope
    source_file: str
    folder: Path
    """The project that it is started for."""
    owner: str = ""
    """The agent that alone has it."""
    argv: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    enabled: bool = True
    only_tools: tuple[str, ...] | None = None
    without_tools: tuple[str, ...] = ()
    fault: str = ""


class Means(Struct, frozen=True):
    """A tool or a skill: something through which an agent can act."""

    name: str
    """As a policy names it: `Bash`, `mcp__git__git_log`, `Skill(pdf)`."""
    abilities: tuple[Ability, ...] = ()
    reach: dict[str, tuple[str, ...]] = {}
    """Targets by a manifest's keys."""
    server: str = ""

    @property
    def skill(self) -> str:
        return self.name[len("Skill(") : -1] if self.name.startswith("Skill(") else ""


class Server(Struct, frozen=True):
    id: str
    """Its name, with the client after an `@` if another server has that name too."""
    entries: tuple[Entry, ...]
    state: ServerState
    kind: str = ""
    label: str = ""
    """What is launched, with no secret in it."""
    pinned: bool | None = None
    """None where there is no version to pin."""
    reason: str = ""
    """Why it was not read, or not all of it."""
    report: Report | None = None
    setup: tuple[str, ...] = ()
    """What its launch says beyond the code that was read. It may hold secrets."""
    tools: tuple[Means, ...] = ()
    resources: tuple[Means, ...] = ()
    whole: Means = Means("")
    """All that it touches, at start-up too."""

    @property
    def name(self) -> str:
        return self.entries[0].name

    @property
    def version(self) -> str:
        return self.report.origin.version if self.report and self.report.origin else ""


class Skill(Struct, frozen=True):
    name: str
    folder: Path
    source_file: str
    description: str = ""
    allowed_tools: tuple[str, ...] = ()
    body: str = ""
    scripts: tuple[str, ...] = ()
    """The files below `scripts/`, from the skill's folder."""
    not_own: str = ""
    """Why it is not taken for the user's own work."""
    is_read: bool = False
    inventory: Inventory | None = None
    means: Means = Means("")


class Definition(Struct, frozen=True):
    """An agent as its file describes it."""

    name: str
    kind: Literal["client", "sub-agent", "soul"]
    client: str
    source_file: str = ""
    folder: Path | None = None
    """For one with a `SOUL.md`."""
    description: str = ""
    model: str = ""
    tools: tuple[str, ...] | None = None
    """None if it has all there are."""
    without_tools: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    server_names: tuple[str, ...] = ()
    permission_mode: str = ""
    max_turns: str = ""
    body: str = ""


class Agent(Struct, frozen=True):
    definition: Definition
    means: tuple[Means, ...]
    hands_to: tuple[str, ...] = ()
    through: dict[str, tuple[Means, ...]] = {}
    """What it lacks itself, by the nearest agent down the line that has it."""
    tier: str = ""
    inherited: tuple[str, ...] = ()
    """Built-in tools with no ability of note, which it has without naming them."""

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(means.name for means in self.means if not means.skill))

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(means.skill for means in self.means if means.skill))

    @property
    def all_means(self) -> list[tuple[Means, str]]:
        """Each with the agent that it goes through, if any."""
        handed = [(means, other) for other, theirs in self.through.items() for means in theirs]
        return [*((means, "") for means in self.means), *handed]


class ClientSettings(Struct, frozen=True):
    """What Claude Code's settings files say."""

    denied: tuple[str, ...] = ()
    model: str = ""
    permission_mode: str = ""
    hook_file: str = ""
    """The file that installs our hook."""


class Hotspots(Struct, frozen=True):
    functions: tuple[tuple[str, str, str, int], ...] = ()
    """Server or skill, file, function and number of callers."""
    clusters: tuple[tuple[str, str, int, float], ...] = ()
    """Server or skill, file, number of functions and cohesion."""


class Probes(Struct, frozen=True):
    probed: tuple[str, ...] = ()
    unprobed: tuple[str, ...] = ()
    unprobeable_ext: tuple[str, ...] = ()


class Audit(Struct, frozen=True, kw_only=True):
    root: Path
    gate_mode: GateMode
    policies: tuple[Declaration, ...]
    settings: ClientSettings
    servers: tuple[Server, ...]
    skills: tuple[Skill, ...]
    agents: tuple[Agent, ...]
    findings: tuple[Finding, ...]
    gaps: tuple[Gap, ...]
    unread_configs: tuple[str, ...]
    manifests: tuple[Path, ...]
    """The files that may hold an AOS manifest."""
    probes: Probes | None
    hotspots: Hotspots

    @property
    def lists(self) -> list[AgentLists]:
        return [table for policy in self.policies for table in policy.workspace.agents]

    @property
    def violations(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    @property
    def status(self) -> AuditStatus:
        if self.violations and self.gate_mode == "enforce":
            return AuditStatus.VIOLATION
        return AuditStatus.PARTIAL if self.gaps else AuditStatus.OK

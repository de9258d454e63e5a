"""What the code can touch, before anything is judged."""

import re
from typing import Literal

from msgspec import Struct

Capability = Literal["network", "subprocess", "filesystem", "env", "dynamic-code"]
Confidence = Literal["observed-static", "cannot-determine", "declared"]
Phase = Literal["install", "start-up", "tool", "no-known-caller"]
EntryKind = Literal["tool", "resource", "prompt", "route"]

ACTIONS: dict[Capability, tuple[str, ...]] = {
    "network": ("connect", "listen"),
    "subprocess": ("run", "shell"),
    "filesystem": ("read", "write", "delete", "stat"),
    "env": ("read", "write"),
    "dynamic-code": ("eval", "import", "deserialize", "native"),
}

# The parts of a target that are not fixed in the source.
UNKNOWN = "<unknown>"
"""Could be any text, `../` and `evil.example/` included."""
MODEL_CHOSEN = "<model-chosen>"
"""Like UNKNOWN, and a tool's argument flows into it."""
ANY_NAME = "<any-name>"
"""Varies but cannot leave its folder: a timestamp, a UUID, a base name, a glob's match."""
WHOLE_ENVIRONMENT = "<whole-environment>"

HOLES = re.compile(f"(?:{UNKNOWN}|{MODEL_CHOSEN}|{ANY_NAME}|{WHOLE_ENVIRONMENT})+")


class Target(Struct, frozen=True, order=True):
    """A host, program, path or variable, such as `api.example.com` or `${env:OUT}/<model-chosen>.md`."""

    pattern: str

    @property
    def text(self) -> str:
        """The target with `*` for each part that is not fixed."""
        return HOLES.sub("*", self.pattern)


class Finding(Struct, frozen=True):
    """Everything that one line does with one capability and action, or one call if there is a `column`."""

    capability: Capability
    action: str
    targets: tuple[Target, ...]
    detail: str
    """The library call, such as `httpx.post`."""
    confidence: Confidence
    source_file: str
    line: int
    tools: tuple[str, ...] = ()
    """Names of the tools, resources, prompts and routes that reach it."""
    phases: tuple[Phase, ...] = ()
    rules: tuple[str, ...] = ()
    """Ids of the rule rows that matched."""
    column: int = 0


class CallStep(Struct, frozen=True):
    """A function on a call path, and the line in it that leads on."""

    function: str
    source_file: str
    line: int
    column: int = 0


class Effect(Struct, frozen=True):
    """A finding as one tool (or start-up) reaches it, with the targets it has on that route."""

    capability: Capability
    action: str
    targets: tuple[Target, ...]
    detail: str
    source_file: str
    line: int
    controlled_by: tuple[str, ...] = ()
    """Arguments, as a client names them, that flow into the host, path, program, argv or shell text."""
    call_path: tuple[CallStep, ...] = ()
    sends_env: tuple[Target, ...] = ()
    """Variables whose values flow into a request's URL, headers or body."""
    sends_files: tuple[Target, ...] = ()
    """Files whose contents do."""
    column: int = 0


Site = tuple[str, int, int, str, str]
"""A file, line, column, capability and action: what ties effects to their finding, in the order of the source."""


def site_of(record: Finding | Effect) -> Site:
    return record.source_file, record.line, record.column, record.capability, record.action


class Tool(Struct, frozen=True):
    """Something that a client can call."""

    name: str
    """As a client sees it, with `*` for a part that is not known."""
    source_file: str
    line: int
    kind: EntryKind = "tool"
    description: str = ""
    annotations: dict[str, bool] = {}
    """Hints known to be set, under their wire names (`readOnlyHint`)."""
    listed: bool = True
    """False if the server answers to the name but leaves it out of `tools/list`."""
    effects: tuple[Effect, ...] = ()
    column: int = 0


BlindSpotKind = Literal[
    "parse-error",
    "unreadable",
    "limit",
    "crash",
    "unsupported-language",
    "native-binary",
    "bytecode",
    "no-source",
    "unknown-package",
    "no-tools",
]


class BlindSpot(Struct, frozen=True):
    """Something that the scan cannot vouch for."""

    kind: BlindSpotKind
    name: str
    """What a declaration accepts it by: the file's path, or the import name of an unknown package."""
    message: str
    source_file: str = ""
    line: int = 1
    column: int = 0
    language: str = ""
    """That of an unknown package, since one name can mean different packages in two."""

    @property
    def is_unread_code(self) -> bool:
        return self.kind not in ("unknown-package", "no-tools")


class Dependency(Struct, frozen=True):
    """A package that the target asks to have installed."""

    name: str
    requirement: str
    source_file: str
    optional: bool = False
    known: bool = False
    """Whether a rule file describes it."""
    capabilities: tuple[Capability, ...] = ()
    """What its rules say that it can do, whether or not the target uses it so."""
    language: str = "python"
    read: str = ""
    """The release whose code was read in place of rules, if any: `pypi:name==1.0`."""


class UnknownImport(Struct, frozen=True, order=True):
    """The import of a package that has no rules, whether or not it is then called."""

    language: str
    module: str
    source_file: str


class Call(Struct, frozen=True, array_like=True):
    """That one of the target's functions calls another, however often."""

    caller_file: str
    caller: str
    callee_file: str
    callee: str


class Inventory(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    tools: tuple[Tool, ...] = ()
    """Tools, resources, prompts and routes; see `Tool.kind`."""
    start_up: tuple[Effect, ...] = ()
    install: tuple[Effect, ...] = ()
    unattributed: tuple[Effect, ...] = ()
    """Effects of code with no known caller."""
    blind_spots: tuple[BlindSpot, ...] = ()
    dependencies: tuple[Dependency, ...] = ()
    scanned_files: int = 0
    excluded_file_count: int = 0
    unknown_imports: tuple[UnknownImport, ...] = ()
    calls: tuple[Call, ...] = ()

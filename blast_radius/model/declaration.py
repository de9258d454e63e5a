"""What a manifest or policy says, whatever format it came in. docs/manifest.md explains the entries."""

from datetime import date
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from blast_radius.model.inventory import BlindSpotKind
from blast_radius.model.workspace_terms import WorkspaceTerms

Key = Literal[
    "hosts",
    "listen",
    "programs",
    "shell",
    "read",
    "write",
    "env",
    "set-env",
    "eval",
    "import",
    "deserialize",
    "native",
]
KEYS: tuple[Key, ...] = get_args(Key)

Entries = dict[Key, tuple[str, ...]]
Role = Literal["manifest", "policy"]
Format = Literal["toml", "aos", "mcpb", "registry", "docker", "toolhive", "agentbound"]

MANIFEST_NAME = "blast-radius.toml"
EVERYTHING = "*"
NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")
LOOPBACK = ("localhost", "127.0.0.1", "::1", "[::1]")
ENTRY = "\0entry\0"
"""Stands in a promise's fix for what is missing."""

_SUBJECTS = {
    "tool": "tools",
    "prompt": "prompts",
    "hosts": "hosts",
    "listen": "listening",
    "programs": "programs",
    "shell": "programs",
    "read": "files",
    "write": "files",
    "delete": "files",
    "env": "variables",
    "set-env": "variables",
}


class Bounds(Struct, frozen=True):
    """What some code may touch."""

    entries: Entries = {}
    model_controls: Entries = {}
    """Targets that the model may steer though they do not show it, such as `git` with chosen arguments."""
    others_allowed: bool = False
    """Whether a key that is left out means anything, and not none."""
    lines: dict[Key, int] = {}


class ToolBounds(Struct, frozen=True):
    """A tool may do what any of the tables that name it allow."""

    names: tuple[str, ...]
    bounds: Bounds
    line: int = 1


class Denial(Struct, frozen=True):
    """What is ruled out even within the bounds."""

    entries: Entries = {}
    model_controls: Entries = {}
    """Targets that are ruled out only where the model steers them."""
    warnings: tuple[str, ...] = ()
    """Ids of checks whose warnings become errors."""
    tools: tuple[str, ...] = ()
    """Empty for all code."""
    reason: str = ""


class Waiver(Struct, frozen=True):
    """An `[[exceptions]]` table: one check is set aside for some files or tools."""

    rule: str
    reason: str
    paths: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    expires: date | None = None
    """The last day on which it applies."""
    line: int = 1


class Promise(Struct, frozen=True):
    """One list in a format that was made for another purpose, and so speaks of only some things."""

    about: Key | Literal["delete", "tool", "prompt"]
    """Here `write` leaves out deleting."""
    entries: tuple[str, ...]
    binding: bool
    """Whether what the list leaves out is ruled out. If not, a mismatch is a warning."""
    fix: str
    """How the format would list an `ENTRY`."""
    secret_fix: str = ""
    """The same for a variable that is named like a secret, if it differs."""
    open_fix: str = ""
    """The same for a target that the source does not fix, if it differs."""
    within: tuple[str, ...] = (EVERYTHING,)
    """The targets that it speaks of."""


class Declaration(Struct, frozen=True):
    name: str
    """The file, relative to the target if it lies there."""
    role: Role
    format: Format = "toml"
    server: Bounds | None = None
    """Bounds on all code, tools included. None if there are none."""
    tools: tuple[ToolBounds, ...] | None = None
    """None if tools are not bounded one by one."""
    oracle_paths: tuple[str, ...] = ()
    denials: tuple[Denial, ...] = ()
    accepted: dict[BlindSpotKind, tuple[str, ...]] = {}
    waivers: tuple[Waiver, ...] = ()
    rule_files: tuple[Path, ...] = ()
    promises: tuple[Promise, ...] = ()
    foreign: bool = False
    """Whether it came inside a downloaded or archived target, and so can excuse nothing but its own bounds."""
    workspace: WorkspaceTerms = WorkspaceTerms()

    @property
    def is_partial(self) -> bool:
        """Whether it speaks only of its `subjects`, so that a pass says nothing of the rest."""
        return self.format not in ("toml", "aos")

    @property
    def subjects(self) -> tuple[str, ...]:
        """What a partial declaration is compared for, in plain words."""
        return tuple(dict.fromkeys(_SUBJECTS[promise.about] for promise in self.promises))

    @property
    def sets_bounds(self) -> bool:
        """Whether it rules out something that an unknown package could do."""
        binds = any(promise.binding and promise.about not in ("tool", "prompt") for promise in self.promises)
        return binds or self.server is not None or self.tools is not None or bool(self.denials)

    @property
    def bounds_tools(self) -> bool:
        """Whether it can be checked only if the tools were found."""
        if self.role == "policy" and any(promise.binding and promise.about == "tool" for promise in self.promises):
            return True
        return self.tools is not None or any(
            denial.model_controls
            or denial.tools
            or not {"sends-environment", "sends-credential-file"}.issuperset(denial.warnings)
            for denial in self.denials
        )

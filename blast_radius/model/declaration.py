"""What a manifest or policy says, whatever format it came in. docs/manifest.md explains the entries."""

from datetime import date
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from blast_radius.model.inventory import BlindSpotKind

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

MANIFEST_NAME = "blast-radius.toml"
EVERYTHING = "*"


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


class Declaration(Struct, frozen=True):
    name: str
    """The file, relative to the target if it lies there."""
    role: Role
    format: Literal["toml", "aos"] = "toml"
    server: Bounds | None = None
    """Bounds on all code, tools included. None if there are none."""
    tools: tuple[ToolBounds, ...] | None = None
    """None if tools are not bounded one by one."""
    oracle_paths: tuple[str, ...] = ()
    denials: tuple[Denial, ...] = ()
    accepted: dict[BlindSpotKind, tuple[str, ...]] = {}
    waivers: tuple[Waiver, ...] = ()
    rule_files: tuple[Path, ...] = ()

    @property
    def sets_bounds(self) -> bool:
        return self.server is not None or self.tools is not None or bool(self.denials)

    @property
    def bounds_tools(self) -> bool:
        """Whether it can be checked only if the tools were found."""
        return self.tools is not None or any(
            denial.model_controls
            or denial.tools
            or not {"sends-environment", "sends-credential-file"}.issuperset(denial.warnings)
            for denial in self.denials
        )

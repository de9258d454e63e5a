"""What a caller can ask of a scan."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypedDict

from msgspec import Struct

from blast_radius.model.report import GateMode


class ScanOptions(TypedDict, total=False):
    rules: Sequence[Path]
    include_peripheral: bool
    deps: bool
    deps_from: Sequence[Path]
    cache: bool
    progress: Callable[[str], None] | None


class PolicyOptions(ScanOptions, total=False):
    gate_mode: GateMode
    policy: str | Path | Sequence[str | Path] | None


class GateOptions(PolicyOptions, total=False):
    manifest: Path | None
    baseline: str | None
    base_manifest: bool


class Settings(Struct, frozen=True, kw_only=True):
    """The options with their defaults. A misspelt one is a TypeError here, and not a bound left unchecked."""

    rules: Sequence[Path] = ()
    include_peripheral: bool = False
    deps: bool = False
    deps_from: Sequence[Path] = ()
    cache: bool = True
    progress: Callable[[str], None] | None = None
    gate_mode: GateMode = "enforce"
    policy: str | Path | Sequence[str | Path] | None = None
    manifest: Path | None = None
    baseline: str | None = None
    base_manifest: bool = False

    @property
    def policies(self) -> Sequence[str | Path]:
        return [self.policy] if isinstance(self.policy, str | Path) else self.policy or ()

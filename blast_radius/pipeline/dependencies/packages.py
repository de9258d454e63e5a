"""A dependency whose files are at hand, and what gets them."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import Dependency
from blast_radius.model.origin import OpenTarget
from blast_radius.model.tree import CodeFile
from blast_radius.pipeline.settings import Settings
from blast_radius.sources.fetching import open_launch
from blast_radius.sources.launch import Launch
from blast_radius.sources.parts import Part

MAX_FETCHED = 60


class Package(Struct, frozen=True):
    name: str
    """As code imports it."""
    language: str
    distribution: str
    release: str
    folder: Path
    """What the paths of `files` start from."""
    place: str
    """Where in the workspace that folder goes. Ends in `/`."""
    files: tuple[CodeFile, ...]
    declared: tuple[Dependency, ...] = ()
    is_installed: bool = False
    unread: str = ""
    """Code of it that no import leads to."""


class Supply:
    """Where packages come from: folders that they are installed in, or else the user's registries."""

    def __init__(self, opened: OpenTarget, settings: Settings) -> None:
        self._opened = opened
        self._settings = settings
        self._fetched: dict[str, OpenTarget | GateError] = {}
        self.may_fetch = not settings.deps_from
        # An installer replaces the `node_modules` in a package or a repository, so that one proves nothing.
        runs_as_it_is = not opened.origin or opened.origin.artifact.lower().endswith((".mcpb", ".dxt"))
        folders = settings.deps_from or [opened.root] * runs_as_it_is
        self.environments: Sequence[Path] = [Path(os.path.realpath(folder)) for folder in folders]
        for given in settings.deps_from:
            if not os.path.isdir(given):
                raise GateError(f"{given}: no such folder; give a virtual environment or a node_modules")

    def is_within_reach(self, path: Path) -> bool:
        """Links are followed only within an environment."""
        real = Path(os.path.realpath(path))
        return real.exists() and any(real.is_relative_to(folder) for folder in self.environments)

    def fetch(self, part: Part) -> OpenTarget:
        if part.kind not in ("pypi", "npm"):
            raise GateError("it is not declared as a package in a registry")
        if part.label not in self._fetched:
            if len(self._fetched) >= MAX_FETCHED:
                raise GateError(f"the limit of {MAX_FETCHED} fetched packages was reached")
            launch = Launch(part, installer=self._opened.installer, settings=self._opened.installer_settings)
            try:
                fetched = open_launch(launch, cache=self._settings.cache, progress=self._settings.progress)
                self._fetched[part.label] = fetched
            except GateError as error:
                self._fetched[part.label] = error
        if isinstance(found := self._fetched[part.label], GateError):
            raise found
        return found

"""What the packaging files of a target say, gathered in one place."""

import posixpath
import re
from pathlib import Path

from msgspec import Struct

from blast_radius.model.inventory import BlindSpot, BlindSpotKind, Dependency
from blast_radius.model.tree import EntryPoint
from blast_radius.targets.files import MAX_FILE_BYTES, too_large

# Only the name and the markers matter here, and installers accept more version syntax than PEP 508 does.
_REQUIREMENT = re.compile(
    r"(?P<name>[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?)\s*(?:\[[^\]]*\]\s*)?(?:(?:[<>(;@^]|[=!~]=).*)?",
    re.DOTALL,
)
_EXTRA_MARKER = re.compile(r"\bextra\s*==")
_ENTRY_POINT = re.compile(r"\s*(?P<module>[\w.-]+)\s*(?::\s*(?P<function>[\w.]+))?")


def canonical_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def beside(source_file: str, relative: str) -> str:
    """The path from the root of a file that `source_file` names."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(source_file), relative.replace("\\", "/")))


def files_defining(source_file: str, reference: str) -> list[str]:
    """Where a build tool would find `module.name` or `module:name`."""
    module = reference.strip().replace(":", ".").rpartition(".")[0].replace(".", "/")
    endings = (".py", "/__init__.py") if module else ()
    return [beside(source_file, top + module + ending) for top in ("", "src/") for ending in endings]


class Metadata(Struct):
    root: Path
    files: frozenset[str]
    """Every regular file of the target, in any scope."""
    dependencies: list[Dependency] = []
    entry_points: list[EntryPoint] = []
    scripts: set[str] = set()
    """Files that are installed or launched as programs."""
    script_patterns: set[str] = set()
    """Regular expressions for more of them."""
    build_scripts: set[str] = set()
    commands: set[str] = set()
    """Files that are run whatever they are called."""
    installers: dict[str, str] = {}
    """Packaging files that are themselves run at install time, each with its language."""
    distributions: set[str] = set()
    """Canonical names of the projects that the target itself builds."""
    npm_packages: set[str] = set()
    """The same for npm, whose names are exact."""
    blind_spots: list[BlindSpot] = []

    def read_bytes(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """Read a file of the target. One that cannot be read becomes a blind spot, and counts as empty."""
        try:
            file = (self.root / path).resolve()
            if not file.is_relative_to(self.root):
                self.add_blind_spot("unreadable", path, "lies outside the target, so it is not read")
            elif not file.is_file():
                self.add_blind_spot("unreadable", path, "is missing, or is not a regular file")
            elif file.stat().st_size > limit:
                self.add_blind_spot("limit", path, too_large(limit))
            else:
                return file.read_bytes()
        except (OSError, RuntimeError):  # A link loop raises RuntimeError before Python 3.13.
            self.add_blind_spot("unreadable", path, "cannot be read")
        return b""

    def read_text(self, path: str, limit: int = MAX_FILE_BYTES) -> str:
        return "\n".join(self.read_bytes(path, limit).decode("utf-8-sig").splitlines())

    def add_blind_spot(self, kind: BlindSpotKind, path: str, message: str, line: int = 1) -> None:
        self.blind_spots.append(BlindSpot(kind, path, message, path, line))

    def add_requirement(self, text: str, source_file: str, *, optional: bool = False, line: int = 1) -> None:
        text = " ".join(text.split())
        if match := _REQUIREMENT.fullmatch(text):
            optional = optional or _EXTRA_MARKER.search(text.partition(";")[2]) is not None
            self.dependencies.append(Dependency(canonical_name(match["name"]), text, source_file, optional))
        else:
            self.add_blind_spot("parse-error", source_file, f"not a valid requirement: {text[:80]}", line)

    def add_shared_build_scripts(self, paths: list[str]) -> None:
        """Files that the build runs, and that are usually modules of the package too."""
        self.build_scripts.update(paths)
        self.scripts.update(paths)

    def add_entry_point(self, reference: str, source_file: str) -> None:
        if match := _ENTRY_POINT.match(reference):
            self.entry_points.append(EntryPoint(match["module"], match["function"] or "", source_file))
        else:
            self.add_blind_spot("parse-error", source_file, f"not a valid entry point: {reference[:80]}")

    def distinct_dependencies(self) -> tuple[Dependency, ...]:
        """One for each name in each registry. A required one wins over an optional one, then the first read."""
        own = {"python": self.distributions, "javascript": self.npm_packages}
        chosen: dict[tuple[str, str], Dependency] = {}
        for dependency in sorted(self.dependencies, key=lambda dependency: dependency.optional):
            if dependency.name not in own[dependency.language]:
                chosen.setdefault((dependency.name, dependency.language), dependency)
        return tuple(chosen[key] for key in sorted(chosen))

"""Analyses, brings in what the code imports, and analyses again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot, Dependency, Inventory, UnknownImport
from blast_radius.model.origin import OpenTarget
from blast_radius.model.tree import SourceTree
from blast_radius.pipeline.dependencies import javascript, python
from blast_radius.pipeline.dependencies.packages import Package, Supply
from blast_radius.pipeline.dependencies.workspace import Workspace
from blast_radius.pipeline.settings import Settings

MAX_DEPTH = 3
_FETCHES_AT_ONCE = 4


class Followed(NamedTuple):
    inventory: Inventory
    root: Path
    """Holds every file that the inventory names."""
    scratch: object


def follow_dependencies(
    tree: SourceTree, opened: OpenTarget, settings: Settings, analyse: Callable[[SourceTree], Inventory]
) -> Followed:
    """The inventory with all that the target reaches in its dependencies. What stays unread stays a blind spot."""
    follower = _Follower(tree, Supply(opened, settings))
    inventory = analyse(tree)
    while follower.bring_in(inventory):
        inventory = analyse(follower.tree)
    return Followed(follower.finished(inventory), follower.tree.root, follower.workspace.scratch)


class _Want(NamedTuple):
    language: str
    name: str
    """Of the npm package, or of the Python module."""
    holder: str
    """The place or name of the package that imports it, which is empty for the target."""


class _Follower:
    def __init__(self, tree: SourceTree, supply: Supply) -> None:
        self._own = tree
        self._supply = supply
        self.workspace = Workspace(tree)
        self._packages: dict[tuple[str, str], tuple[Package, UnknownImport, int]] = {}
        self._tried: set[_Want] = set()
        self._failures: dict[tuple[str, str], tuple[str, str]] = {}

    @property
    def tree(self) -> SourceTree:
        """The analysis says which dependencies have rules, so it is given them all."""
        further = [each for package, *_ in self._packages.values() for each in package.declared]
        return replace(self.workspace.tree, dependencies=(*self._own.dependencies, *further))

    def bring_in(self, inventory: Inventory) -> bool:
        """Whether there is more to read."""
        wants: dict[_Want, UnknownImport] = {}
        for each in inventory.unknown_imports:
            holder = self.workspace.holders.get(each.source_file)
            name = each.module if each.language == "python" else javascript.name_in(each.module)
            want = _Want(each.language, name, holder.place + holder.name if holder else "")
            if name and each.language in ("python", "javascript") and want not in self._tried:
                wants.setdefault(want, each)
        self._tried |= wants.keys()
        count = len(self._packages)
        # Only npm gains from threads, as its work is done in another process.
        with ThreadPoolExecutor(_FETCHES_AT_ONCE) as threads:
            started = {
                want: threads.submit(self._find, want, each, inventory)
                for want, each in wants.items()
                if want.language == "javascript"
            }
            for want, each in wants.items():
                self._add(want, each, started[want].result() if want in started else self._find(want, each, inventory))
        return len(self._packages) > count

    def _find(self, want: _Want, unknown: UnknownImport, inventory: Inventory) -> list[Package] | GateError:
        holder = self.workspace.holders.get(unknown.source_file)
        known = {(each.name, each.language) for each in inventory.dependencies if each.known}
        own = self._own.dependencies
        declared = [
            replace(each, known=(each.name, each.language) in known)
            for each in (*(holder.declared if holder else ()), *own)
        ]
        try:
            if self._depth_of(holder) >= MAX_DEPTH:
                raise GateError(f"it lies deeper than the limit of {MAX_DEPTH} packages")
            if want.language == "javascript":
                folder = holder.folder if holder else self._project_of(unknown.source_file)
                found = javascript.package_for(
                    want.name, declared, folder, holder.place if holder else "", self._supply
                )
                return [found] if found else []
            called = {_plain_name(spot) for spot in inventory.blind_spots if spot.language == "python"}
            return list(python.packages_for(want.name, declared, want.name in called, self._own.root, self._supply))
        except GateError as error:
            return error
        except OSError as error:
            return GateError(error.strerror)

    def _project_of(self, path: str) -> Path:
        folders = [self._own.root / folder for folder in Path(path).parents]
        return next((folder for folder in folders if (folder / "package.json").is_file()), self._own.root)

    def _depth_of(self, package: Package | None) -> int:
        return self._packages[_key(package)][2] if package else 0

    def _add(self, want: _Want, unknown: UnknownImport, found: list[Package] | GateError) -> None:
        depth = self._depth_of(self.workspace.holders.get(unknown.source_file)) + 1
        try:
            if isinstance(found, GateError):
                raise found
            for package in found:
                if _key(package) not in self._packages:
                    self.workspace.add(package)
                    self._packages[_key(package)] = package, unknown, depth
        except GateError as error:
            self._failures.setdefault((want.language, _as_in_spots(want)), (str(error), unknown.source_file))
        except OSError as error:
            raise GateError(f"cannot copy {want.name} to a scratch folder: {error.strerror}") from None

    def finished(self, inventory: Inventory) -> Inventory:
        spots: dict[object, BlindSpot] = {}
        for spot in (*map(self._explained, inventory.blind_spots), *self._unread()):
            spots.setdefault((spot.language, _plain_name(spot)) if spot.kind == "unknown-package" else spot, spot)
        return replace(
            inventory,
            blind_spots=tuple(sorted(spots.values(), key=lambda spot: (spot.kind, spot.name, spot.line, spot.column))),
            dependencies=tuple(self._described(inventory.dependencies[: len(self._own.dependencies)])),
        )

    def _explained(self, spot: BlindSpot) -> BlindSpot:
        """What cannot be read in a dependency leaves that package unknown, and weighs no more than it did unread."""
        holders = self.workspace.holders
        if spot.kind == "unknown-package":
            inside = (package for path, package in holders.items() if path.startswith(spot.name) and "/" in spot.name)
            if package := next(inside, None):
                member = spot.message.removeprefix("calls ").partition(",")[0]
                return replace(
                    spot, name=package.name, message=f"uses {member}, which was not found in {package.release}"
                )
            if failure := self._failures.get((spot.language, _plain_name(spot))):
                return replace(spot, message=f"{spot.message}; not read: {failure[0]}")
        elif spot.is_unread_code and (package := holders.get(spot.source_file)):
            message = f"{package.release} was read only in part ({spot.kind}): {spot.message}"
            return replace(spot, kind="unknown-package", name=package.name, message=message, language=package.language)
        return spot

    def _unread(self) -> Iterator[BlindSpot]:
        """An import runs code too, so these count although nothing of them is called."""
        for package, unknown, _ in self._packages.values():
            if package.unread:
                message = f"imports {package.release}, and {package.unread}"
                yield BlindSpot(
                    "unknown-package", package.name, message, unknown.source_file, language=package.language
                )
        for (language, name), (reason, source_file) in self._failures.items():
            message = f"imports {name}, which was not read: {reason}"
            yield BlindSpot("unknown-package", name, message, source_file, language=language)

    def _described(self, own: Sequence[Dependency]) -> Iterable[Dependency]:
        described = {(each.name, each.language): each for each in own}
        for package, unknown, _ in self._packages.values():
            key = package.distribution, package.language
            first = described.get(key) or Dependency(key[0], key[0], unknown.source_file, language=package.language)
            described[key] = first if first.read else replace(first, read=package.release)
        return (described[key] for key in sorted(described))


def _key(package: Package) -> tuple[str, str]:
    return package.place + package.name, package.distribution


def _plain_name(spot: BlindSpot) -> str:
    return spot.name.removeprefix(f"{spot.language}:")


def _as_in_spots(want: _Want) -> str:
    return want.name if want.language == "python" else want.name.partition(".")[0]

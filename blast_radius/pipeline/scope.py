"""Keeps a change from hiding code by taking it out of scope."""

from msgspec.structs import replace

from blast_radius.pipeline.version import Version


def keep_in_scope(old: Version, new: Version) -> Version:
    """A file that was in scope at the baseline stays so, and so does a server that moved among tests or examples."""
    was_shipped = {file.path for file in old.tree.files if file.scope == "shipped"}
    new = _shipping(new, was_shipped)
    arrived = {file.path for file in new.tree.files if file.scope == "peripheral"} - _paths(old)
    if arrived and was_shipped - _paths(new) and not new.inventory().tools and old.inventory().tools:
        return _shipping(new, arrived)
    return new


def server_in(version: Version, folder: str) -> Version:
    """A file that packaging metadata further up offers as a program stays in scope."""
    exposed = {
        file.path.removeprefix(f"{folder}/")
        for file in version.tree.files
        if file.is_exposed and file.path.startswith(f"{folder}/")
    }
    return _shipping(version.subfolder(folder), exposed)


def _paths(version: Version) -> set[str]:
    return {file.path for file in version.tree.files}


def _shipping(version: Version, paths: set[str]) -> Version:
    files = tuple(replace(file, scope="shipped") if file.path in paths else file for file in version.tree.files)
    return Version(version.opened, version.settings, replace(version.tree, files=files))

"""Pairs a target with its baseline, and splits it into servers."""

from collections.abc import Sequence

from blast_radius.model.errors import GateError
from blast_radius.model.report import Report
from blast_radius.pipeline.judging import judge, judge_change
from blast_radius.pipeline.monorepo import folders_with_manifests, has_manifest, projects_with_tools
from blast_radius.pipeline.terms import terms_of_change
from blast_radius.pipeline.version import Version
from blast_radius.sources import open_baseline


class Server:
    """What one report is about. `folder` is empty for the target itself."""

    def __init__(self, new: Version, old: Version | None, folder: str = "") -> None:
        self._new = new
        self._old = old
        self.folder = folder

    @classmethod
    def whole(cls, new: Version) -> "Server":
        settings = new.settings
        if settings.baseline is None:
            if settings.base_manifest:
                raise GateError("there is no baseline to take a manifest from; give one with --baseline")
            return cls(new, None)
        if new.opened.origin:
            raise GateError("a baseline needs a folder in a git repository; `mcp-blast-radius diff` takes any targets")
        return cls(new, Version(open_baseline(new.root, settings.baseline), settings))

    def report(self) -> Report:
        new, old = self._new, self._old
        if self.folder:
            new, old = new.subfolder(self.folder), old and old.subfolder(self.folder)
        if old is None:
            return judge(new)
        ref = _short(new.settings.baseline or "")
        return judge_change(old, new, terms_of_change(old, new, ref), f"the baseline ({ref})")

    def parts(self) -> Sequence["Server"]:
        new, old = self._new, self._old
        origin = new.opened.origin
        if new.settings.manifest or (origin and origin.kind != "git"):
            return [self]
        # Those of the baseline count too, or deleting a manifest would be a way round it.
        earlier = [folder for folder in folders_with_manifests(old) if new.has_code_in(folder)] if old else []
        folders = sorted({*folders_with_manifests(new), *earlier})
        if has_manifest(new.root) or (old and has_manifest(old.root)):
            # It speaks for all the code below it, which a manifest further down cannot undo.
            return [self, *(Server(new, old, folder) for folder in folders)]
        folders = sorted([*folders, *projects_with_tools(new, folders)])
        if not folders:
            return [self]
        servers = [Server(new, old, folder) for folder in folders]
        rest = new.without(folders)
        if rest.has_code_in("") or rest.tree.blind_spots:
            servers.append(Server(rest, old and old.without(folders)))
        return servers


def _short(ref: str) -> str:
    return ref[:12] if len(ref) in (40, 64) and ref.isalnum() else ref

"""Pairs a target with its baseline, and splits it into servers."""

from collections.abc import Sequence

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.model.report import Report
from blast_radius.pipeline.judging import judge, judge_change
from blast_radius.pipeline.monorepo import (
    callers_of_siblings,
    earlier_names,
    folders_with_manifests,
    has_manifest,
    is_declared,
    is_within,
    projects_with_tools,
    servers_of,
)
from blast_radius.pipeline.past import baseline_of
from blast_radius.pipeline.scope import keep_in_scope, server_in
from blast_radius.pipeline.terms import terms_of_change
from blast_radius.pipeline.version import Version


class Server:
    """What one report is about. `folder` is empty for the target itself."""

    def __init__(self, new: Version, old: Version | None, folder: str = "", earlier_folder: str = "") -> None:
        self._new = new
        self._old = old
        self.folder = folder
        self._earlier_folder = earlier_folder or folder

    @classmethod
    def whole(cls, new: Version) -> "Server":
        settings = new.settings
        if settings.baseline is None:
            if settings.base_manifest:
                raise GateError("there is no baseline to take a manifest from; give one with --baseline")
            return cls(new, None)
        if new.opened.origin:
            raise GateError("a baseline needs a folder in a git repository; `mcp-blast-radius diff` takes any targets")
        old = baseline_of(new, settings.baseline)
        return cls(keep_in_scope(old, new), old)

    def report(self) -> Report:
        new, old = self._new, self._old
        if self.folder:
            new, old = server_in(new, self.folder), old and server_in(old, self._earlier_folder)
            new = keep_in_scope(old, new) if old else new
        if old is None:
            return judge(new)
        ref = _short(new.settings.baseline or "")
        terms = terms_of_change(old, new, ref)
        settings = replace(new.settings, rules=terms.rules)
        old, new = (Version(each.opened, settings, each.tree) for each in (old, new))
        report = judge_change(old, new, terms, f"the baseline ({ref})")
        return _asking_to_merge_first(report, [*terms.as_they_stood, *[report.baseline] * settings.base_manifest])

    def parts(self) -> Sequence["Server"]:
        new, old = self._new, self._old
        origin = new.opened.origin
        if new.settings.manifest or (origin and origin.kind != "git"):
            return [self]
        # Those of the baseline count too, or deleting a manifest or a neighbour would be a way round it.
        earlier = servers_of(old) if old else []
        remaining = [folder for folder in earlier if _holds_files(new, folder)]
        declared = sorted(
            {*folders_with_manifests(new), *(folder for folder in remaining if old and has_manifest(old.root / folder))}
        )
        # A manifest at the top speaks for all the code, which a manifest further down cannot undo.
        top_is_declared = has_manifest(new.root) or (old and has_manifest(old.root))
        projects = [] if top_is_declared or is_declared(new) else projects_with_tools(new, declared)
        if not top_is_declared or new.settings.base_manifest:
            projects += [folder for folder in remaining if not is_within(folder, [*declared, *projects])]
        folders = sorted([*declared, *projects])
        if not folders:
            return [self]
        was = earlier_names(old, [each for each in earlier if each not in remaining], new, folders) if old else {}
        servers = [Server(new, old, folder, was.get(folder, "")) for folder in folders]
        if top_is_declared:
            return [self, *servers]
        # What such a server newly does through a sibling shows only when the two are read together.
        entangled = callers_of_siblings(new, projects) if old else []
        apart = [folder for folder in folders if folder not in entangled]
        rest = new.without(apart)
        if rest.has_code_in("") or rest.tree.blind_spots:
            servers.append(Server(rest, old and old.without([was.get(folder, folder) for folder in apart])))
        return servers


def _holds_files(version: Version, folder: str) -> bool:
    return any(file.scope != "environment" and is_within(file.path, [folder]) for file in version.tree.files)


def _asking_to_merge_first(report: Report, declarations: Sequence[str]) -> Report:
    """Otherwise the advice would be to make an edit that is ignored, and may well have been made."""
    advice = ". Merge that first: it counts only from the baseline"
    divergences = tuple(
        replace(each, fix=each.fix + advice) if each.declaration in declarations and "  # " in each.fix else each
        for each in report.divergences
    )
    return replace(report, divergences=divergences)


def _short(ref: str) -> str:
    return ref[:12] if len(ref) in (40, 64) and ref.isalnum() else ref

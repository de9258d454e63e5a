"""What a folder held at an earlier commit."""

from pathlib import Path

from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget, Origin
from blast_radius.sources.git import GitFailure, Repository
from blast_radius.sources.scratch import Scratch, TreeWriter


def export_baseline(root: Path, ref: str) -> OpenTarget:
    root = root.resolve()
    if not root.is_dir():
        raise GateError(f"{root}: not a folder, so it has no baseline")
    if not ref or ref.startswith("-"):
        raise GateError(f"'{ref}' is not a git ref; give a branch, tag or commit")
    scratch = Scratch()
    # A folder that is itself a Python package is imported by its name.
    exported = scratch.folder / (root.name or "root")
    try:
        repository, subfolder = _repository_above(root)
        commit = repository.commit_of(ref)
        if commit is None:
            raise GateError(_why_missing(repository, ref))
        writer = TreeWriter(exported, ref)
        submodules = repository.export(commit, subfolder, writer)
        writer.finish(within=None)
    except (GitFailure, OSError) as error:
        if "not a git repository" in str(error):
            raise GateError(f"{root}: not in a git repository, so there is no {ref} to compare with") from None
        raise GateError(f"cannot read {ref}: {error}") from None
    return OpenTarget(exported, Origin("git", ref, commit), scratch, tuple(submodules))


def _repository_above(folder: Path) -> tuple[Repository, str]:
    subfolder = Repository(folder).run("rev-parse", "--show-prefix")
    return Repository(folder.parents[subfolder.count("/") - 1] if subfolder else folder), subfolder


def _why_missing(repository: Repository, ref: str) -> str:
    if repository.run("rev-parse", "--is-shallow-repository") == "true":
        return (
            f"{ref} is not in this clone, which is shallow. Run `git fetch --unshallow` and fetch the branch, "
            "or give actions/checkout `fetch-depth: 0`"
        )
    if repository.commit_of(f"origin/{ref}"):
        return f"{ref}: no such branch, tag or commit; did you mean origin/{ref}?"
    return f"{ref}: no such branch, tag or commit in this repository. If it is on a remote, run `git fetch` first"

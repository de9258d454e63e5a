"""Reads files out of git's object store.

Only plumbing is used: a checkout runs hooks and filters, and `git archive` lets a repository hide files.
"""

import os
import subprocess
from pathlib import Path

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot
from blast_radius.sources.scratch import TreeWriter

_LINK, _SUBMODULE = "120000", "160000"
_MAX_LINK_BYTES = 4096
_CHUNK_BYTES = 1 << 16
# Git sets these for its hooks, and they would point every command at the hook's repository.
_REPOSITORY_VARIABLES = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
)
_NO_PROGRAMS = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "--no-replace-objects")


class GitFailure(GateError):
    """Git ran and failed. The message is its own."""


class Repository:
    """`protocols` are those that git may use. By default there are none, so a partial clone cannot run a transport."""

    def __init__(self, folder: Path, protocols: str = "") -> None:
        self.folder = folder
        self._environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
        self._environment |= {"GIT_ALLOW_PROTOCOL": protocols, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}

    def run(self, *arguments: str, timeout: float | None = None) -> str:
        with self._start(*arguments) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise GitFailure(f"git did not finish within {timeout:.0f} s") from None
        if process.returncode:
            raise _failure(errors)
        return os.fsdecode(output).removesuffix("\n")

    def commit_of(self, ref: str) -> str | None:
        try:
            named = self.run("rev-parse", "--verify", "--quiet", "--end-of-options", ref)
            # `^main` verifies too, and gives a commit with the `^` still on it.
            return self.run("rev-parse", "--verify", "--quiet", f"{named}^{{commit}}") if named.isalnum() else None
        except GitFailure:
            return None

    def export(self, commit: str, subfolder: str, writer: TreeWriter, into: str = "") -> list[BlindSpot]:
        """Write what lay under `subfolder`, which is empty or ends in `/`. Gives the missing submodules."""
        missing: list[BlindSpot] = []
        with self._start("cat-file", "--batch") as store:
            assert store.stdin and store.stdout
            for mode, object_id, path in self._entries(commit, subfolder, writer):
                name = into + path.removeprefix(subfolder)
                if mode == _SUBMODULE:
                    missing += self._export_submodule(object_id, path, writer, name)
                    continue
                store.stdin.write(f"{object_id}\n".encode())
                store.stdin.flush()
                match store.stdout.readline().split():
                    case [_, b"blob", size] if mode != _LINK:
                        writer.add_file(name, store.stdout, int(size))
                    case [_, b"blob", size] if int(size) <= _MAX_LINK_BYTES:
                        writer.add_link(name, os.fsdecode(store.stdout.read(int(size))))
                    case _:
                        raise GitFailure(
                            f"the content of {path} is not in this clone, which may be a partial one; "
                            "clone without --filter"
                        )
                store.stdout.read(1)
        return missing

    def _entries(self, commit: str, subfolder: str, writer: TreeWriter) -> list[tuple[str, str, str]]:
        """A few trees that name each other can list billions of paths, so they are counted as they come."""
        paths = [subfolder] if subfolder else []
        listed: list[bytes] = [b""]
        with self._start("--literal-pathspecs", "ls-tree", "-rtz", "--full-tree", commit, "--", *paths) as listing:
            assert listing.stdout and listing.stderr
            while chunk := listing.stdout.read(_CHUNK_BYTES):
                listed += (listed.pop() + chunk).split(b"\0")
                writer.check_count(len(listed))
            if listing.wait():
                raise _failure(listing.stderr.read())
        entries = []
        for description, _, path in (os.fsdecode(entry).partition("\t") for entry in listed[:-1]):
            mode, kind, object_id = description.split()
            if kind != "tree" and f"{path}/".startswith(subfolder):
                entries.append((mode, object_id, "" if f"{path}/" == subfolder else path))
        return entries

    def _export_submodule(self, commit: str, path: str, writer: TreeWriter, name: str) -> list[BlindSpot]:
        writer.add_folder(name)
        submodule = Repository(self.folder / path)
        if path and os.path.exists(submodule.folder / ".git") and submodule.commit_of(commit):
            return submodule.export(commit, "", writer, f"{name}/")
        name = name or "."
        return [BlindSpot("unreadable", name, f"a submodule whose commit {commit[:12]} was not fetched", name)]

    def _start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        command = ["git", "-C", str(self.folder), *_NO_PROGRAMS, *arguments]
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(command, env=self._environment, stdin=pipe, stdout=pipe, stderr=pipe)
        except FileNotFoundError:
            raise GateError("git is not installed, and it is needed to read a git ref") from None


def _failure(errors: bytes) -> GitFailure:
    lines = errors.decode(errors="replace").splitlines()
    return GitFailure(" ".join(line.removeprefix("fatal: ") for line in lines if line.strip()))

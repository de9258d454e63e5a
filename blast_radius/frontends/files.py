"""A target's files as IR: shipped ones are lowered at once, others when something imports them."""

from collections.abc import Callable, Iterable

from blast_radius import ir
from blast_radius.cache import Store
from blast_radius.cache.records import digest, key_of
from blast_radius.frontends.reading import TargetReader
from blast_radius.frontends.workers import Job, Workers, decode
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.tree import CodeFile, SourceTree


class LoweredFiles:
    """The files of one language."""

    def __init__(self, tree: SourceTree, language: str, reader: TargetReader, store: Store) -> None:
        self._files = {file.path: file for file in tree.files}
        self._language = language
        self._reader = reader
        self._store = store
        self._workers = Workers()
        self._keys: dict[str, str] = {}
        self.outcomes: dict[str, ir.Function | BlindSpot] = {}
        """Every file that is in scope so far."""

    def start(self, files: Iterable[CodeFile]) -> None:
        """Set workers to the files that the store does not have."""
        jobs, recalled = [], []
        for file in files:
            if file.obstacle:
                self.outcomes[file.path] = file.obstacle
            elif isinstance(content := self._reader.code(file.path), str):
                self.outcomes[file.path] = BlindSpot("unreadable", file.path, f"cannot be read: {content}", file.path)
            else:
                key = self._keys[file.path] = key_of(self._language, file.path, digest(content)) if self._store else ""
                if encoded := self._store.get(key):
                    recalled.append((file.path, encoded))
                else:
                    jobs.append(Job(self._language, file.path, content))
        self._workers.start(jobs)
        self.outcomes.update({path: decode(path, encoded) for path, encoded in recalled})

    def finish(self, progress: Callable[[str], None] | None = None) -> None:
        total = len(self._keys.keys() | self.outcomes.keys()) if progress else 0
        for job, encoded in self._workers.results():
            outcome = self.outcomes[job.path] = decode(job.path, encoded)
            if not (isinstance(outcome, BlindSpot) and outcome.kind == "crash"):
                self._store.put(self._keys[job.path], encoded)
            if progress:
                progress(f"reading file {len(self.outcomes)} of {total}")

    def stop(self) -> None:
        self._workers.stop()

    def load(self, path: str) -> ir.Function | None:
        """None if there is no code to run there, or it could not be read."""
        if path in self._files and path not in self.outcomes:
            self.start([self._files[path]])
            self.finish()
        outcome = self.outcomes.get(path)
        return outcome if isinstance(outcome, ir.Function) else None

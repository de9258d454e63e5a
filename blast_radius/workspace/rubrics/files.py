"""The signals that a folder's files give."""

from collections.abc import Iterator
from pathlib import Path

from blast_radius.declarations.document import parse_json
from blast_radius.declarations.source import read_source
from blast_radius.divergence.patterns import Allowed
from blast_radius.divergence.wording import listing
from blast_radius.model.errors import GateError
from blast_radius.workspace.rubrics.rubric import Check, Outcome
from blast_radius.workspace.walking import walk


def files_below(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise GateError(f"{error.filename}: cannot be listed: {error.strerror}")

    for inner, names in walk(folder, fail):
        yield from (inner / name for name in names)


class FileSignals:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths = [file.relative_to(folder).as_posix() for file in files_below(folder)]

    def ask(self, check: Check) -> Outcome:
        wanted = Allowed(check.paths, "path")
        found = [path for path in self._paths if wanted.covering(path) and (self._folder / path).is_file()]
        if not found:
            return Outcome(False, f"no file matches {' or '.join(check.paths)}")
        return (
            self._has_field(found[0], check.fields) if check.signal == "json-field" else Outcome(True, listing(found))
        )

    def _has_field(self, path: str, fields: tuple[str, ...]) -> Outcome:
        try:
            top = parse_json(read_source(self._folder / path, self._folder))
        except GateError:
            return Outcome(False, f"{path} cannot be read as JSON")
        field = next((field for field in fields if field in top), None)
        return Outcome(bool(field), f"{path} has {field}" if field else f"{path} has no {' or '.join(fields)}")

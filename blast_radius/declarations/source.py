"""A declaration's file, read with the care that a stranger's folder calls for."""

import os
import stat
from collections.abc import Iterable
from difflib import get_close_matches
from json import JSONDecodeError, dumps
from pathlib import Path

from msgspec import Struct
from tomli import TOMLDecodeError

from blast_radius.model.errors import GateError

MAX_BYTES = 4 * 1024 * 1024


class Source(Struct, frozen=True):
    path: Path
    name: str
    content: bytes

    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise self.encoding_error(error) from error

    def error(self, line: int, cause: str) -> GateError:
        return GateError(f"{self.name}:{line}: {cause}")

    def line_of(self, text: str) -> int:
        """Where a key or string of JSON or YAML first stands, which the parsers do not tell."""
        quoted = dumps(text)
        offsets = (self.content.find(form.encode()) for form in (quoted, f"{quoted[1:-1]}:"))
        return self.content.count(b"\n", 0, next((offset for offset in offsets if offset >= 0), 0)) + 1

    def error_near(self, text: str, cause: str) -> GateError:
        return self.error(self.line_of(text), cause)

    def syntax_error(self, language: str, error: JSONDecodeError | TOMLDecodeError) -> GateError:
        # Escaped, so that a no-break space or a lone carriage return shows.
        found = error.doc[error.pos : error.pos + 12].partition("\n")[0]
        where = f"column {error.colno}, at {found!a}" if found else f"column {error.colno}"
        return self.error(error.lineno, f"not valid {language}: {error.msg} ({where})")

    def encoding_error(self, error: UnicodeDecodeError) -> GateError:
        line = error.object.count(b"\n", 0, error.start) + 1
        return self.error(line, "this is not UTF-8 text; save the file as UTF-8")


def read_source(path: Path, root: Path, most_bytes: int = MAX_BYTES) -> Source:
    real_root = Path(os.path.realpath(root))
    location = Path(os.path.realpath(path.parent), path.name)
    in_target = location.is_relative_to(real_root)
    name = (location.relative_to(real_root) if in_target else path).as_posix()
    if in_target and not Path(os.path.realpath(path)).is_relative_to(real_root):
        raise GateError(f"{name}: is a link that leads out of the target")
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise GateError(f"{name}: is not a regular file")
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise GateError(f"{name}: cannot be read: {error.strerror}") from error
    if len(content) > most_bytes:
        raise GateError(f"{name}: is larger than {most_bytes >> 20} MiB")
    return Source(path, name, content)


def likely_spelling(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    matches = get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return matches[0] if matches else None

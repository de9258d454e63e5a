"""Finds and reads rule files. A cached scan needs their content for its key, but none of their meaning."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from blast_radius.model.errors import GateError
from blast_radius.model.rules_folder import RULES_FOLDER


def user_rules(paths: Sequence[Path]) -> list[tuple[str, str]]:
    """The name and text of each file that the user gave, or that lies in a folder that the user gave."""
    return [(str(path), _read(path)) for path in _rule_files(paths)]


@cache
def shipped_rules(folder: str) -> dict[str, str]:
    """The text of each file in a folder of the gate's own rules, by its name. A process sees one version of them."""
    prefix = os.path.join(RULES_FOLDER, folder, "")
    return {name: _read(prefix + name) for name in sorted(os.listdir(prefix)) if name.endswith(".toml")}


@cache
def shipped_digest(language: str) -> str:
    """Of all the shipped rules that bear on one language."""
    files = [item for folder in ("", "languages", language) for item in shipped_rules(folder).items()]
    return sha256("\0".join([part for file in files for part in file]).encode()).hexdigest()


def _rule_files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        found = sorted(path.rglob("*.toml")) if path.is_dir() else [path]
        if not found:
            raise GateError(f"{path}: there is no .toml rule file in this folder")
        yield from found


def _read(path: Path | str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall().decode().removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise GateError(f"{path}: cannot read the rule file: {error.strerror}") from None
    except UnicodeDecodeError:
        raise GateError(f"{path}: a rule file must be UTF-8") from None

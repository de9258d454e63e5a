"""Finds the files that an install script starts, so that they ship and count as install-time code.

Scope is settled before any parser runs, so this goes by words. It only ever brings files in.
"""

import posixpath
import re
from collections.abc import Iterator

from blast_radius.targets.languages import language_by_name
from blast_radius.targets.metadata.record import Metadata

_IMPLIED_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", "/index.js")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_OWN_FOLDER = re.compile(r"""(?:\$\(dirname [^()]*\)|\$\{[^{}]*\}|\$\w+)["']?(?=/)""")
_COMMAND = re.compile(r"[^;&|\n()`]+")
_WORD = re.compile(r"""[^\s"']+""")
_REQUIRED = re.compile(r"""\b(?:require|import)\s*\(\s*\\?["'`](\.[^"'`\\]*)""")
_INTERPRETER = re.compile(r"(?:.*/)?(?:node|nodejs|bun|deno|tsx|ts-node|zx|(?:ba|da|z|k)?sh|python[\d.]*)|source|\.")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|-.*|[!{]|if|then|elif|else|do|exec|env|cross-env|sudo|nohup|time|npx")
_LOADS_FIRST = ("-r", "--require", "--import", "--loader")


def files_meant_by(path: str) -> list[str]:
    """Node.js adds a suffix, or looks for a folder's index."""
    return [posixpath.normpath(path + ending) for ending in _IMPLIED_ENDINGS]


def add_launched_files(metadata: Metadata, package: str, script: str) -> None:
    pending = [(script, package)]
    for text, own_folder in pending:
        for word in _launched(text):
            meant = [posixpath.normpath(posixpath.join(folder, word)) for folder in (package, own_folder)]
            for path in [file for each in meant for file in files_meant_by(each) if file in metadata.files]:
                if path not in metadata.build_scripts:
                    metadata.build_scripts.add(path)
                    if language_by_name(path) == "shell" or "." not in posixpath.basename(path):
                        pending.append((metadata.read_bytes(path).decode(errors="replace"), posixpath.dirname(path)))


def _launched(script: str) -> Iterator[str]:
    yield from _REQUIRED.findall(script)
    folders = [""]
    for command in _COMMAND.findall(_OWN_FOLDER.sub(".", _COMMENT.sub("", script).replace("\\\n", " "))):
        words = _WORD.findall(command.replace('"./', "./").replace("\\", "/"))
        if len(words) > 1 and words[0] == "cd":
            folders = ["", words[1], posixpath.join(folders[-1], words[1])]
        else:
            yield from (posixpath.join(folder, file) for file in _files_run_by(words) for folder in folders)


def _files_run_by(words: list[str]) -> Iterator[str]:
    is_interpreted = False
    for previous, word in zip(["", *words], words, strict=False):
        if previous in _LOADS_FIRST and is_interpreted:
            yield word
        elif _INTERPRETER.fullmatch(word):
            is_interpreted = True
        elif not _BEFORE_PROGRAM.fullmatch(word) and not (is_interpreted and word == "run"):
            if is_interpreted or "/" in word:
                yield word
            return

"""Turns a list of targets into jobs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from blast_radius.batch.job import Job, Terms
from blast_radius.declarations import policy_file
from blast_radius.model.errors import GateError
from blast_radius.scan import scan
from blast_radius.sources import name_of, open_target
from blast_radius.sources.scratch import Scratch
from blast_radius.sources.texts import parse_target

_NOT_WATCHED = (".git", "node_modules", ".venv", "__pycache__")


def targets_in(content: bytes, name: str) -> list[str]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise GateError(f"{name} is not UTF-8 text; save it as UTF-8")
    targets = list(dict.fromkeys(line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"))
    if not targets:
        raise GateError(f"{name} names no target; give one on each line")
    return targets


def terms_of(options: Mapping[str, Any], timeout: float) -> Terms:
    empty = Scratch()
    scan(empty.folder, **{**options, "cache": False})  # A bad policy or rule file is said once, and at once.
    policies = [_absolute(each) if policy_file(each) else each for each in options["policy"] or ()]
    rules = list(map(_absolute, options["rules"]))
    files = {name: Path(name).read_bytes() for name in (*policies, *rules) if os.path.isabs(name)}
    return Terms(
        {**options, "policy": policies, "rules": rules, "deps_from": list(map(_absolute, options["deps_from"]))},
        files,
        os.getcwd(),
        timeout,
    )


def plan(targets: list[str], terms: Terms, output: Path | None) -> list[Job]:
    shared = _digest([terms.options | {"cache": None}, terms.files, terms.version])
    ignored = os.path.abspath(output) if output else ""
    jobs = []
    for target in targets:
        state = _digest([shared, sorted(_stamps(_local_code(target), ignored)) if output else []])
        jobs.append(Job(target, name_of(target), f"{_digest(target)}-{state}", terms))
    return jobs


def _absolute(path: str | Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _local_code(target: str) -> str:
    """A launch line may name some too."""
    with suppress(GateError):
        if not os.path.exists(_absolute(target)) and (server := parse_target(target).server).kind == "path":
            opened = open_target(target)
            return server.spec if opened.origin else str(opened.root)
    return _absolute(target)


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]


def _stamps(path: str, ignored: str) -> Iterator[tuple[str, int, int]]:
    """Enough to tell that a local target has changed since its line was written."""
    files = [path] if os.path.isfile(path) else []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name not in _NOT_WATCHED]
        files += [os.path.join(folder, name) for name in names]
    for file in files:
        if file != ignored and os.path.exists(file):
            status = os.stat(file)
            yield file, status.st_size, status.st_mtime_ns

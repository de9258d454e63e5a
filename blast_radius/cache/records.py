"""Keeps typed records in the store, under keys that change with the gate itself."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import TypeVar

import msgspec

from blast_radius.cache.store import Store

Record = TypeVar("Record")

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
# Installers name these folders after the release, which saves importing a library to ask for its version.
_LIBRARY_RELEASE = re.compile(r"(?:libcst|tree_sitter\w*|msgspec|networkx|tomli)-.+\.(?:dist|egg)-info", re.IGNORECASE)


def key_of(*inputs: object) -> str:
    """The key of what this gate computes from the inputs, whose `repr` must be complete and repeatable."""
    return f"{_gate_digest()}:{digest(repr(inputs).encode())}"


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def recall(store: Store, key: str, kind: type[Record]) -> Record | None:
    if (encoded := store.get(key)) is not None:
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(encoded, type=kind)
    return None


def keep(store: Store, key: str, record: object) -> None:
    if store:
        with suppress(UnicodeEncodeError):  # From a file's name that is not valid text.
            store.put(key, msgspec.msgpack.encode(record))


@cache
def _gate_digest() -> str:
    """Of the code itself, since a checkout changes with no new version number, and of what it runs on."""
    found = [sys.version, sys.platform]
    for folder, subfolders, names in os.walk(_PACKAGE):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", "rules"})
        for name in sorted(names):
            if name.endswith((".py", ".pyc")):
                with suppress(OSError), open(os.path.join(folder, name), "rb", buffering=0) as file:
                    found += [name, digest(file.readall())]
    for folder in dict.fromkeys(sys.path):
        with suppress(OSError):
            found += sorted(filter(_LIBRARY_RELEASE.fullmatch, os.listdir(folder)))
    return digest(repr(found).encode())

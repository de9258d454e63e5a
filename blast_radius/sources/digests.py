"""Checks downloads against their published digests."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from blast_radius.model.errors import GateError

NOT_VERIFIED = "No digest is published for this file, so the download could not be verified."
_STRONGEST_FIRST = ("sha512", "sha384", "sha256", "sha224", "sha1", "md5")


def digest_of(file: Path, algorithm: str = "sha256") -> str:
    with open(file, "rb") as content:
        return f"{algorithm}:{hashlib.file_digest(content, algorithm).hexdigest()}"


def strongest(published: Mapping[str, str]) -> str:
    """As `algorithm:hex`, or empty if there is none."""
    return next((f"{name}:{published[name].lower()}" for name in _STRONGEST_FIRST if published.get(name)), "")


def verify(file: Path, name: str, published: str) -> None:
    if published and (actual := digest_of(file, published.partition(":")[0])) != published:
        raise GateError(f"{name}: the download does not match its published digest: expected {published}, got {actual}")

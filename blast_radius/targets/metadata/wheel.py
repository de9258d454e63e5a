"""Reads a wheel's `METADATA` or a source distribution's `PKG-INFO`."""

import re

from blast_radius.targets.metadata.record import Metadata, canonical_name

# The format is that of mail headers, but importing `email` would take a tenth of a cached scan.
_FIELD = re.compile(r"^(name|requires-dist):(.*(?:\n[ \t].*)*+)", re.IGNORECASE | re.MULTILINE)


def read_core_metadata(metadata: Metadata, path: str) -> None:
    text = metadata.read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    fields = [(name.lower(), value.strip()) for name, value in _FIELD.findall(text.partition("\n\n")[0])]
    names = [value for name, value in fields if name == "name"]
    if not names:
        raise ValueError("it has no Name field")
    metadata.distributions.add(canonical_name(names[0]))
    for name, value in fields:
        if name == "requires-dist":
            metadata.add_requirement(value, path)

"""Reads the file that an MCPB bundle's `manifest.json` launches."""

import json

from blast_radius.targets.metadata.record import Metadata, beside


def read_bundle_manifest(metadata: Metadata, path: str) -> None:
    content = metadata.read_bytes(path)
    # Web apps and browser extensions use the same file name, and theirs are left alone.
    if b"entry_point" not in content:
        return
    match json.loads(content):
        case {"server": {"entry_point": str(entry_point)}}:
            metadata.scripts.add(beside(path, entry_point.removeprefix("${__dirname}/")))

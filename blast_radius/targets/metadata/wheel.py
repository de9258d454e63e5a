"""Reads a wheel's `METADATA` or a source distribution's `PKG-INFO`."""

from blast_radius.targets.metadata.record import Metadata, canonical_name


def read_core_metadata(metadata: Metadata, path: str) -> None:
    from email.parser import HeaderParser  # Slow to import, and a checkout has no such file.

    headers = HeaderParser().parsestr(metadata.read_text(path))
    if "Name" not in headers:
        raise ValueError("it has no Name field")
    metadata.distributions.add(canonical_name(headers["Name"].strip()))
    for requirement in headers.get_all("Requires-Dist", []):
        metadata.add_requirement(requirement, path)

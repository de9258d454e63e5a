"""Downloads and unpacks a Python package. Nothing is built, which is why pip is not asked to."""

import posixpath
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from unearth import Link

from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget, Origin
from blast_radius.sources.archives import unpack
from blast_radius.sources.context import Context
from blast_radius.sources.digests import NOT_VERIFIED, digest_of
from blast_radius.sources.parts import Part
from blast_radius.sources.pypi.choosing import choose
from blast_radius.sources.pypi.client import Client


def fetch_package(part: Part, context: Context) -> OpenTarget:
    context.say(f"looking up {part.name}")
    with closing(Client(context)) as client:
        links = _links(part.name, client)
        link, version, notes = choose(Requirement(part.spec), links, client.settings, part.pinned)
        file, is_verified = client.download(link)
    if not is_verified:
        notes.append(NOT_VERIFIED)
    if context.installer not in ("", client.settings.installer):
        notes.append(
            f"It was looked up with {client.settings.installer}'s settings, which this launcher does not read."
        )
    root = unpack(file, link.filename, context.folder / "package")
    pin = f"pypi:{part.name}=={version}"
    return OpenTarget(root, Origin("pypi", part.name, str(version), link.filename, digest_of(file), pin, tuple(notes)))


def fetch_url(url: str, context: Context) -> tuple[Path, str]:
    """The file, and its name."""
    link = Link(url)
    with closing(Client(context)) as client:
        return client.download(link)[0], posixpath.basename(unquote(link.parsed.path).replace("\\", "/"))


def _links(name: str, client: Client) -> list[Link]:
    flat = [link for place in client.settings.every("find-links") for link in client.links_at(place, is_flat=True)]
    found: list[Link] = []
    for index in client.indexes:
        found += client.links_at(f"{index.rstrip('/')}/{name}/")
        if found and client.settings.stops_at_first_index:
            break
    found[:0] = [link for link in flat if canonicalize_name(link.filename).startswith(f"{name}-")]
    if not found:
        raise GateError(f"{name}: no such package in the index that {client.settings.installer} is set to use")
    return found

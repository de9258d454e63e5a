"""Asks indexes and downloads files, with failures in plain words."""

import logging
import os
import ssl
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import httpx2
from unearth import Link, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.collector import (
    LinkCollectError,
    collect_links_from_location,
    fetch_page,
    is_secure_origin,
    parse_html_page,
    parse_json_response,
)
from unearth.fetchers import Fetcher, PyPIClient

from blast_radius.model.errors import GateError
from blast_radius.sources.context import MAX_DOWNLOAD_BYTES, TOO_LARGE, Context, Unavailable
from blast_radius.sources.digests import strongest, verify
from blast_radius.sources.parts import without_credentials
from blast_radius.sources.pypi.settings import IndexSettings
from blast_radius.version import VERSION

_TRIES = 3
_MAX_WAIT_SECONDS = 30
_Result = TypeVar("_Result")

logging.getLogger("unearth").addHandler(logging.NullHandler())


class Client:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.settings = settings = IndexSettings(context.installer, context.settings)
        self.indexes = settings.indexes(default=PackageFinder().sources[0]["url"])
        self._last: httpx2.Response | None = None
        try:
            self._http = PyPIClient(
                trusted_hosts=settings.every("trusted-host", "allow-insecure-host", "insecure-host"),
                verify=_certificates(settings),
                proxy=_with_scheme(settings.transport("proxy", "https-proxy")),
                timeout=float(settings.transport("timeout", "default-timeout", "http-timeout") or 30),
                auth=MultiDomainBasicAuth(prompting=False, index_urls=[*self.indexes, *settings.every("find-links")]),
                headers={"User-Agent": f"blast-radius-gate/{VERSION}"},
                follow_redirects=True,
                event_hooks={"request": [self._check_request], "response": [self._note_response]},
            )
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            reason = without_credentials(str(error))
            raise GateError(f"the configured certificate, proxy or timeout cannot be used: {reason}") from None
        self._fetcher = cast(Fetcher, self._http)

    def close(self) -> None:
        self._http.close()

    def links_at(self, location: str, *, is_flat: bool = False) -> list[Link]:
        """The files on an index's page, or with `is_flat` in a folder. A page that is not there has none."""
        link = Link(location) if "://" in location else Link.from_path(os.path.abspath(os.path.expanduser(location)))
        if link.is_file:
            return list(collect_links_from_location(self._fetcher, link, expand=is_flat))
        # unearth's own search passes over an index that fails, which would let another one's package stand in.
        return [found for found in self._trying(link, partial(self._read_page, link)) if not found.is_file]

    def download(self, link: Link) -> tuple[Path, bool]:
        """The file, and whether it had a published digest to be checked against."""
        file, store = self._context.folder / "download", self._context.store
        published = strongest({name: values[0] for name, values in (link.hash_option or {}).items()})
        # Two files can be made to share a weak digest.
        key = f"download:{published}" if published.startswith(("sha2", "sha3", "sha5")) else ""
        if key and (kept := store.get(key)) is not None:
            file.write_bytes(kept)
            return file, True
        self._context.say(f"downloading {link.filename}")
        self._trying(link, partial(self._save, link, file))
        verify(file, link.filename, published)
        if key and store:
            store.put(key, file.read_bytes())
        return file, bool(published)

    def _read_page(self, link: Link) -> list[Link]:
        try:
            page = fetch_page(self._fetcher, link)
            return list((parse_json_response if "json" in page.content_type.lower() else parse_html_page)(page))
        except (LinkCollectError, ValueError, AttributeError, TypeError):
            if self._last is not None and self._last.status_code == 404:
                return []
            if self._last is not None:
                self._last.raise_for_status()
            raise GateError(f"{_host_of(link)} did not answer as a package index does") from None

    def _save(self, link: Link, file: Path) -> None:
        with self._http.get_stream(link.url_without_fragment, headers={"Accept-Encoding": "identity"}) as response:
            response.raise_for_status()
            declared = response.headers.get("Content-Length", "")
            size = int(declared) if declared.isdigit() else 0
            with open(file, "wb") as saved:
                # Raw, since some servers label a .tar.gz as an encoding of the tar.
                for chunk in response.iter_raw():
                    if max(size, saved.tell()) > MAX_DOWNLOAD_BYTES:
                        raise GateError(f"{link.filename}: {TOO_LARGE}")
                    saved.write(chunk)

    def _trying(self, link: Link, request: Callable[[], _Result], tries: int = _TRIES) -> _Result:
        host, self._last = _host_of(link), None
        wait = 0.25 * 2 ** (_TRIES - tries)
        try:
            return request()
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            answer = f"{host} answered {status} {httpx2.codes.get_reason_phrase(status)}"
            if status in (401, 403):
                raise GateError(f"{answer}; check the credentials in pip's or uv's settings, or in .netrc") from None
            if status < 500 and status != 429:
                raise GateError(f"{answer} for {link.filename or 'the package'}") from None
            if (asked := error.response.headers.get("Retry-After", "")).isdigit():
                wait = int(asked)
            if tries == 1 or wait > _MAX_WAIT_SECONDS:
                raise Unavailable(f"{answer}; try again later") from None
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            reason = without_credentials(str(error)) or "no answer"
            if tries == 1 or not isinstance(error, httpx2.ReadError | httpx2.RemoteProtocolError):
                raise Unavailable(
                    f"cannot reach {host} ({reason}); check the network, proxy and certificates"
                ) from None
        time.sleep(wait)
        return self._trying(link, request, tries - 1)

    def _check_request(self, request: httpx2.Request) -> None:
        link = Link(str(request.url))
        if link.is_file and self._last is not None and self._last.is_redirect:
            raise GateError("refused a redirect to a local file")
        if not is_secure_origin(self._fetcher, link):
            raise GateError(
                f"{_host_of(link)} is not reached over https, and is not one of pip's or uv's trusted hosts"
            )

    def _note_response(self, response: httpx2.Response) -> None:
        self._last = response


def _host_of(link: Link) -> str:
    """No more than that is shown, since some indexes put a token in the path."""
    return link.parsed.netloc.rpartition("@")[2] or "the local index"


def _with_scheme(proxy: str) -> str | None:
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def _certificates(settings: IndexSettings) -> ssl.SSLContext:
    bundle = settings.transport("cert") or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if settings.installer == "uv":
        bundle = os.environ.get("SSL_CERT_FILE") or bundle
    if not bundle:
        context = httpx2.create_ssl_context()
    elif os.path.isdir(bundle := os.path.expanduser(bundle)):
        context = ssl.create_default_context(capath=bundle)
    else:
        context = ssl.create_default_context(cafile=bundle)
    if own := settings.transport("client-cert") or os.environ.get("SSL_CLIENT_CERT"):
        context.load_cert_chain(os.path.expanduser(own))
    return context

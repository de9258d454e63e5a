"""Saves starting npm for each package again, which is most of a repeat audit, without ever taking a stale release.

One request tells whether the registry still lists exactly what it did. At any doubt, npm is asked as usual.
"""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from blast_radius.cache import open_store
from blast_radius.cache.records import digest, keep, key_of, recall
from blast_radius.model.inventory import BlindSpot
from blast_radius.model.origin import OpenTarget, Origin
from blast_radius.sources.extras import with_extras
from blast_radius.sources.fetching import open_launch
from blast_radius.sources.launch import Launch
from blast_radius.sources.scratch import Scratch

_PATIENCE_SECONDS = 10
_SHORT_LISTING = "application/vnd.npm.install-v1+json"
# With these, npm takes another way to the registry, or its choice depends on the date.
_LEFT_TO_NPM = ("proxy", "https-proxy", "offline", "prefer-offline", "before", "min-release-age")


class _Release(Struct):
    origin: Origin
    blind_spots: tuple[BlindSpot, ...]


class Fetcher:
    """For one audit, whose threads share it."""

    def __init__(self, cache: bool, progress: Callable[[str], None] | None) -> None:
        self._cache = cache
        self._progress = progress
        self._lock = threading.Lock()
        self._npm_settings: dict[str, Any] | None = None

    def open(self, launch: Launch) -> OpenTarget:
        store = open_store(self._cache)
        listing = self._listing(launch) if store and launch.server.kind == "npm" and not launch.settings else b""
        key = key_of("npm-release", launch, digest(listing))
        if listing and (earlier := recall(store, key, _Release)):
            from blast_radius.sources.npm import open_kept

            if opened := open_kept(earlier.origin, earlier.blind_spots, store):
                return with_extras(opened, launch, "the launch line")
        opened = open_launch(launch, cache=self._cache, progress=self._progress)
        # With its credentials, npm may have been shown another listing.
        if opened.origin and listing and opened.origin.digest.encode() in listing:
            keep(store, key, _Release(opened.origin, opened.blind_spots))
        return opened

    def _listing(self, launch: Launch) -> bytes:
        """All that npm's choice rests on. Empty if that cannot be had."""
        import httpx2

        name = launch.server.name
        with self._lock:
            if self._npm_settings is None:
                self._npm_settings = _ask_npm()
        settings = self._npm_settings
        registry = settings.get(f"{name.partition('/')[0]}:registry") or settings.get("registry")
        if not registry or "***" in registry or any(map(settings.get, _LEFT_TO_NPM)):
            return b""
        with suppress(httpx2.HTTPError, httpx2.InvalidURL, OSError, ImportError):
            url = f"{registry.rstrip('/')}/{name.replace('/', '%2f')}"
            response = httpx2.get(url, headers={"Accept": _SHORT_LISTING}, timeout=_PATIENCE_SECONDS)
            if response.status_code == 200:
                return ascii([registry, settings.get("tag"), settings.get("user-agent")]).encode() + response.content
        return b""


def _ask_npm() -> dict[str, Any]:
    """In a project of its own, so that no workspace's `.npmrc` counts."""
    scratch = Scratch()
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        (scratch.folder / "package.json").write_text("{}")
        command = [
            os.path.abspath(shutil.which("npm") or os.devnull),
            "config",
            "list",
            "--json",
            "--no-update-notifier",
            "--logs-max=0",
        ]
        answer = subprocess.run(command, cwd=scratch.folder, input=b"", capture_output=True, timeout=_PATIENCE_SECONDS)
        return dict(json.loads(answer.stdout))
    return {}

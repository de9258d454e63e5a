"""The indexes, certificates and credentials that the user has set up for pip or uv.

Only the user's and the system's files are read. One in the working folder may be the target's.
"""

import configparser
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import platformdirs

from blast_radius.model.errors import GateError
from blast_radius.sources.launch.record import Settings

_INDEX_KEYS = ("default-index", "index-url", "index", "extra-index-url", "no-index")
_DURATION = re.compile(r"P?T?\s*(?P<count>\d+)\s*(?P<unit>[hdw])[a-z]*", re.IGNORECASE)
_HOURS = {"h": 1, "d": 24, "w": 168}
_NAMED_INDEX = re.compile(r"(?P<name>[\w.-]+)=(?P<url>.+)")


class IndexSettings:
    """Those of `installer`. With none named, or one that names no index, those of whichever does."""

    def __init__(self, installer: str, from_line: Settings) -> None:
        layers = {"pip": [_variables("PIP_"), *_pip_files()], "uv": [_uv_variables(), *_uv_files()]}
        rank = {name: _how_firmly_indexed(found) for name, found in layers.items()}
        if installer not in layers or not (rank[installer] or _how_firmly_indexed([from_line])):
            chosen = max(layers, key=lambda name: (rank[name], name == (installer or "pip")))
        else:
            chosen = installer
        self.installer = chosen
        self._layers = [from_line, *layers.pop(chosen)]
        # How the network is reached is the same for both, and no launch line has a say in it.
        self._transport = [*self._layers[1:], *layers.popitem()[1]]

    def one(self, *keys: str) -> str:
        return _first(self._layers, keys)

    def is_on(self, key: str) -> bool:
        return self.one(key).lower() in ("1", "true", "yes", "on")

    def every(self, *keys: str) -> list[str]:
        """uv adds up its layers. In pip, the command line adds to the highest of the others."""
        found = [[word for key in keys for text in each.get(key, []) for word in text.split()] for each in self._layers]
        if self.installer == "pip":
            found = [found[0], next(filter(None, found[1:]), [])]
        return list(dict.fromkeys(word for words in found for word in words))

    def transport(self, *keys: str) -> str:
        return _first(self._transport, keys)

    def indexes(self, default: str) -> list[str]:
        """In the order in which the installer asks them."""
        if self.is_on("no-index"):
            return []
        main, extra = self.one("default-index", "index-url") or default, self.every("index", "extra-index-url")
        ordered = [*extra, main] if self.installer == "uv" else [main, *extra]
        return [named["url"] if (named := _NAMED_INDEX.fullmatch(url)) else url for url in ordered]

    @property
    def stops_at_first_index(self) -> bool:
        return self.installer == "uv" and self.one("index-strategy") != "unsafe-best-match"

    @property
    def cutoff(self) -> datetime | None:
        """Files uploaded later are passed over."""
        text = self.one("exclude-newer", "uploaded-prior-to")
        if not text or text == "false":
            return None
        if duration := _DURATION.fullmatch(text):
            return datetime.now(UTC) - timedelta(hours=int(duration["count"]) * _HOURS[duration["unit"].lower()])
        try:
            whole_day = timedelta(days=len(text) == len("2000-01-01") and self.installer == "uv")
            return (datetime.fromisoformat(text) + whole_day).astimezone()
        except ValueError:
            raise GateError(f"exclude-newer: '{text}' is not a date, or a number of hours, days or weeks") from None


def _first(layers: list[Settings], keys: tuple[str, ...]) -> str:
    return next((layer[key][-1] for layer in layers for key in keys if layer.get(key)), "")


def _how_firmly_indexed(layers: list[Settings]) -> int:
    """A variable counts for more than a file."""
    return next((1 if depth else 2 for depth, layer in enumerate(layers) if layer.keys() & _INDEX_KEYS), 0)


def _variables(prefix: str) -> Settings:
    return {
        name.removeprefix(prefix).lower().replace("_", "-"): [value]
        for name, value in os.environ.items()
        if name.startswith(prefix) and value
    }


def _pip_files() -> Iterator[Settings]:
    """Highest first."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return
    file = "pip.ini" if os.name == "nt" else "pip.conf"
    users = [platformdirs.user_config_dir("pip", appauthor=False, roaming=True), "~/.config/pip", "~/.pip", "~/pip"]
    systems = [*platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep), "/etc"]
    folders = [sys.prefix, *([] if os.path.exists(named) else users), *systems]
    parsers = []
    for path in [named, *(os.path.join(os.path.expanduser(folder), file) for folder in folders)]:
        if path == named or os.path.isabs(path):
            parsers.append(parser := configparser.RawConfigParser(inline_comment_prefixes=("#",)))
            try:
                parser.read(path, encoding="utf-8-sig")
            except (configparser.Error, ValueError):  # Their messages quote the line, which may hold a password.
                raise GateError(f"{path}: pip's configuration does not parse; `pip config list` says why") from None
    for section in ("install", "global"):
        for parser in parsers:
            items = parser.items(section) if parser.has_section(section) else []
            yield {key.removeprefix("--").replace("_", "-"): [value] for key, value in items if value}


def _uv_variables() -> Settings:
    settings = _variables("UV_")
    for key in settings.keys() & ("index", "default-index"):
        named = [(_NAMED_INDEX.fullmatch(text), text) for text in settings[key][0].split()]
        settings[key] = [_with_login(each["url"], each["name"]) if each else text for each, text in named]
    return settings


def _uv_files() -> Iterator[Settings]:
    variables = _variables("UV_")
    if "config-file" in variables:
        paths = variables["config-file"]
    elif variables.get("no-config", ["0"])[0].lower() not in ("0", "false"):
        paths = []
    else:
        user = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        systems = [*os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"), "/etc", os.environ.get("PROGRAMDATA", "")]
        found = [os.path.join(folder, "uv", "uv.toml") for folder in (user, *systems)]
        paths = [path for path in found if os.path.isabs(path) and os.path.isfile(path)]
        paths = paths[: 2 if found[0] in paths else 1]
    for path in paths:
        try:
            table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            indexes = [index for index in table.pop("index", []) if not index.get("explicit")]
            settings = {
                key: list(map(_text, each if isinstance(each, list) else [each])) for key, each in table.items()
            }
            for index in reversed(indexes):
                url = _with_login(index["url"], index.get("name", ""))
                if index.get("default"):
                    settings["default-index"] = [url]
                else:
                    settings.setdefault("find-links" if index.get("format") == "flat" else "index", []).insert(0, url)
        except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
            raise GateError(f"{path}: uv's configuration cannot be read: {error}") from None
        yield settings


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _with_login(url: str, index_name: str) -> str:
    variable = "UV_INDEX_" + re.sub(r"\W", "_", index_name).upper()
    user, password = (quote(os.environ.get(f"{variable}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
    return re.sub(r"(?<=://)(?:[^/]*@)?", f"{user}:{password}@", url, count=1) if user or password else url

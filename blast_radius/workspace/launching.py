"""Works out what an entry launches. A project's file is a stranger's: it reads no variable and picks no index."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from blast_radius.declarations.source import read_source
from blast_radius.model.errors import GateError
from blast_radius.sources.launch import Launch, parse_launch
from blast_radius.sources.parts import Part, path_part
from blast_radius.workspace.records import Entry
from blast_radius.workspace.secrets import FORGES, literal_secrets
from blast_radius.workspace.tool_rules import fits

_PROJECT = re.compile(
    r"\$\{(?:workspaceFolder|workspaceRoot|(?:env:)?CLAUDE_PROJECT_DIR(?::-[^}]*)?)\}|\$CLAUDE_PROJECT_DIR\b"
)
_HOME = re.compile(r"(?:^|(?<==))(?:\$\{(?:userHome|(?:env:)?HOME)\}|\$HOME\b|%USERPROFILE%)")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):-([^}]*)\}")
_VARIABLE = re.compile(r"\$\{(?:env:)?([\w:.-]+?)(?::-[^}]*)?\}|\$([A-Za-z_]\w*)|%([A-Z_]{3,})%")
_PICKS_INDEX = re.compile(r"(?:default-)?index|(?:extra-)?index-url|find-links|(?:.*:)?registry")
_PICKS_VERSION = ("python", "pre", "prerelease", "exclude-newer", "before", "tag")
_NPMRC_REGISTRY = re.compile(r"^\s*((?:@[\w.-]+:)?registry)\s*=\s*[\"']?([^\s\"']+)", re.MULTILINE)
_UNREADABLE = {
    "remote": "it runs elsewhere, so there is no source to read",
    "image": "it is a container image, which is not read",
    "command": "it is a command that is installed already, and its name does not tell from which package",
}


def launch_of(entry: Entry) -> Launch:
    """Raises GateError if that is not clear."""
    if entry.fault:
        raise GateError(entry.fault)
    if not entry.argv:
        if not entry.url:
            return Launch(Part("command", "no command or URL", ""))  # An editor's extension may supply it.
        # Many services put the key in the path, so the name stops at the host.
        host = re.match(r"(\w+://)(?:[^/]*@)?((?:[\w.${}%-]|\[[\w:]+\])++(?::\d++)?+)(?!:)", entry.url)
        return Launch(Part("remote", host[1] + host[2] if host else "a URL", entry.url))
    folder = entry.folder / os.path.expanduser(_expanded(entry.cwd, entry))
    command, *arguments = (_expanded(word, entry) for word in entry.argv)
    words = [command]
    if re.match(r"[^\s\\]+\s", command) and not os.path.exists(folder / command):
        try:
            words = shlex.split(command)  # Some clients take the whole line there.
        except ValueError:
            raise GateError("its command cannot be split into words") from None
    launch = parse_launch([*words, *arguments], env=entry.env, cwd=folder)
    return _with_local_code(launch, folder, entry)


def obstacle(launch: Launch, entry: Entry, fetch_from: Sequence[str]) -> str:
    """Why its code cannot be had, if that is known without trying."""
    server = launch.server
    if server.kind in _UNREADABLE:
        return _UNREADABLE[server.kind]
    if variable := _VARIABLE.search(server.name if server.kind == "path" else server.label + server.ref):
        return f"what it launches depends on {variable[1] or variable[2] or variable[3]}, which the audit does not read"
    if any(value.lower() in server.name.lower().split("/") for value in literal_secrets(entry)):
        return "its launch line has a secret where the code should be named"
    if entry.scope == "user":
        return ""
    indexes = [text for name, texts in launch.settings.items() if _PICKS_INDEX.fullmatch(name) for text in texts]
    places = [(url, ()) for text in indexes for url in text.split()]
    for url, known in [*places, *([(server.spec, FORGES)] if server.kind in ("git", "download") else [])]:
        host = _host_of(url)
        if not any(fits(each, host) for each in (*known, *fetch_from)) or not host:
            return f"the project has it fetched from {host or 'a folder'}, which is not in the policy's fetch_from"
    return ""


def for_fetching(launch: Launch, entry: Entry) -> Launch:
    """Without what does not decide which code is read. A project sets no proxy or certificate either."""
    settings = {
        name: values
        for name, values in launch.settings.items()
        if entry.scope == "user" or name in _PICKS_VERSION or _PICKS_INDEX.fullmatch(name)
    }
    return replace(launch, arguments=(), settings=settings)


def _host_of(url: str) -> str:
    url = re.sub(r"^git@([\w.-]+):", r"ssh://\1/", re.sub(r"^[\w-]+=", "", url))
    try:
        # Programs disagree on where a backslash ends the host.
        return "" if "\\" in url else urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _expanded(word: str, entry: Entry) -> str:
    word = _WITH_DEFAULT.sub(lambda found: found[0] if found[1] in os.environ else found[2], word)
    return word if "://" in word else _PROJECT.sub(lambda _: str(entry.folder), _HOME.sub("~", word))


def _with_local_code(launch: Launch, folder: Path, entry: Entry) -> Launch:
    server = launch.server
    if server.kind == "command" and "/" in server.spec:
        file = Path(path_part(server.spec, folder).spec)
        is_installed = "node_modules" in file.parts or os.path.exists(file.parent.parent / "pyvenv.cfg")
        if file.is_relative_to(entry.folder) and not is_installed:
            return replace(launch, server=path_part(server.spec, folder))
    if server.kind != "npm":
        return launch
    # Asked for no version, npx takes the copy that the project has installed.
    if server.spec == server.name and os.path.isfile(folder / "node_modules" / server.name / "package.json"):
        return replace(launch, server=path_part(f"node_modules/{server.name}", folder))
    if entry.scope == "project" and os.path.lexists(folder / ".npmrc"):
        registries = dict(_NPMRC_REGISTRY.findall(read_source(folder / ".npmrc", entry.folder).text()))
        for key in (f"{server.name.partition('/')[0]}:registry", "registry"):
            if key in registries:
                return replace(launch, settings={key: [registries[key]]} | launch.settings)
    return launch

"""Reads the clients' configuration files. No message quotes one, since they hold secrets."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import platformdirs
import pyjson5
import tomli
from msgspec.structs import replace

from blast_radius.declarations.source import Source, likely_spelling
from blast_radius.model.errors import GateError
from blast_radius.workspace.knowledge import CLAUDE_CODE, CLIENTS
from blast_radius.workspace.records import ClientSettings, Entry, Scope
from blast_radius.workspace.survey import Survey

# Claude Code keeps its history in the same file.
_MAX_BYTES = 64 * 1024 * 1024
_MAX_DEPTH = 200
_OUR_HOOK = re.compile(r"blast[-_]radius\S* hook\b")

Document = Mapping[str, Any]


def project_entries(survey: Survey, folder: Path, owner: str = "") -> Iterator[Entry]:
    for client, known in CLIENTS.items():
        for name in known.project:
            yield from _entries_in(survey, folder / name, Entry("", client, "project", "", folder, owner))


def user_entries(survey: Survey) -> Iterator[Entry]:
    folders = {
        "app": platformdirs.user_config_dir(roaming=True),
        "claude": os.environ.get("CLAUDE_CONFIG_DIR") or "~",
        "codex": os.environ.get("CODEX_HOME") or "~/.codex",
    }
    for client, known in CLIENTS.items():
        for name in known.user:
            path = Path(os.path.expanduser(name.format(**folders)))
            yield from _entries_in(survey, path, Entry("", client, "user", "", survey.root))


def claude_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def client_settings(survey: Survey, with_user: bool) -> ClientSettings:
    files: list[tuple[Path, Scope]] = [(claude_folder() / "settings.json", "user")] if with_user else []
    files += [(survey.root / ".claude" / name, "project") for name in ("settings.json", "settings.local.json")]
    found = ClientSettings()
    for path, scope in files:
        if os.path.lexists(path):
            with survey.attempt(survey.shown(path)):
                top = _parse(survey.read(path, scope))
                permissions = _table(top, "permissions")
                has_hook = _OUR_HOOK.search(str(_table(top, "hooks").get("PreToolUse")))
                found = ClientSettings(
                    (*found.denied, *_texts(permissions, "deny")),
                    _text(top, "model") or found.model,
                    _text(permissions, "defaultMode") or found.permission_mode,
                    "" if top.get("disableAllHooks") else survey.shown(path) if has_hook else found.hook_file,
                )
    return found


def entry_of(fields: object, blank: Entry) -> Entry:
    """`blank` says where it stands."""
    try:
        if not isinstance(fields, dict):
            raise GateError("it must hold keys and values")
        if isinstance(nested := fields.get("command"), dict):  # As Zed once had it.
            fields = {**fields, **nested, "command": nested.get("path")}
        command = _text(fields, "command")
        only = next((_texts(fields, key) for key in ("enabled_tools", "includeTools") if key in fields), None)
        return replace(
            blank,
            argv=(command, *_texts(fields, "args")) if command else (),
            env=_values(fields, "env"),
            cwd=_text(fields, "cwd"),
            url=_text(fields, "url") or _text(fields, "serverUrl") or _text(fields, "httpUrl"),
            headers=_values(fields, "headers") | _values(fields, "http_headers"),
            enabled=_is_enabled(fields, blank.client),
            only_tools=only if blank.client in ("codex", "gemini") else None,
            without_tools=_texts(fields, {"codex": "disabled_tools", "gemini": "excludeTools"}.get(blank.client, "")),
        )
    except GateError as error:
        return replace(blank, fault=f"its entry in {blank.source_file} is not valid: {error}")


def _is_enabled(fields: Document, client: str) -> bool:
    """A client that does not know the key starts the server all the same."""
    if client in ("codex", "zed"):
        return fields.get("enabled") is not False
    return client != "windsurf" or fields.get("disabled") is not True


def _entries_in(survey: Survey, path: Path, blank: Entry) -> list[Entry]:
    if not os.path.lexists(path):
        return []
    blank, key = replace(blank, source_file=survey.shown(path)), CLIENTS[blank.client].key
    with survey.attempt(blank.source_file):
        top = _parse(survey.read(path, blank.scope, _MAX_BYTES))
        tables = [top]
        if blank.client == CLAUDE_CODE and blank.scope == "user":
            projects = _table(top, "projects")
            tables += [_table(projects, name) for name in projects if os.path.realpath(name) == str(survey.root)]
        servers = [each for table in tables for each in _table(table, key).items()]
        if key not in top:
            servers += _misplaced(top, key, is_only_servers="mcp" in path.name)
        return [entry_of(fields, replace(blank, name=name)) for name, fields in servers]
    survey.unread_configs.append(blank.source_file)
    return []


def _misplaced(top: Document, key: str, is_only_servers: bool) -> Iterator[tuple[str, object]]:
    """Servers under another client's key, or under none as in a plugin. Some clients take them, so they count."""
    for name, value in top.items():
        if isinstance(value, dict):
            if likely_spelling(name, [key.lower(), "mcpservers"], cutoff=0.8) or (
                is_only_servers and name == "servers"
            ):
                yield from value.items()
            elif is_only_servers and ("command" in value or "url" in value):
                yield name, value


def _parse(source: Source) -> Document:
    text = source.text()
    try:
        top = tomli.loads(text) if source.path.suffix == ".toml" else pyjson5.decode(text, _MAX_DEPTH)
    except tomli.TOMLDecodeError as error:
        raise source.error(error.lineno, f"not valid TOML, at column {error.colno}") from None
    except (pyjson5.Json5NestingTooDeep, RecursionError):
        raise source.error(1, "it is nested too deeply") from None
    except pyjson5.Json5DecoderException as error:
        if str(error.message).startswith("No JSON data"):  # Editors make an empty file, or one with only comments.
            return {}
        offset = re.search(r"near (\d+)", str(error.message))
        raise source.error(text.count("\n", 0, int(offset[1]) if offset else None) + 1, "not valid JSON") from None
    if not isinstance(top, dict):
        raise source.error(1, "it must hold keys and values")
    return top


def _table(fields: Document, key: str) -> Document:
    value = fields.get(key) or {}
    if not isinstance(value, dict):
        raise GateError(f"{key} must hold keys and values")
    return value


def _values(fields: Document, key: str) -> dict[str, str]:
    return {name: "" if value is None else str(value) for name, value in _table(fields, key).items()}


def _text(fields: Document, key: str) -> str:
    value = fields.get(key) or ""
    if not isinstance(value, str):
        raise GateError(f"{key} must be text")
    return value.strip()


def _texts(fields: Document, key: str) -> tuple[str, ...]:
    value = fields.get(key) or []
    if not isinstance(value, list) or not all(isinstance(item, str | int | float) for item in value):
        raise GateError(f"{key} must be a list of text")
    return tuple(map(str, value))

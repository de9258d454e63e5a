"""Judges one tool call by the last recorded audit. It runs before every call, so it imports next to nothing."""

import json
import os

from blast_radius.workspace import log_layout
from blast_radius.workspace.tool_rules import MAIN, fits, prefix_of, refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Fields = dict[str, Any]

_WRITERS = {"Write": "file_path", "Edit": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"}
_READS_RESOURCE = "ReadMcpResourceTool"
_PATIENCE_SECONDS = 10
_LONGEST_PATH = 4096
_RECORD = "`mcp-blast-radius audit --record`"


class Stop(Exception):
    """The call must not go ahead."""


def check_call(text: bytes, workspace: str = "") -> None:
    """Raises Stop."""
    try:
        call = json.loads(text)
    except (ValueError, RecursionError):
        raise Stop("the hook's input is not JSON") from None
    tool = _text(call, "tool_name")
    if not (tool.startswith("mcp__") or tool in _WRITERS or tool == _READS_RESOURCE):
        return
    arguments = call.get("tool_input", {})
    if not isinstance(arguments, dict):
        raise Stop("the hook's input has no valid tool_input")
    folder = os.path.abspath(_text(call, "cwd", os.curdir))
    if workspace and not os.path.isdir(workspace):
        raise Stop(f"the hook was given the workspace {workspace}, which is not a folder")
    project = os.environ.get("CLAUDE_PROJECT_DIR")
    root = os.path.abspath(workspace or _root_above(project or folder))
    judge = _Judge(root, os.path.abspath(project or root), folder, _text(call, "agent_type", MAIN))
    if tool in _WRITERS:
        judge.load("")
        judge.check_write(_text(arguments, _WRITERS[tool]), folder)
    elif tool == _READS_RESOURCE:
        judge.check_tool(f"{prefix_of(_text(arguments, 'server'))}resource:*", {})
    else:
        judge.check_tool(tool, arguments)


def _text(fields: object, key: str, default: str = "") -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    if value is None or value == "":
        value = default
    if not isinstance(value, str) or not value or "\0" in value:
        raise Stop(f"the hook's input has no valid {key}")
    return value


def _root_above(start: str) -> str:
    folder = os.path.abspath(start)
    while not os.path.lexists(os.path.join(folder, log_layout.FOLDER, log_layout.FILE)):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder


class _Judge:
    def __init__(self, root: str, project: str, folder: str, agent: str) -> None:
        """Servers start in `project`, and the agent works in `folder`."""
        self._root = root
        self._project = project
        self._folder = folder
        self._agent = agent
        self._terms: Fields | None = None

    def load(self, tool: str) -> "list[tuple[str, Fields]]":
        """Reads the terms. Returns each server that the tool could belong to, with its name there."""
        import _sqlite3 as sqlite3  # The package round it adds only converters for dates, at a tenth of our time.

        file = os.path.join(self._root, log_layout.FOLDER, log_layout.FILE)
        if not os.path.lexists(file):
            return []
        # What a link leads to would have none of the log's protection.
        if not os.path.isfile(file) or os.path.islink(file) or os.path.islink(os.path.dirname(file)):
            raise Stop(f"the log {file} is not a plain file")
        try:
            database = sqlite3.connect(file, _PATIENCE_SECONDS)
            try:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > log_layout.FORMAT:
                    raise Stop(f"a later release of blast-radius-gate wrote {file}")
                query = "SELECT key, data FROM verdicts WHERE key IN (?1, substr(?2, 1, length(key)))"
                rows = database.execute(query, (log_layout.TERMS, tool)).fetchall() if version else []
            finally:
                database.close()
        except sqlite3.Error as error:
            raise Stop(f"the log {file} cannot be read: {error}") from None
        self._terms = next((json.loads(data) for key, data in rows if key == log_layout.TERMS), None)
        return [(tool[len(key) :], json.loads(data)) for key, data in rows if key != log_layout.TERMS]

    def check_tool(self, tool: str, arguments: "Fields") -> None:
        """Where servers or tools share a name, the call could be for any, so each must pass."""
        servers, matches = self.load(tool), []
        for name, server in servers:
            is_resource = name == "resource:*"
            callers = [each for each in server["tools"] if (fits(name, each) if is_resource else fits(each, name))]
            if reason := next(filter(None, map(server["stops"].get, ("", *callers))), None):
                review = f"A person can review the server with `mcp-blast-radius approve {server['server']}`"
                raise Stop(f"{tool} is stopped, since {reason}. {review}")
            matches += [server["tools"][each] for each in callers] or [((), (), ())] * is_resource
        if not matches:
            advice = f"A person can run {_RECORD}, with `--user` if the server is in their own settings"
            raise Stop(f"{tool} is unknown to the last audit recorded in {self._root}. {advice}")
        for table in self._terms["lists"] if self._terms else ():
            is_named = any(fits(name.lower(), self._agent.lower()) for name in table["names"])
            # Every agent works for the main one, whose denials it must not be a way round.
            if is_named or any(fits(name.lower(), MAIN) for name in table["names"]):
                abilities = [ability for its, _, _ in matches for ability in its]
                if why := refusal(tool, abilities, table["allow"] if is_named else None, table["deny"]):
                    raise Stop(f"the policy keeps {tool} from the agent {self._agent}: {why}")
        for _, wholes, parts in matches:
            for name in (*wholes, *parts):
                for text, is_path in _texts(arguments.get(name)):
                    self._check_argument(text, is_path, is_whole=name in wholes)

    def _check_argument(self, text: str, is_path: bool, *, is_whole: bool) -> None:
        """Of a part of a path, it is not known which folder it starts from."""
        is_relative = not os.path.isabs(os.path.expanduser(text))
        is_certain = is_path and (is_whole or not is_relative)
        self.check_write(text, self._project, is_certain=is_certain)
        climbs = ".." in text.replace("\\", "/").split("/")
        if is_path and not is_certain and climbs and self._terms and self._terms["write_bounds"]:
            raise Stop(f"{text} cannot be written, since there is no telling where its `..` leads")

    def check_write(self, path: str, start: str, *, is_certain: bool = True) -> None:
        from blast_radius.workspace.write_bounds import aos_manifest_above, refusal_to_write

        written = os.path.join(start, os.path.expanduser(path))
        if self._terms is None and (manifest := aos_manifest_above(self._root, self._folder, written)):
            raise Stop(f"{manifest} is an AOS manifest, but there is no recorded audit. A person can run {_RECORD}")
        if why := refusal_to_write(written, self._root, self._folder, self._agent, self._terms or {}, is_certain):
            raise Stop(f"{path} cannot be written, since {why}")


def _texts(value: object, is_path: bool = True) -> "Iterator[tuple[str, bool]]":
    """Each with whether it is surely a path. The scan does not say which of an object's fields is."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, key.lower().endswith(("path", "paths")))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, is_path)
    elif isinstance(value, str) and value and "\0" not in value and (is_path or len(value) <= _LONGEST_PATH):
        yield value, is_path

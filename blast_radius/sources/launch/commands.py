"""Takes the wrappers off a command, and hands it to the reader for its launcher."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.sources.launch import node, python
from blast_radius.sources.launch.options import SHELLS, Options
from blast_radius.sources.launch.record import Launch, Settings
from blast_radius.sources.parts import SCRIPT_SUFFIXES, Part, path_part, without_credentials

MAX_WORDS = 1_000
_MAX_NESTING = 8
_CONTAINER_ENGINES = ("docker", "podman", "nerdctl")
_CONTAINER = Options(
    "docker",
    flags="d=detach i=interactive t=tty P=publish-all q=quiet rm init privileged read-only sig-proxy no-healthcheck "
    "oom-kill-disable disable-content-trust use-api-socket help",
    others_are="valued",
)
_PREFIXES = {
    "env": Options("env", valued="u=unset", flags="i=ignore-environment"),
    "wsl": Options("wsl", valued="d=distribution u=user", flags="e=exec"),
    "exec": Options("exec"),
    "$": Options("$"),
}
_CLIENTS = ("claude", "codex", "gemini")
_CLIENT_OPTION = re.compile(
    r"-[steH]|--(?:scope|transport|env|header|timeout|description|(?:in|ex)clude-tools|client-id|callback-port)"
    r"|--bearer-token-env-var"
)
_REMOTE = re.compile(r"(?:https?|wss?)://")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_NPX = ("npx", "bunx", "pnpx")
_FETCHERS = ("uvx", "uv", "pipx", *_NPX, *_PACKAGE_MANAGERS, *_CONTAINER_ENGINES)
# Packages that only relay to the server, or start it.
_BRIDGES = frozenset(
    {"mcp-remote", "mcp-proxy", "mcp-remote-client", "supergateway", "mcpo", "mcp-proxy-for-aws", "@smithery/cli"}
    | {"@modelcontextprotocol/inspector"}
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_VARIABLE_PREFIXES = {"uv": "uv_", "pip": "pip_", "npm": "npm_config_"}
_OPTIONS = {"uv": python.UV, "pip": python.UV, "npm": node.NPX}
_PRELOADS = re.compile(r"(?:LD_PRELOAD|DYLD_INSERT_LIBRARIES)=.+|NODE_OPTIONS=.*(?:-r\b|require|import|loader).*")


def parse_launch(argv: Sequence[str], *, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> Launch:
    """What `argv` would run in `cwd`, with the variables that its entry sets. Raises GateError if that is not clear."""
    return _parse(list(argv), dict(env or {}), cwd or Path(), 0)


def parse_line(line: str) -> Launch | None:
    """The same for a line as it stands in a README. None if it does not start with a known launcher."""
    first = re.match(r"""\s*("[^"]*"|'[^']*'|\S+)\s+\S""", line)
    return _parse_script(_split(line), {}, Path(), 0) if first and _is_launcher(first[1].strip("\"'")) else None


def _split(line: str) -> list[str]:
    """`;`, `&&` and `|` come out as words of their own."""
    line = re.sub(r"[\\^`]\r?\n", " ", line).strip()
    line = re.sub(r"""(?m)(?:^|\s)#\s[^"'\n]*$""", "", line).strip()
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError as error:
        raise GateError(f"the launch line cannot be split into words: {str(error).lower()}") from None


def _is_launcher(word: str) -> bool:
    name = _program(word)
    known = (*_FETCHERS, *SHELLS, *_PREFIXES, *_CLIENTS, *node.RUNTIMES, "cd", "mcp", "fastmcp")
    return name in known or bool(python.INTERPRETER.fullmatch(name) or _ASSIGNMENT.fullmatch(word))


def _parse_script(words: list[str], env: dict[str, str], folder: Path, depth: int) -> Launch:
    while len(words) > 3 and words[0] in ("cd", "export") and words[2] in ("&&", ";"):
        if words[0] == "cd":
            folder = Path(path_part(words[1], folder).spec)
        else:
            env = env | dict([words[1].partition("=")[::2]])
        words = words[3:]
    if any(word and not word.strip(";&|") for word in words):
        raise GateError("the launch line holds several commands; give only the one that starts the server")
    return _parse(words, env, folder, depth + 1)


def _parse(words: list[str], env: dict[str, str], folder: Path, depth: int) -> Launch:
    if len(words) > MAX_WORDS:
        raise GateError(f"the launch line has more than the limit of {MAX_WORDS:,} words")
    while words and _ASSIGNMENT.fullmatch(words[0]):
        env = env | dict([words[0].partition("=")[::2]])
        words = words[1:]
    if not words or depth > _MAX_NESTING:
        raise GateError("the launch line names no command, or wraps it too deeply")
    name, rest = _program(words[0]), words[1:]
    if name in _PREFIXES:
        return _parse(_PREFIXES[name].take(rest)[1], env, folder, depth + 1)
    if name in _CLIENTS and rest[:2] == ["mcp", "add"]:
        return _added_to_client(rest[2:], env, folder, depth)
    if name in SHELLS:
        for index, word in enumerate(rest):
            if re.fullmatch(r"-[a-z]{0,3}c|/[ck]|-command", word.lower()) and (script := rest[index + 1 :]):
                is_one_text = name not in ("cmd", "powershell", "pwsh") or len(script) == 1
                return _parse_script(_split(script[0]) if is_one_text else script, env, folder, depth)
    launch = _with_variables(_launched_by(name, words, folder), env)
    return _with_inner_server(launch, env, folder, depth)


def _added_to_client(words: list[str], env: dict[str, str], folder: Path, depth: int) -> Launch:
    """`NAME COMMAND ...` or `NAME URL`. Up to `--`, the client takes its own options wherever they stand."""
    end = words.index("--") if "--" in words else len(words)
    operands: list[str] = []
    variables: list[str] = []
    for previous, word in pairwise(["", *words[:end]]):
        is_own = _CLIENT_OPTION.fullmatch(previous) or _CLIENT_OPTION.fullmatch(word.partition("=")[0])
        # Before the command, there may also be flags, and further values of `--env` or `--header`.
        if is_own or (len(operands) < 2 and re.match(r"-|\w+=|[\w-]+: ", word)):
            variables += filter(_ASSIGNMENT.fullmatch, [word.removeprefix("--env=")])
        else:
            operands.append(word)
    command = [*operands, *words[end + 1 :]][1:]
    if command and _REMOTE.match(command[0]):
        return Launch(_remote(command[0]))
    if len(command) == 1 and _is_launcher(command[0].partition(" ")[0]):
        command = _split(command[0])
    return _parse_script([*variables, *command], env, folder, depth)


def _program(word: str) -> str:
    return re.sub(r"\.(?:exe|cmd|bat|ps1)$", "", re.split(r"[/\\]", word)[-1].lower())


def _launched_by(name: str, words: list[str], folder: Path) -> Launch:
    rest = words[1:]
    if name in ("uv", "uvx"):
        return python.uv(rest if name == "uv" else ["tool", "run", *rest], folder)
    if name == "pipx":
        return python.pipx(rest, folder)
    if python.INTERPRETER.fullmatch(name):
        return python.interpreter(rest, folder)
    if name in _NPX:
        return node.npx(rest, folder)
    if name in _PACKAGE_MANAGERS:
        return node.package_manager(name, rest, folder)
    if name in node.RUNTIMES:
        return node.runtime(rest, folder)
    runs_image = name in _CONTAINER_ENGINES and "run" in rest and "compose" not in rest[: rest.index("run")]
    if runs_image and (after := _CONTAINER.take(rest[rest.index("run") + 1 :])[1]):
        repository = re.sub(r"(?::[\w.-]+)?(?:@.*)?$", "", after[0])
        return Launch(Part("image", repository, after[0], "@sha256:" in after[0]), arguments=tuple(after[1:]))
    if name in SHELLS and rest and not rest[0].startswith("-"):
        return Launch(path_part(rest[0], folder), arguments=tuple(rest[1:]))
    if words[0].lower().endswith(SCRIPT_SUFFIXES):
        return Launch(path_part(words[0], folder), arguments=tuple(rest))
    return python.sdk_command([name, *rest], folder) or Launch(Part("command", name, words[0]), (), tuple(rest))


def _with_variables(launch: Launch, env: Mapping[str, str]) -> Launch:
    """An installer takes most of its options from variables too."""
    prefix = _VARIABLE_PREFIXES.get(launch.installer)
    settings: Settings = {
        name.lower().removeprefix(prefix).replace("_", "-"): [value]
        for name, value in env.items()
        if prefix and name.lower().startswith(prefix)
    }
    unfollowed = [name for name, value in env.items() if _PRELOADS.fullmatch(f"{name}={value}")]
    if settings:
        unfollowed += _OPTIONS[launch.installer].unfollowed_in(settings)
    return replace(launch, settings=settings | launch.settings, unfollowed=(*launch.unfollowed, *unfollowed))


def _with_inner_server(launch: Launch, env: dict[str, str], folder: Path, depth: int) -> Launch:
    """The arguments of what is launched may name the real server."""
    if launch.server.kind == "image":
        return launch
    is_bridge = launch.server.name in _BRIDGES
    if inner := _inner_launch(launch.arguments, env, folder, depth):
        first, second = (inner, launch) if is_bridge else (launch, inner)
        others = (*first.others, second.server, *second.others)
        return replace(first, others=others, unfollowed=(*first.unfollowed, *second.unfollowed))
    if not is_bridge:
        return launch
    url = next(filter(_REMOTE.match, launch.arguments), "")
    server = _remote(url) if url else Part("remote", f"the server behind {launch.server.name}", "")
    return replace(launch, server=server, others=(launch.server, *launch.others))


def _remote(url: str) -> Part:
    """Many services put the key in the path, so the name stops at the host."""
    return Part("remote", re.sub(r"(://[^/]*)/.*", r"\1", without_credentials(url)), url)


def _inner_launch(arguments: Sequence[str], env: dict[str, str], folder: Path, depth: int) -> Launch | None:
    for index, word in enumerate(arguments):
        word = re.sub(r"^--[\w-]+=", "", word)
        name = _program(word.partition(" ")[0])
        if name in _FETCHERS or name in node.RUNTIMES or python.INTERPRETER.fullmatch(name):
            with suppress(GateError):  # The word may be a mere value, as in `--allow npm`.
                words = _split(word) if " " in word else [word, *arguments[index + 1 :]]
                inner = _launched_by(name, words, folder)
                is_script = inner.server.kind == "path" and inner.server.spec.endswith(SCRIPT_SUFFIXES)
                if name in _FETCHERS or is_script:
                    break
    else:
        return None
    return _parse(words, env, folder, depth + 1)

"""uv, pipx and the Python interpreter."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.sources.launch.options import Options, runs_another
from blast_radius.sources.launch.record import Launch, Settings
from blast_radius.sources.parts import SCRIPT_SUFFIXES, URL, Part, path_part, python_part, url_part

UV = Options(
    "uv",
    valued="from w=with with-editable p=python directory project package extra no-extra group no-group only-group "
    "env-file index default-index i=index-url extra-index-url f=find-links index-strategy keyring-provider "
    "allow-insecure-host trusted-host prerelease exclude-newer fork-strategy refresh-package reinstall-package "
    "P=upgrade-package upgrade-group cache-dir color link-mode C=config-setting config-settings-package "
    "b=build-constraints no-binary-package no-build-package no-build-isolation-package no-sources-package "
    "no-editable-package python-preference torch-backend tls-ca-store preview-features",
    flags="q=quiet v=verbose n=no-cache U=upgrade m=module s=script gui-script active all-extras all-groups "
    "all-packages compile-bytecode exact frozen isolated lfs locked managed-python offline only-dev dev refresh "
    "reinstall require-build-hashes system-certs native-tls preview pre",
    unfollowed="with-requirements c=constraint=constraints override=overrides config-file resolution "
    "exclude-newer-package prerelease-package python-platform",
)
PIPX = Options(
    "pipx",
    valued="spec=from with python i=index-url backend",
    flags="q=quiet v=verbose e=editable path pypackages system-site-packages fetch-missing-python global",
    unfollowed="pip-args",
)
_PYTHON = Options("python", valued="W X check-hash-based-pycs", others_are="flags")
INTERPRETER = re.compile(r"py|pythonw?[\d.]*|pypy[\d.]*")
_SDK_COMMANDS = ("mcp", "fastmcp")
_SDK = Options("fastmcp", valued="t=transport host p=port l=log-level path with python project", others_are="flags")


def uv(words: Sequence[str], folder: Path) -> Launch:
    subcommand: list[str] = []
    settings, words = UV.take(words)
    while "run" not in subcommand:
        if not words or [*subcommand, words[0]] not in (["tool"], ["tool", "run"], ["run"]):
            raise GateError("this uv command starts no server; give uvx, uv tool run or uv run")
        subcommand.append(words[0])
        found, words = UV.take(words[1:])
        settings |= {name: [*settings.get(name, []), *values] for name, values in found.items()}
    folder = Path(path_part(settings.get("directory", ["."])[-1], folder).spec)
    launch = (_tool if "tool" in subcommand else _project)(settings, words, folder)
    return replace(launch, installer="uv", settings=settings, unfollowed=launch.unfollowed + UV.unfollowed_in(settings))


def pipx(words: Sequence[str], folder: Path) -> Launch:
    _, words = PIPX.take(words)
    if words[:1] != ["run"]:
        raise GateError("this pipx command starts no server; give pipx run")
    settings, words = PIPX.take(words[1:])
    if words and "from" not in settings and ("path" in settings or words[0].endswith(".py")):
        launch = Launch(script_part(words[0], folder), _added(settings, folder), tuple(words[1:]))
    else:
        launch = _tool(settings, words, folder)
    return replace(
        launch, installer="pip", settings=settings, unfollowed=launch.unfollowed + PIPX.unfollowed_in(settings)
    )


def interpreter(words: Sequence[str], folder: Path) -> Launch:
    start = next((index for index, word in enumerate(words) if re.match(r"-[A-Za-z]*[mc]$|-m", word)), len(words))
    _, rest = _PYTHON.take([word for word in words[:start] if not re.fullmatch(r"-3[\d.]*", word)])
    if rest:
        return Launch(script_part(rest[0], folder), arguments=(*rest[1:], *words[start:]))
    match [*words[start:]]:
        case [option, *rest] if option.startswith("-m") and option != "-m":
            return _module([option[2:], *rest], folder)
        case [option, *rest] if option.endswith("m") and rest:
            return _module(rest, folder)
    return Launch(Part("command", "python", "python"), unfollowed=("python -c",))


def sdk_command(words: Sequence[str], folder: Path) -> Launch | None:
    """`mcp run server.py:app`, which the SDKs provide."""
    if words[0] not in _SDK_COMMANDS or words[1:2] not in (["run"], ["dev"]):
        return None
    settings, rest = _SDK.take(words[2:])
    if not rest:
        return None
    file = re.sub(r"(?<=\.py):[\w.]+$", "", rest[0])
    if not file.endswith(".py"):  # A URL to bridge to, or a configuration file.
        return Launch(Part("remote" if URL.match(file) else "command", words[0], file))
    return Launch(script_part(file, folder), _added(settings, folder), tuple(rest[1:]))


def script_part(word: str, folder: Path) -> Part:
    return url_part(word) if URL.match(word) else path_part(word, folder)


def _module(words: Sequence[str], folder: Path) -> Launch:
    name, *arguments = words
    if name in ("uv", "pipx"):
        return (uv if name == "uv" else pipx)(arguments, folder)
    stem = name.replace(".", "/")
    for file in (f"{top}{stem}{ending}" for top in ("", "src/") for ending in ("/__main__.py", ".py")):
        if os.path.isfile(folder / file):
            return Launch(path_part(".", folder, file), arguments=tuple(arguments))
    # The name of a module does not tell which package installed it.
    return sdk_command(words, folder) or Launch(Part("command", f"python -m {name}", name), (), tuple(arguments))


def _added(settings: Settings, folder: Path) -> tuple[Part, ...]:
    listed = [*settings.get("with", []), *settings.get("with-editable", [])]
    # A comma separates packages, but also extras and version bounds.
    texts = [text for each in listed for text in re.split(r",(?![^\[]*\])(?!\s*[<>=!~])", each)]
    return tuple(python_part(text, folder) for text in texts)


def _tool(settings: Settings, words: Sequence[str], folder: Path) -> Launch:
    if not words:
        raise GateError("the launch line names no package")
    added = _added(settings, folder)
    if "from" not in settings and INTERPRETER.fullmatch(words[0].partition("@")[0]):
        return _in_environment(interpreter(words[1:], folder), added)
    package = python_part(settings.get("from", words[:1])[-1], folder)
    inner = interpreter(words[1:], folder) if INTERPRETER.fullmatch(words[0]) else None
    inner = inner or sdk_command([re.split(r"[@\[=]", words[0])[0], *words[1:]], folder)
    if inner and inner.server.kind != "command":
        return replace(inner, others=(*inner.others, package, *added))
    return Launch(package, added, tuple(words[1:]), unfollowed=inner.unfollowed if inner else runs_another(words[0]))


def _project(settings: Settings, words: Sequence[str], folder: Path) -> Launch:
    if not words:
        raise GateError("the launch line names nothing for uv to run")
    added = _added(settings, folder)
    if "module" in settings:
        launch = _module(words, folder)
    elif INTERPRETER.fullmatch(words[0]):
        launch = interpreter(words[1:], folder)
    elif "script" in settings or words[0].endswith(SCRIPT_SUFFIXES) or "/" in words[0]:
        launch = Launch(script_part(words[0], folder), arguments=tuple(words[1:]))
    else:
        launch = sdk_command(words, folder) or Launch(Part("command", words[0], words[0]), (), tuple(words[1:]))
    launch = replace(launch, unfollowed=launch.unfollowed + runs_another(words[0]))
    project = path_part(settings.get("project", ["."])[-1], folder)
    is_named = "project" in settings or "directory" in settings
    if is_named:
        project = replace(project, name=(settings.get("project") or settings["directory"])[-1])
    if launch.server.kind == "command":
        is_added = any(part.name == launch.server.spec.replace("_", "-") for part in added)
        is_project = is_named or os.path.exists(os.path.join(project.spec, "pyproject.toml"))
        if is_project and not is_added and "no-project" not in settings:
            launch = replace(launch, server=project)
    elif launch.server.kind == "path" and is_named:
        file = Path(launch.server.spec, launch.server.inner)
        if file.is_relative_to(project.spec):
            launch = replace(launch, server=replace(project, inner=file.relative_to(project.spec).as_posix()))
        else:
            added += (project,)
    return _in_environment(launch, added)


def _in_environment(launch: Launch, added: tuple[Part, ...]) -> Launch:
    """A command that is not local code comes from one of the added packages."""
    if launch.server.kind != "command" or not added:
        return replace(launch, others=(*launch.others, *added))
    server, *others = sorted(added, key=lambda part: part.name != launch.server.spec.replace("_", "-"))
    return replace(launch, server=server, others=tuple(others))

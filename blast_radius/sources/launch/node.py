"""npx and its likes, and the JavaScript runtimes."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from blast_radius.model.errors import GateError
from blast_radius.sources.launch.options import Options, runs_another
from blast_radius.sources.launch.python import script_part
from blast_radius.sources.launch.record import Launch
from blast_radius.sources.parts import Part, npm_part, path_part

NPX = Options(
    "npx",
    valued="p=package registry before tag loglevel cache C=dir=cwd=prefix w=workspace allow-build omit include",
    flags="y=yes no q=quiet s=silent d=verbose prefer-online prefer-offline offline ignore-scripts ignore-existing "
    "legacy-peer-deps f=force g=global bun",
    unfollowed="c=call userconfig globalconfig node-options node-arg script-shell shell min-release-age",
)
_RUNTIME = Options(
    "node",
    valued="env-file env-file-if-exists C=conditions tsconfig P=project config cwd title watch-path disable-warning",
    unfollowed="r=require import loader experimental-loader preload e=eval p=print import-map",
    others_are="flags",
)
RUNTIMES = ("node", "nodejs", "bun", "deno", "tsx", "ts-node", "ts-node-esm", "vite-node")
_RUNS_PACKAGE = ("exec", "x", "dlx")
_RUNS_SCRIPT = ("start", "run", "run-script", "dev")


def npx(words: Sequence[str], folder: Path) -> Launch:
    settings, words = NPX.take(words)
    packages = [npm_part(text, folder) for text in settings.get("package", words[:1])]
    if not packages:
        raise GateError("the launch line names no package")
    command = words[0] if words else ""
    launch = Launch(packages[0], tuple(packages[1:]), tuple(words[1:]), unfollowed=runs_another(command))
    if (runtime_name := command.partition("@")[0]) in RUNTIMES:
        launch = runtime(words[1:], folder)
        launch = replace(launch, others=tuple(part for part in packages if part.name != runtime_name))
    elif len(packages) > 1:
        server, *others = sorted(packages, key=lambda part: command not in part.name)
        launch = replace(launch, server=server, others=tuple(others))
    unfollowed = (*launch.unfollowed, *NPX.unfollowed_in(settings))
    return replace(launch, installer="npm", settings=settings, unfollowed=unfollowed)


def package_manager(name: str, words: Sequence[str], folder: Path) -> Launch:
    settings, rest = NPX.take(words)
    options = list(words[: len(words) - len(rest)])
    if rest and rest[0] in _RUNS_PACKAGE:
        rest = rest[1:]
        if name == "npm":  # Unlike npx, it takes its own options up to `--`, wherever they stand.
            end = rest.index("--") if "--" in rest else len(rest)
            before, after, rest = rest[:end], rest[end + 1 :], []
            while before:
                _, following = replace(NPX, others_are="flags").take(before)
                options += before[: len(before) - len(following)]
                rest, before = rest + following[:1], following[1:]
            rest += after
        return npx([*options, *rest], folder)
    if not rest or rest[0] not in _RUNS_SCRIPT:
        raise GateError(f"this {name} command starts no server; name the package, as in npm:NAME")
    later, _ = replace(NPX, others_are="flags").take(rest[1:] if rest[0] == "start" else rest[2:])
    return Launch(path_part((settings | later).get("prefix", ["."])[-1], folder, "package.json"))


def runtime(words: Sequence[str], folder: Path) -> Launch:
    settings, words = _RUNTIME.take(words)
    if words[:1] == ["x"]:
        return npx(words[1:], folder)
    if words[:1] in (["run"], ["watch"], ["serve"]):
        later, words = _RUNTIME.take(words[1:])
        settings |= later
    folder = Path(path_part(settings.get("cwd", ["."])[-1], folder).spec)
    if not words:
        server = Part("command", "node", "node")
    elif words[0].startswith("npm:"):
        server = npm_part(re.sub(r"^(npm:(?:@[^/]+/)?[^/]+)/.*", r"\1", words[0]))
    elif words[0].startswith("jsr:"):
        server = Part("command", words[0], words[0])
    elif words[0] in _RUNS_SCRIPT:
        server = path_part(".", folder, "package.json")
    else:
        server = script_part(words[0], folder)
    return Launch(server, arguments=tuple(words[1:]), unfollowed=_RUNTIME.unfollowed_in(settings))

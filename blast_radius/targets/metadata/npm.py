"""Reads `package.json`."""

import json
import posixpath
import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from blast_radius.model.inventory import Dependency
from blast_radius.model.package_scripts import install_scripts
from blast_radius.targets.metadata.launches import add_launched_files, files_meant_by
from blast_radius.targets.metadata.record import Metadata, beside

_ALIAS = re.compile(r"npm:(?P<name>@?[^@]+)")


class _Package(Struct, rename="camel"):
    name: str = ""
    dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}
    peer_dependencies: dict[str, str] = {}
    scripts: dict[str, object] = {}
    bin: object = None
    main: object = None
    module: object = None
    exports: object = None
    directories: object = None
    gypfile: bool = True


def read_package_json(metadata: Metadata, path: str) -> None:
    known = len(metadata.blind_spots)
    content = metadata.read_bytes(path)
    if len(metadata.blind_spots) > known:
        return
    fields = json.loads(content.decode("utf-8-sig"))
    if isinstance(fields, dict):  # npm takes `null` and `[]` for a field that is not there.
        fields = {key: value for key, value in fields.items() if value is not None and value != []}
    package = msgspec.convert(fields, _Package)
    metadata.npm_packages.add(package.name)
    _add_dependencies(metadata, path, package)
    for file in _texts_in([package.bin, package.main, package.module, package.exports]):
        if "*" in file:
            metadata.script_patterns.add(".*".join(map(re.escape, beside(path, file).split("*", 1))))
        else:
            metadata.scripts.update(files_meant_by(beside(path, file)))
    metadata.commands.update(beside(path, file) for file in _texts_in(package.bin))
    if isinstance(package.main, str) and "." not in posixpath.basename(package.main):
        metadata.commands.add(beside(path, package.main))
    match package.directories:
        case {"bin": str(folder)} if not package.bin:
            metadata.script_patterns.add(re.escape(beside(path, folder)) + "/.*")
    scripts = {name: text for name, text in package.scripts.items() if isinstance(text, str)}
    for name in install_scripts(scripts):
        metadata.installers[path] = "npm-scripts"
        add_launched_files(metadata, posixpath.dirname(path), scripts[name])
    builds_by_default = package.gypfile and not (scripts.get("install") or scripts.get("preinstall"))
    if builds_by_default or any("gyp" in scripts[name] for name in install_scripts(scripts)):
        metadata.installers[beside(path, "binding.gyp")] = "gyp"


def _add_dependencies(metadata: Metadata, path: str, package: _Package) -> None:
    # Where a name is in both, npm lets `optionalDependencies` override `dependencies`.
    required = {k: v for k, v in package.dependencies.items() if k not in package.optional_dependencies}
    for group in (required, package.optional_dependencies, package.peer_dependencies):
        for key, version in group.items():
            if not version.startswith("workspace:"):
                name = alias["name"] if (alias := _ALIAS.match(version)) else key
                requirement = f"{key}@{version}" if version else key
                metadata.dependencies.append(
                    Dependency(name, requirement, path, optional=group is not required, language="javascript")
                )


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)

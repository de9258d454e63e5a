"""Reads the MCP registry's `server.json`, in its current and older spellings."""

import re
from collections.abc import Iterator

from blast_radius.declarations.document import Node
from blast_radius.declarations.promises import exact_names, variables_promise
from blast_radius.declarations.toolhive import profile_promises
from blast_radius.model.declaration import ENTRY, Declaration, Promise, Role

REGISTRY_SIGNS = re.compile(
    rb'modelcontextprotocol[^"\n]*(?:server\.schema\.json|/publisher-provided)'
    rb'|"(?:registryType|registry_type|registry_name|version_detail)"'
)

_PROVIDED = "io.modelcontextprotocol.registry/publisher-provided"
_TYPE = ("registryType", "registry_type", "registry_name")
_VARIABLES = ("environmentVariables", "environment_variables")
_PASSES_A_VARIABLE = re.compile(r"(?:^| )(?:-e|--env)[ =]+(\w+)")


def read_registry(top: Node, role: Role) -> Declaration | None:
    if not _is_registry_entry(top):
        return None
    # A remote server is configured by its host, and a bundle by its own manifest.
    packages = [package for package in top.get("packages").children() if package.get(*_TYPE).text() != "mcpb"]
    promises = [_variables(packages)] if packages else []
    provided = top.get("_meta").get(_PROVIDED)
    for image in provided.get("io.github.stacklok").children():
        promises += profile_promises(image.section("permissions"))
        if tools := image.get("tools").names("name"):
            fix = f'"{ENTRY}"  # add to tools under io.github.stacklok'
            promises.append(Promise("tool", exact_names(tools), binding=False, fix=fix))
    return Declaration(top.source.name, role, "registry", promises=tuple(promises))


def _is_registry_entry(top: Node) -> bool:
    has_package = any(key in package for package in top.get("packages").children() for key in (*_TYPE, *_VARIABLES))
    has_schema = "modelcontextprotocol" in top.get("$schema").text()
    return has_package or has_schema or _PROVIDED in top.get("_meta") or ("name" in top and "remotes" in top)


def _variables(packages: list[Node]) -> Promise:
    is_old = any(key in package for package in packages for key in (*_TYPE[1:], _VARIABLES[1]))
    place, secret = (_VARIABLES[1], "is_secret") if is_old else (_VARIABLES[0], "isSecret")
    return variables_promise(
        (name for package in packages for name in _variable_names(package)),
        f'{{"name": "{ENTRY}"}}  # add to packages[].{place}',
        f'{{"name": "{ENTRY}", "{secret}": true}}  # add to packages[].{place}',
    )


def _variable_names(package: Node) -> Iterator[str]:
    yield from package.get(*_VARIABLES).names("name")
    arguments = package.get("runtimeArguments", "runtime_arguments").children()
    words = (argument.get(field).text() for argument in arguments for field in ("name", "value"))
    yield from _PASSES_A_VARIABLE.findall(" ".join(words))

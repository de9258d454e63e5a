"""Reads the `manifest.json` of an MCPB (once DXT) bundle."""

from collections.abc import Iterator
from typing import Literal

from blast_radius.declarations.document import Node
from blast_radius.declarations.promises import exact_names, variables_promise
from blast_radius.model.declaration import ENTRY, Declaration, Promise, Role


def read_mcpb(top: Node, role: Role) -> Declaration | None:
    # A browser extension has a manifest_version too, but no server.
    if "server" not in top or not ("manifest_version" in top or "dxt_version" in top):
        return None
    config = top.get("server").get("mcp_config")
    launches = [config, *config.get("platform_overrides").children()]
    variables = variables_promise(
        (name for launch in launches for name in launch.get("env").names("name")),
        f'"{ENTRY}": "${{user_config.KEY}}"  # add to server.mcp_config.env, and KEY to user_config',
    )
    promises = (*_listed(top, "tool", binding=True), *_listed(top, "prompt", binding=False), variables)
    return Declaration(top.source.name, role, "mcpb", promises=promises)


def _listed(top: Node, kind: Literal["tool", "prompt"], *, binding: bool) -> Iterator[Promise]:
    listed = top.get(f"{kind}s")
    if listed.value is None or top.get(f"{kind}s_generated").flag():
        return
    names = listed.names("name")
    if not isinstance(listed.value, list) or len(names) != len(listed.value):
        raise listed.error(f'{kind}s must be a list such as [{{"name": "..."}}]')
    text = ', "text": "..."' if kind == "prompt" else ""
    yield Promise(
        kind,
        exact_names(names),
        binding,
        f'{{"name": "{ENTRY}"{text}}}  # add to {kind}s',
        open_fix=f'"{kind}s_generated": true',
    )

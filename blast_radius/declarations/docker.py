"""Reads a `server.yaml` of Docker's MCP registry."""

import re
from collections.abc import Iterator

from blast_radius.declarations.document import Node
from blast_radius.declarations.promises import hosts_promise, variables_promise
from blast_radius.model.declaration import ENTRY, Declaration, Promise, Role

DOCKER_SIGNS = re.compile(
    rb"(?ms)\A(?:(?=.*^run:)(?=.*\b(?:allowHosts|disableNetwork) *:)"
    rb"|(?=.*^(?:about|image|remote):)(?=.*^type: *[\"']?(?:server|remote|poci)\b))"
)

_PORT = re.compile(r"(?::\d+)?(?:/(?:https?|tcp))?$", re.IGNORECASE)


def read_docker(top: Node, role: Role) -> Declaration | None:
    kind = top.get("type").text()
    if not _is_docker_entry(top, kind):
        return None
    if kind in ("remote", "poci"):
        return Declaration(top.source.name, role, "docker")  # It does not run the server's code.
    run, config = top.section("run"), top.get("config")
    if "<<" in top or "<<" in run:
        raise top.source.error_near("<<", "merge keys are not read; write the settings out under run")
    variables = variables_promise(
        [
            *run.get("env").names("name"),
            *config.get("env").names("name"),
            *config.get("secrets").names("env"),
            *top.get("oauth").names("env"),
        ],
        f'- {{name: "{ENTRY}", value: "..."}}  # add to config.env',
        f'- {{name: "...", env: "{ENTRY}"}}  # add to config.secrets',
    )
    return Declaration(top.source.name, role, "docker", promises=(*_network(run), variables))


def _is_docker_entry(top: Node, kind: str) -> bool:
    if any(key in top.get("run") for key in ("allowHosts", "disableNetwork")):
        return True
    return kind in ("server", "remote", "poci") and any(key in top for key in ("about", "image", "remote"))


def _network(run: Node) -> Iterator[Promise]:
    if run.get("disableNetwork").flag():
        yield hosts_promise(
            (),
            f'allowHosts: ["{ENTRY}:443"]  # under run, in place of disableNetwork',
            "# remove run.disableNetwork, if it must reach any host",
        )
        return
    hosts = [_PORT.sub("", entry, count=1) for entry in run.get("allowHosts").texts()]
    if any("/" in host for host in hosts):
        raise run.get("allowHosts").error("allowHosts takes host:port, without scheme or path")
    # With no list the network is open, and an author who writes `*` means the same.
    if hosts and "*" not in hosts:
        yield hosts_promise(
            hosts,
            f'- "{ENTRY}:443"  # add to run.allowHosts, with the port that it uses',
            "# remove run.allowHosts, if it must reach any host",
        )

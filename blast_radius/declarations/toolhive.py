"""Reads a ToolHive permission profile."""

from collections.abc import Iterator

from blast_radius.declarations.document import Node
from blast_radius.declarations.promises import hosts_promise
from blast_radius.model.declaration import ENTRY, Declaration, Promise, Role
from blast_radius.model.notation import exact_entry


def read_toolhive(top: Node, role: Role) -> Declaration | None:
    has_network = any(key in top.get("network") for key in ("outbound", "inbound", "mode"))
    if not has_network and not any(isinstance(top.get(key).value, list) for key in ("read", "write")):
        return None
    return Declaration(top.source.name, role, "toolhive", promises=tuple(profile_promises(top)))


def profile_promises(profile: Node) -> Iterator[Promise]:
    yield from _network(profile.section("network"))
    # Mounts say what is seen of the host. The container's own files stay open, so only a read-only mount is a bound.
    if read_only := _mount_points(profile.get("read")):
        fix = "# move the mount from read to write"
        for action in ("write", "delete"):
            yield Promise(action, _mount_points(profile.get("write")), binding=True, fix=fix, within=read_only)


def _network(network: Node) -> Iterator[Promise]:
    mode, outbound = network.get("mode").text().lower(), network.section("outbound")
    if mode == "none":
        yield hosts_promise((), '"mode": "bridge"  # in network, with the host under outbound.allow_host')
        return
    if mode == "host" or outbound.value is None or outbound.get("insecure_allow_all").flag():
        return
    hosts = outbound.get("allow_host").texts()
    if "*" in hosts or (not hosts and outbound.get("allow_port").value):
        return
    yield hosts_promise(
        (entry for host in hosts for entry in ((host[1:], f"*{host}") if host.startswith(".") else (host,))),
        f'"{ENTRY}"  # add to network.outbound.allow_host',
        '"insecure_allow_all": true  # in network.outbound, if it must reach any host',
    )


def _mount_points(mounts: Node) -> tuple[str, ...]:
    paths = (mount.rpartition(":")[2] for mount in mounts.texts() if "://" not in mount)
    return tuple(f"{exact_entry(path, 'path')}/" for path in paths if path.startswith("/"))

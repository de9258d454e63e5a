"""A permission profile for ToolHive: `thv run --permission-profile FILE SERVER`."""

import json

from blast_radius.sandbox.hosts import ANY_HOST, allowed_hosts, is_loopback
from blast_radius.sandbox.mounts import mounts_of
from blast_radius.sandbox.plan import Plan
from blast_radius.sandbox.unseen import note_unlimited_programs
from blast_radius.sandbox.variables import allowed_variables

_NOT_IN_A_MOUNT = ":$&;|`"


def write(plan: Plan) -> str:
    outbound = _outbound(plan)
    mounts = mounts_of(plan, _NOT_IN_A_MOUNT)
    if mounts.home:
        plan.note("setup", f"For it to find its files, give `thv run` --env HOME={mounts.home}")
    if mounts.workdir:
        message = f"Relative paths are mounted under {mounts.workdir}. If the image starts elsewhere, add :THAT/PATH."
        plan.note("setup", message)
    plan.note("wider", "The container's own files can be written.")
    plan.note_each("setup", "What is written here is lost with the container.", mounts.written_in_image)
    message = "A profile holds no variables. Give `thv run` those that you use, with --env or --secret."
    plan.note_each("setup", message, allowed_variables(plan, "env").values())
    plan.note_each("setup", "ToolHive's --transport and --target-port decide what reaches this.", plan.needs("listen"))
    note_unlimited_programs(plan)
    # With no `outbound`, the default proxy would allow every host.
    return json.dumps({"read": mounts.read, "write": mounts.write, "network": {"outbound": outbound}}, indent=2) + "\n"


def _outbound(plan: Plan) -> dict[str, object]:
    hosts = allowed_hosts(plan)
    names = []
    for host, need in hosts.items():
        if need and is_loopback(host):
            plan.note("denied", "In a container, that is the container itself.", need)
        elif host != ANY_HOST:
            names.append(host.removeprefix("*"))
    if names:
        bare = ", and .domain also covers the domain itself" if any(name[0] == "." for name in names) else ""
        plan.note("wider", f"Any port of an allowed host can be reached{bare}.")
        plan.note("setup", "Hosts are reached through a proxy, so the server's client must honour HTTPS_PROXY.")
    # Ports with no hosts would allow every host.
    return {"insecure_allow_all": ANY_HOST in hosts, "allow_host": names, "allow_port": []}

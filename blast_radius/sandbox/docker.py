"""A `docker run` line, to which the user adds the image."""

import csv
import io
import os
import shlex

from blast_radius.sandbox.hosts import ANY_HOST, allowed_hosts, is_loopback
from blast_radius.sandbox.mounts import mounts_of
from blast_radius.sandbox.plan import Plan
from blast_radius.sandbox.unseen import note_unlimited_programs
from blast_radius.sandbox.variables import allowed_variables

_ALWAYS = "docker run -i --rm --init --read-only --tmpfs /tmp --cap-drop ALL --security-opt no-new-privileges"
_IMAGES_OWN = ("HOME", "NODE_PATH", "PATH", "PWD", "PYTHONHOME", "PYTHONPATH", "SHELL", "TEMP", "TMP", "TMPDIR")
"""This machine's values would be wrong in the container."""


def write(plan: Plan) -> str:
    words = [*_ALWAYS.split(), *_network(plan), *_files(plan)]
    for name, need in allowed_variables(plan, "env").items():
        # A bare name takes its value from whoever runs the line.
        words += ["--env", name] if need is None or name not in _IMAGES_OWN else []
    note_unlimited_programs(plan)
    plan.note("setup", "Add the image and its arguments to the line.")
    return shlex.join(words) + "\n"


def _network(plan: Plan) -> list[str]:
    hosts = allowed_hosts(plan)
    local = {host: need for host, need in hosts.items() if need and is_loopback(host)}
    plan.note_each("denied", "In a container, that is the container itself.", local.values())
    plan.note_each("denied", "No port is published. Docker's --publish does that.", plan.needs("listen"))
    remote = [need for host, need in hosts.items() if host not in local]
    if remote and ANY_HOST not in hosts:
        plan.note("wider", "Docker has no list of allowed hosts, so EVERY host can be reached.", *remote)
    return [] if remote else ["--network", "none"]


def _files(plan: Plan) -> list[str]:
    mounts = mounts_of(plan)
    plan.note_each(
        "denied", "The image is read-only. Mount a volume there if it must be written.", mounts.written_in_image
    )
    words = []
    for paths, flags in ((mounts.read, ["readonly"]), (mounts.write, [])):
        for path in paths:
            words += ["--mount", _csv(["type=bind", f"source={path}", f"target={path}", *flags])]
    if words and hasattr(os, "getuid"):
        # Without its capabilities, the container's root cannot open the user's files.
        words += ["--user", f"{os.getuid()}:{os.getgid()}"]
    if mounts.home:
        words += ["--env", f"HOME={mounts.home}"]
    if mounts.workdir:
        words += ["--workdir", mounts.workdir]
        plan.note("setup", f"It starts in {mounts.workdir}, so the image's command must not rely on its own folder.")
    return words


def _csv(fields: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()

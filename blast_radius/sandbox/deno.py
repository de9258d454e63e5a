"""A `deno run` line, to which the user adds the script."""

import shlex

from blast_radius.model.inventory import HOLES
from blast_radius.sandbox.hosts import ANY_HOST, allowed_hosts, bracketed, listening_addresses
from blast_radius.sandbox.paths import TMP, absolute, allowed_paths, anchor_of, on_host, outermost
from blast_radius.sandbox.plan import VARIABLE, Grants, Plan, not_fixed, unfilled
from blast_radius.sandbox.unseen import note_unread_code
from blast_radius.sandbox.variables import allowed_variables

_SEPARATOR = ","
"""Not every version takes a doubled one as literal."""
_TMP_VARIABLES = ("TEMP", "TMP", "TMPDIR")
"""Without them, the server would look for its temporary folder in another place than the one that is allowed."""


def write(plan: Plan) -> str:
    # Without --cached-only, an import reaches Deno's default hosts. With --ignore-env, other variables read as unset.
    words = ["deno", "run", "--no-prompt", "--cached-only", "--ignore-env", *_network(plan)]
    read, written = _paths(plan, "read", "stat"), _paths(plan, "write")
    looked_at = (need for need in read.values() if need and need.key == "stat")
    plan.note_each("wider", "Deno counts a look at a path as a read, so it can be read.", looked_at)
    if read or written:
        plan.note("wider", "A link that is already in an allowed folder is followed out of it.")
    words += [*_flag("read", read), *_flag("write", written)]
    anchors = {anchor_of(need.target) for need in plan.needs("read", "write", "stat")}
    variables = allowed_variables(plan, "env", "set-env", prefixes=True)
    words += _flag("env", variables | dict.fromkeys(_TMP_VARIABLES if TMP in anchors else ()))
    words += _flag("run", _programs(plan))
    if "~" in anchors:
        words.append("--allow-sys=homedir")
    plan.note_each("denied", "Native code runs outside the sandbox. --allow-ffi would allow it.", plan.needs("native"))
    note_unread_code(plan, "eval", "import", "deserialize")
    plan.note("setup", "Add the script and its arguments to the line. Run `deno install` first if it has dependencies.")
    return shlex.join(words) + "\n"


def _flag(name: str, grants: Grants) -> list[str]:
    # With no list, the flag would allow everything.
    return [f"--allow-{name}={_SEPARATOR.join(grants)}"] if grants else []


def _paths(plan: Plan, *keys: str) -> Grants:
    return outermost(plan, plan.expressible(on_host(plan, allowed_paths(plan, *keys)), _SEPARATOR))


def _network(plan: Plan) -> list[str]:
    hosts = allowed_hosts(plan)
    if ANY_HOST in hosts:
        return ["--allow-net"]
    listening = listening_addresses(plan)
    plan.note_each("wider", "Deno also lets it connect to the address that it listens on.", listening.values())
    if hosts:
        bare = ", and *.domain also covers the domain itself" if any("*" in host for host in hosts) else ""
        plan.note("wider", f"Any port of an allowed host can be reached{bare}.")
    return _flag("net", {bracketed(host): need for host, need in (hosts | listening).items()})


def _programs(plan: Plan) -> Grants:
    supplied = plan.supplied.programs
    grants: Grants = {}
    for need in plan.needs("programs"):
        program = plan.filled(need.target)
        if VARIABLE.search(program):
            plan.note("denied", unfilled("--program"), need)
        elif HOLES.search(program):
            plan.note("denied", not_fixed("--program", bool(supplied)), need)
        else:
            grants[program if anchor_of(program) == "." else absolute(plan, program)] = need
    if not {"sh", "/bin/sh"}.intersection(supplied):
        message = "A shell would run outside the sandbox, and so undo it. --program /bin/sh allows it."
        plan.note_each("denied", message, plan.needs("shell"))
    grants = plan.expressible(grants | dict.fromkeys(supplied), _SEPARATOR)
    if grants:
        plan.note("wider", "Programs run outside Deno's sandbox, with all of your rights.", *grants.values())
    return grants

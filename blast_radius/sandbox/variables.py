"""The environment variables to let through."""

import re

from blast_radius.model.inventory import HOLES
from blast_radius.model.sensitivity import is_secret_name
from blast_radius.sandbox.plan import VARIABLE, Grants, Plan, not_fixed

VARIABLE_NAME = re.compile(r"\w[\w.()-]*", re.ASCII)


def allowed_variables(plan: Plan, *keys: str, prefixes: bool = False) -> Grants:
    """With `prefixes`, `ACME_*` stands for a name whose end is not known."""
    grants: Grants = {}
    for need in plan.needs(*keys):
        name = plan.filled(need.target)
        start = HOLES.split(VARIABLE.split(name)[0])[0]
        if start == name and VARIABLE_NAME.fullmatch(name):
            grants.setdefault(name, need)
        elif start == name:
            plan.note("denied", "Not a usable name for a variable.", need)
        elif prefixes and VARIABLE_NAME.fullmatch(start) and start.endswith("_"):
            plan.note("wider", "Every variable that starts like it is allowed.", need)
            grants.setdefault(f"{start}*", need)
        else:
            plan.note("denied", not_fixed("--env", bool(plan.supplied.env)), need)
    grants = plan.expressible(grants | dict.fromkeys(plan.supplied.env))
    secrets = (need for name, need in grants.items() if is_secret_name(name))
    plan.note_each("setup", "It asks for these secrets. Set only those that it should have.", secrets)
    return grants

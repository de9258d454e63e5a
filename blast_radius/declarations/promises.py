"""The promises that several outside formats make alike."""

from collections.abc import Iterable
from functools import cache

import tomli

from blast_radius.model.declaration import LOOPBACK, Promise
from blast_radius.model.notation import exact_entry
from blast_radius.model.rules_folder import RULES_FOLDER


def variables_promise(names: Iterable[str], fix: str, secret_fix: str = "") -> Promise:
    """These lists say what a user should set, and not all that the code may read."""
    entries = (*exact_names(names), *_ambient_variables())
    return Promise("env", entries, binding=False, fix=fix, secret_fix=secret_fix)


def hosts_promise(hosts: Iterable[str], fix: str, open_fix: str = "") -> Promise:
    # A container reaches its own loopback whatever its network settings.
    return Promise("hosts", (*hosts, *LOOPBACK), binding=True, fix=fix, open_fix=open_fix)


def exact_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(exact_entry(name, "name") for name in names)


@cache
def _ambient_variables() -> tuple[str, ...]:
    groups = tomli.loads((RULES_FOLDER / "ambient-variables.toml").read_text("utf-8"))
    return tuple(name for names in groups.values() for name in names)

"""Holds the code to what a format made for another purpose really promises. See docs/declarations.md."""

import json
from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import cast

from blast_radius.divergence.bounds import UNDECLARED
from blast_radius.divergence.breach import Breach, breach_by_tool, breach_by_use
from blast_radius.divergence.patterns import Allowed
from blast_radius.divergence.wording import describe
from blast_radius.model.declaration import ENTRY, LOOPBACK, Declaration, Key, Promise
from blast_radius.model.inventory import HOLES, Effect, Inventory
from blast_radius.model.notation import VARIABLE, style_of
from blast_radius.model.places import source_order
from blast_radius.model.report import Severity
from blast_radius.model.sensitivity import is_secret_name
from blast_radius.model.uses import Use

_SCRIPT_FOLDERS = frozenset({"scripts", "script", "tools", "tooling", "dev", "hack", "ci", "eval", "evals"})
_SHELL_SUFFIXES = (".sh", ".bash")


class _Aside:
    """Tells the code that is no part of the running server, which is all that these formats describe."""

    def __init__(self, inventory: Inventory) -> None:
        self._install = frozenset(inventory.install).difference(inventory.start_up)
        serving = {_top(tool.source_file) for tool in inventory.tools}
        serving.update(_top(effect.source_file) for tool in inventory.tools for effect in tool.effects)
        # Where no tool was found, as in a skill, the scripts may be all that there is.
        self._folders = _SCRIPT_FOLDERS - serving if inventory.tools else frozenset()
        self._suffixes = _SHELL_SUFFIXES if inventory.tools else ()

    def installs(self, use: Use) -> bool:
        return use.tool is None and isinstance(use.site, Effect) and use.site in self._install

    def seems_to_hold(self, use: Use) -> bool:
        """A guess, since the server may import such a script. It can spare a warning, and never an error."""
        steps = use.site.call_path if isinstance(use.site, Effect) else ()
        files = (step.source_file for step in (use.site, *steps))
        in_scripts = all(_top(file) in self._folders or file.endswith(self._suffixes) for file in files)
        return self.installs(use) or (use.tool is None and in_scripts)


def _top(path: str) -> str:
    return path.partition("/")[0]


def check_promises(declaration: Declaration, inventory: Inventory, uses: Sequence[Use]) -> Iterator[Breach]:
    if not declaration.promises:
        return
    aside = _Aside(inventory)
    for promise in declaration.promises:
        if promise.about in ("tool", "prompt"):
            yield from _check_names(declaration, promise, inventory)
        elif promise.binding:
            yield from _check_bound(declaration, promise, uses, aside)
        else:
            yield from _check_variables(declaration, promise, uses, aside)


def _check_names(declaration: Declaration, promise: Promise, inventory: Inventory) -> Iterator[Breach]:
    for tool in inventory.tools:
        # Such a list mirrors tools/list, and a name hidden from that has a check of its own.
        if tool.kind != promise.about or not tool.listed:
            continue
        if not any(map(Allowed([tool.name], "name").covering, promise.entries)):
            message = f"offers the {tool.kind} {tool.name}, which {basename(declaration.name)} does not list"
            fix = _fix(promise, tool.name, is_fixed="*" not in tool.name)
            severity: Severity = "error" if promise.binding else "warning"
            yield breach_by_tool(tool, "undeclared-tool", severity, message, fix, declaration)


def _check_bound(declaration: Declaration, promise: Promise, uses: Sequence[Use], aside: _Aside) -> Iterator[Breach]:
    style = style_of("write" if promise.about == "delete" else cast(Key, promise.about))
    allowed, within = Allowed(promise.entries, style), Allowed(promise.within, style)
    for use in uses:
        about = "delete" if use.site.action == "delete" else use.key
        if about != promise.about or allowed.covering(use.entry) or not within.covering(use.entry):
            continue
        # A policy is the reviewer's limit on all code, so it gives no benefit of the doubt.
        doubt = "at install time" if aside.installs(use) else _left_to_the_user(promise, use)
        doubt = "" if declaration.role == "policy" else doubt
        yield breach_by_use(
            use,
            UNDECLARED[use.key],
            f"{describe(use)}, which {basename(declaration.name)} does not allow",
            severity="warning" if doubt else "error",
            fix=_fix(promise, use.target.text, is_fixed=not HOLES.search(use.entry) and VARIABLE not in use.entry),
            declaration=declaration,
            remark=doubt,
        )


def _left_to_the_user(promise: Promise, use: Use) -> str:
    """A list of hosts cannot name a variable, and whoever sets that may well choose a listed host."""
    is_variable = use.entry.startswith(VARIABLE) and use.entry.endswith("}") and not HOLES.search(use.entry)
    lists_hosts = use.key == "hosts" and not set(LOOPBACK).issuperset(promise.entries)
    return "unless the variable names a listed host" if is_variable and lists_hosts else ""


def _check_variables(
    declaration: Declaration, promise: Promise, uses: Sequence[Use], aside: _Aside
) -> Iterator[Breach]:
    """Warns once for each variable that a user could be asked to set."""
    # Settings libraries, and Windows, ignore letter case.
    listed = Allowed((entry.upper() for entry in promise.entries), "name")
    told = {use.entry for use in uses if use.key == "set-env"}
    for use in sorted((use for use in uses if use.key == "env"), key=lambda use: source_order(use.site)):
        name = use.entry
        is_unlisted = not (HOLES.search(name) or VARIABLE in name or listed.covering(name.upper()))
        if name in told or not is_unlisted or aside.seems_to_hold(use):
            continue
        told.add(name)
        message = f"{describe(use)}, which {basename(declaration.name)} does not list"
        fix = _fix(promise, use.target.text, is_fixed=True)
        yield breach_by_use(use, "undeclared-env", message, severity="warning", fix=fix, declaration=declaration)


def _fix(promise: Promise, name: str, *, is_fixed: bool) -> str:
    if not is_fixed and promise.open_fix:
        return promise.open_fix
    template = promise.secret_fix if promise.secret_fix and is_secret_name(name) else promise.fix
    return template.replace(ENTRY, json.dumps(name)[1:-1])

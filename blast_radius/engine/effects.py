"""Turns an effect row that matched a call into a fact, with its targets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from blast_radius.catalog.schema import KINDS, ROLES, Default, as_list
from blast_radius.engine import classes, targets
from blast_radius.engine.facts import Touch
from blast_radius.engine.flow import survey
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import Api, Atom, Bound, FileContent, Input, Origin, Unknown, Values, present, unknown
from blast_radius.model.inventory import UNKNOWN
from blast_radius.model.sensitivity import is_credential_path

if TYPE_CHECKING:
    from blast_radius.engine.selecting import Invocation


def apply(invocation: "Invocation", rows: Sequence[Default], proven: bool = True) -> bool:
    """Returns whether any row gave an effect."""
    touched = False
    for row in rows:
        if invocation.holds(row.when):
            roles = {role: _role(invocation, row, selector) for role, selector in row.roles.items()}
            for name in as_list(row.capability):
                touched |= _touch(invocation, row, name, roles, proven)
    return touched


def _role(invocation: "Invocation", row: Default, selector: str) -> Values:
    """Where a condition tests the very value that is the target, only what passes it is one."""
    values = present(invocation.select(selector))
    for condition in as_list(row.when) if len(values) > 1 else ():
        if condition.value.startswith(selector) or selector.startswith(condition.value + "|"):
            values = tuple([atom for atom in values if invocation.meets(atom, condition)]) or values
    return values


def _touch(invocation: "Invocation", row: Default, name: str, roles: dict[str, Values], proven: bool) -> bool:
    frame, site = invocation.frame, invocation.site
    capability, action = KINDS[name]
    subject = roles.get(ROLES[capability][0], ())
    if capability == "filesystem" and subject:
        subject = tuple([atom for atom in subject if _can_be_path(atom)])
        if not subject:
            return False
    if row.optional and all(type(atom) is Unknown and atom.assumed for atom in subject):
        return False
    found = targets.Targets(frame, site)
    sends: set[Origin] = set()
    if capability == "network":
        found.add_hosts(subject, action == "listen")
        sent = (
            subject
            + invocation.api.recall("content")
            + (roles["body"] if "body" in roles else tuple(invocation.arguments.everything()))
        )
        sends = {origin for origin in survey(frame, sent) if type(origin) is not Input}
    elif capability == "subprocess":
        action = found.add_programs(subject, roles.get("args", ()), action)
    elif capability == "filesystem":
        found.add_paths(subject)
        secrets = [FileContent(path) for path in found.patterns if is_credential_path(path)] if action == "read" else []
        invocation.content += (unknown(secrets),) if secrets else ()
    else:
        found.add_names(subject, capability == "env")
    patterns = tuple(found.patterns) or (UNKNOWN,)
    detail = invocation.api.route.name.removeprefix(frame.machine.catalog.language.ambient_module + ".")
    controls = frozenset(origin for origin in found.origins if type(origin) is Input)
    frame.facts.append(
        Touch(capability, action, patterns, detail, row.id, frame.path, site.line, proven, controls, frozenset(sends))
    )
    if found.evaluated:
        report_dynamic(frame, "eval", found.evaluated, site, detail, row.id)
    return True


def _can_be_path(atom: Atom) -> bool:
    if type(atom) is Obj and atom.kind == "instance" and atom.classes:
        return classes.defines(atom.classes, "__fspath__") or not any(
            classes.defines(atom.classes, name) for name in ("read", "write")
        )
    return not (isinstance(atom, int | Func | Bound) or (type(atom) is Api and atom.route.stream))


def report_dynamic(frame: Frame, action: str, names: Values, site: Site, detail: str, rule: str = "") -> None:
    """Without a `rule`, it is indirection that could not be folded."""
    found = targets.Targets(frame, site)
    found.add_names(names, False)
    controls = frozenset(origin for origin in found.origins if type(origin) is Input)
    rule = rule or f"computed-{'import' if action == 'import' else 'member'}"
    frame.facts.append(
        Touch("dynamic-code", action, tuple(found.patterns), detail, rule, frame.path, site.line, True, controls)
    )

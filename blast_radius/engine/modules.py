"""Imports, and the members of modules."""

import posixpath
import re

from blast_radius.engine import calls, effects, library, members, text
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Obj, Site
from blast_radius.engine.values import UNKNOWN, Api, Arguments, Atom, Text, Values, present
from blast_radius.engine.widening import join, unique
from blast_radius.ir import REPLACEMENT, Resolution

_NO_CODE = Resolution()


def import_module(frame: Frame, name: str) -> Values:
    if found := frame.machine.libraries.get((name, frame.path)):
        return found
    resolution = frame.machine.sources.resolve(name, frame.path)
    frame.machine.dependencies.note_import(name, resolution, frame.path)
    found = _load(frame, resolution)
    if (
        resolution == Resolution(library=name)
        and "." not in name
        and not frame.machine.catalog.route(name).on_read.listed
    ):
        frame.machine.libraries[name, frame.path] = found  # In JavaScript, each use of a global is such an import.
    return found


def _load(frame: Frame, resolution: Resolution) -> Values:
    machine = frame.machine
    if resolution == _NO_CODE:
        return UNKNOWN
    if resolution.paths:
        machine.imported_by.setdefault(frame, {}).update(dict.fromkeys([*resolution.also_loads, *resolution.paths]))
    found: Values = tuple([machine.module(path) for path in resolution.paths])
    if machine.keys_are_members:
        found = tuple([a for m in found if type(m) is Obj for a in m.cell(REPLACEMENT).read(frame) or (m,)])
    for path in resolution.also_loads:
        machine.module(path)
    if resolution.library.startswith("."):
        return (Api(machine.catalog.route(resolution.library)),)
    if resolution.library:
        top, *rest = resolution.library.split(".")
        reached = library.read(frame, Api(machine.catalog.route(top)), members.NOWHERE)
        for step in rest:
            reached = members.get(frame, reached, step, members.NOWHERE)
        found += reached
    return found


def import_computed(frame: Frame, names: Values, packages: Values, site: Site, detail: str) -> Values:
    """An import by a call. What cannot be worked out is dynamic code."""
    found: list[Atom] = []
    for name in text.texts(frame, present(names) or UNKNOWN):
        start = name.parts[0] if type(name) is Text else name
        bases = [base for base in packages if type(base) is str] if str(start).startswith(".") else []
        if type(name) is str:
            for module in [_absolute(name, base) for base in bases] or [name]:
                found += import_module(frame, module)
            continue
        spelt = "".join([part if type(part) is str else "*" for part in name.parts]) if type(name) is Text else "*"
        if paths := frame.machine.sources.matching(spelt, frame.path):
            found += _load(frame, Resolution(tuple(paths)))
            continue
        # `plugins.{name}` can only be one of the target's own modules, all of which we can read.
        parent = start.rpartition(".")[0] if type(start) is str and not frame.machine.keys_are_members else ""
        parents = [_absolute(parent or ".", base) for base in bases] or [parent] * bool(parent)
        own = [m for p in parents for m in import_module(frame, p) if type(m) is Obj]
        if own:
            assert type(name) is Text and type(start) is str
            pattern = text.pattern_of(Text((start.rpartition(".")[2], *name.parts[1:])))
            found += [module for package in own for module in _submodules(frame, package, pattern)]
        else:
            effects.report_dynamic(frame, "import", (name,), site, detail)
            found += UNKNOWN
    return unique(found)


def _absolute(name: str, package: str) -> str:
    rest = name.lstrip(".")
    parts = package.split(".")
    return ".".join([*parts[: len(parts) - (len(name) - len(rest) - 1)], rest]).strip(".")


def _submodules(frame: Frame, package: Obj, pattern: re.Pattern[str] | None, prefix: str = "") -> list[Obj]:
    found: list[Obj] = []
    for name, path in frame.machine.sources.submodules(str(package.owner)).items():
        if text.may_match(pattern, prefix + name):
            found.append(frame.machine.module(path))
        if frame.machine.sources.submodules(path):
            found += _submodules(frame, frame.machine.module(path), pattern, f"{prefix}{name}.")
    return found


def names_in_folders(frame: Frame, folders: Values) -> list[Atom]:
    """The modules in folders of the target; any name at all, for a folder that is elsewhere."""
    names: list[Atom] = []
    for folder in folders:
        is_own = type(folder) is str and folder.startswith("${root}")
        inside = posixpath.normpath(str(folder).removeprefix("${root}").lstrip("/")).removeprefix(".")
        names += frame.machine.sources.submodules(inside + "/") if is_own else UNKNOWN
    return list(dict.fromkeys(names))


def member(frame: Frame, module: Obj, name: str, site: Site) -> Values:
    cell = module.cell(name)
    if cell.read(frame):
        return cell.values
    machine = frame.machine
    if path := machine.sources.submodules(str(module.owner)).get(name):
        return _load(frame, machine.sources.as_vendored(Resolution((path,)), frame.path))
    if found := _from_wildcards(frame, module, name, False, set()):
        return found
    if module.loose:
        return module.loose.read(frame)
    if name.startswith("__") and not machine.keys_are_members:
        return members.special(frame, module, name, site)
    found = calls.call(frame, module.cell("__getattr__").read(frame), Arguments(((name,),)), site)
    machine.dependencies.note_lookup(frame, str(module.owner), name, found, site)
    return found


def set_while_loading(frame: Frame, module: Obj, name: str, values: Values) -> None:
    """Its own body follows its variables in order, and would not look at their cells."""
    body = frame.machine.modules.get(str(module.owner))
    if body and name in body.locals and not frame.machine.keys_are_members:
        body.set_local(name, join(body.locals[name], values))


def _from_wildcards(frame: Frame, module: Obj, name: str, listed_only: bool, seen: set[Obj]) -> Values:
    """With `listed_only`, a library counts only if its rules say that it has such a member."""
    seen.add(module)
    module.opening.read(frame)
    found: Values = ()
    for source in module.source:
        if type(source) is Obj and source not in seen:
            own = source.cell(name).read(frame)
            found = join(found, own or _from_wildcards(frame, source, name, listed_only, seen))
        elif type(source) is Api and (not listed_only or name in source.route.member_names()):
            found = join(found, members.get(frame, (source,), name, members.NOWHERE))
    return found


def ambient(frame: Frame, name: str, is_bound: bool) -> Values:
    """A name that its own scope may not have bound: a global, a wildcard import's, or a built-in."""
    module = frame.module_frame().own_scope()
    if not is_bound and (outer := module.cell(name).read(frame)):
        return outer
    catalog = frame.machine.catalog
    is_builtin = frame.machine.sources.is_builtin(name)
    found: Values = ()
    if module.source:
        found = _from_wildcards(frame, module, name, True, set())
        if not found and not is_builtin and not is_bound:
            found = _from_wildcards(frame, module, name, False, set())
    elif not is_builtin:
        module.opening.read(frame)
    if is_builtin:
        builtin = Api(catalog.route(catalog.language.ambient_module).member(name))
        frame.machine.builtins[name] = library.read(frame, builtin, members.NOWHERE)
        return join(found, frame.machine.builtins[name])
    return join(found, module.loose.read(frame)) if module.loose else found

"""Reads and writes members of any value."""

from blast_radius import ir
from blast_radius.engine import calls, choices, classes, containers, library, modules, properties, text
from blast_radius.engine.flow import derive
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import (
    DATA_TYPES,
    NO_ARGUMENTS,
    OTHER_NAME,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Bound,
    Input,
    Super,
    Text,
    Unknown,
    Values,
    data_origins,
    part_of,
    present,
)
from blast_radius.engine.widening import join, unique

_MOST_CANDIDATES = 32
_MOST_STRAYS = 4
_EXITS = ("__exit__", "__aexit__")
NOWHERE: Site = ir.Import("", 0)
"""The site of a step that is part of importing, and so is no use of anything."""


def get(frame: Frame, owners: Values, name: str, site: Site) -> Values:
    found: list[Atom] = []
    instances: list[Obj] = []
    if frame.is_sketchy:
        owners = frame.machine.relevance.sketch(frame, owners)
    if len(owners) > 3:
        frame.machine.steps += len(owners) >> 2
    for owner in owners:
        if type(owner) is Obj:
            if owner.kind == "instance":
                instances.append(owner)
            elif owner.kind == "module":
                found += _seen_through(frame, owner, modules.member(frame, owner, name, site), site)
            elif owner.kind == "class":
                found += classes.class_member(frame, owner, name, site)
            else:
                found += _member_of_record(frame, owner, name, site)
        elif type(owner) is Api:
            found += library.member(frame, owner, name, site)
        elif type(owner) is Unknown:
            is_listed = frame.machine.data_methods.member(name).on_read.effects
            found += library.data_member(frame, owner, name, site) if is_listed else (owner, *stray(frame, name))
        elif type(owner) is Input:
            found.append(part_of(owner, name))
        elif type(owner) is Func or type(owner) is Bound:
            found += _member_of_function(frame, function_of(owner), name, site)
        elif type(owner) is Super:
            found += classes.inherited(frame, owner, name, site)
        elif type(owner) in DATA_TYPES:
            found += library.data_member(frame, owner, name, site)
    if instances:
        found += _seen_through(frame, instances[0], tuple(classes.instance_member(frame, instances, name, site)), site)
    return (found[0],) if len(found) == 1 else unique(found)


def _seen_through(frame: Frame, owner: Atom, stored: Values, site: Site) -> Values:
    return properties.seen_through(frame, owner, stored, site) if frame.machine.keys_are_members else stored


def _member_of_record(frame: Frame, record: Obj, name: str, site: Site) -> Values:
    """A mapping also serves as a plain namespace."""
    keyed = containers.get_item(frame, (record,), (name,), site) if record.kind == "mapping" else ()
    return _seen_through(frame, record, keyed, site) or library.data_member(frame, record, name, site)


def function_of(method: Func | Bound) -> Func:
    return method.function if isinstance(method, Bound) else method


def attributes_of(function: Func) -> Obj:
    if function.attributes is None:
        function.attributes = Obj("mapping")
    return function.attributes


def _member_of_function(frame: Frame, function: Func, name: str, site: Site) -> Values:
    if assigned := attributes_of(function).cell(name).read(frame):
        return assigned
    if function.code.receiver != "first" and name in ("prototype", "name"):
        return properties.prototype_of(function) if name == "prototype" else (function.code.name,)
    if name in ("__name__", "__qualname__"):
        return (function.code.name,)
    if name == "__module__":
        return get(frame, (function.closure.module_frame().own_scope(),), "__name__", site)[:1]
    if name == "__dict__":
        return (attributes_of(function),)
    if name == "__globals__":
        return (fields(frame, function.closure.module_frame().own_scope()),)
    known: dict[str, Values] = {"__doc__": (function.code.doc,), "__call__": (function,), "__func__": (function,)}
    # Anything else is there only if a decorator puts it there.
    if name in known:
        return known[name]
    inner = unwrapped(frame, attributes_of(function).cell("__wrapped__").read(frame))
    wrappers = [*attributes_of(function).cell("__wrapped__").values, *inner]
    return unique(a for f in wrappers if type(f) is Func for a in attributes_of(f).cell(name).read(frame))


def special(frame: Frame, obj: Obj, name: str, site: Site) -> Values:
    """Members that the language gives every object."""
    if name == "__dict__":
        return (fields(frame, obj),)
    if name == "__builtins__":
        return modules.import_module(frame, frame.machine.catalog.language.ambient_module)
    if obj.classes:
        if name in ("__mro__", "__bases__", "__base__"):
            ancestors = tuple([info.obj for info in obj.classes.order[name != "__mro__" :]])
            return join(ancestors, UNKNOWN) if name == "__base__" else (containers.list_of(frame, ancestors, site),)
        if name == "__class__" and obj.kind == "instance":
            return (obj.classes.obj,)
        if name == "__module__":
            return get(frame, (obj.classes.body.module_frame().own_scope(),), "__name__", site)[:1]
        if name in ("__name__", "__qualname__", "__doc__"):
            body = obj.classes.node.body
            return (body.doc if name == "__doc__" else body.name,)
    return library.data_member(frame, obj, name, site)


def fields(frame: Frame, owner: Atom) -> Obj:
    """A mapping that shows, and changes, the members of an object."""
    view = frame.machine.shared.get(("fields", owner))
    if view is None:
        view = frame.machine.shared["fields", owner] = Obj("mapping")
        view.owner = owner
        view.absorb((owner,))
    return view


def get_computed(frame: Frame, owners: Values, keys: Values, site: Site) -> Values:
    found: list[Atom] = []
    for key in text.texts(frame, present(keys) or UNKNOWN):
        if type(key) is str and OTHER_NAME not in key:
            literals = tuple([owner for owner in owners if type(owner) in (str, Text) and key in text.FOLDED])
            found += [library.data_method(frame, owner, key) for owner in literals]
            found += get(frame, tuple([owner for owner in owners if owner not in literals]), key, site)
            continue
        pattern = text.pattern_of(key)
        for owner in owners:
            if type(owner) is Api:
                found += library.computed_member(frame, owner, key, site)
            elif type(owner) is Obj and type(key) is str:
                fitting = [text.unwrap(key, OTHER_NAME, name) for name in names_in(frame, owner)]
                choices.note_names(frame, fitting if key != OTHER_NAME else [], site)
            elif type(owner) is Obj:
                names = [name for name in names_in(frame, owner) if text.may_match(pattern, name)]
                # Unless the model picks it, "any of very many" says nothing; the sweep reads them all anyway.
                most = 4 if frame.is_sketchy else _MOST_CANDIDATES
                if len(names) > most and not pattern and not data_origins((key,)):
                    names = [name for name in names if any(map(_can_act, owner.cell(name).values))]
                    found += UNKNOWN
                found += [atom for name in names for atom in get(frame, (owner,), name, site)]
                found += owner.loose.read(frame) if owner.loose else ()
                found += derive(frame, owner.source) if owner.source and owner.kind != "module" else ()
            elif owner is not None:
                found += derive(frame, (owner,))
    return unique(found)


def _can_act(atom: Atom) -> bool:
    return type(atom) is Api and bool(atom.route.capabilities)


def names_in(frame: Frame, obj: Obj) -> list[str]:
    holders = [obj, *(info.obj for info in obj.classes.order)] if obj.classes else [obj]
    names: dict[str, None] = {}
    for holder in holders:
        holder.shape.read(frame)
        names.update({key: None for key, cell in holder.cells.items() if type(key) is str and cell.values})
    if obj.kind == "module":
        names.update(dict.fromkeys(frame.machine.sources.submodules(str(obj.owner))))
    return [name for name in names if not name.startswith("__")]


def set_member(frame: Frame, owners: Values, keys: Values, values: Values, site: Site) -> None:
    frame.machine.relevance.note_stored(frame.path, keys, values)
    for owner in owners:
        if type(owner) is Func or type(owner) is Bound:
            containers.store(frame, attributes_of(function_of(owner)), keys, values)
        elif type(owner) is Obj and (owner.kind != "list" or frame.machine.keys_are_members):
            frame.stores = True
            frame.note_store(owner, keys)
            for key in keys or UNKNOWN:
                if type(key) is not str:
                    containers.store_loosely(frame, owner, key, values)
                elif owner.classes:
                    classes.assign(frame, owner, key, values, site)
                else:
                    owner.write(key, values)
                    if owner.kind == "module":
                        modules.set_while_loading(frame, owner, key, values)
                if frame.machine.keys_are_members and len(owners) == len(keys) == 1 and key in owner.cells:
                    owner.cells[key].certain |= properties.is_always_set(frame, owner)
        elif type(owner) is Api:
            library.call_listed(frame, owner, "__setattr__", Arguments((keys, values)), site)
            for key in keys:
                library.assign(frame, owner, key, values, patches=True)
            remember_stray(frame, keys, values)
        elif type(owner) is Unknown:
            frame.note_store(None, keys)
            remember_stray(frame, keys, values)


def remember_stray(frame: Frame, keys: Values, values: Values) -> None:
    """Keep a client or function that is stored on something we cannot follow, by the name it is stored under."""
    capable = [a for a in values if type(a) in (Api, Func, Bound) or (type(a) is Obj and a.kind == "instance")]
    for key in keys if capable and not frame.is_sketchy else ():
        if type(key) is str:
            frame.machine.named["stray", key].add(tuple(capable))


def stray(frame: Frame, name: str) -> Values:
    """Of the project's own code, a few only: where many share a name, it says nothing, and the sweep reads them."""
    found = frame.machine.named["stray", name].read(frame)
    return found if len(found) <= _MOST_STRAYS else tuple([atom for atom in found if type(atom) is Api])


def call_protocol(frame: Frame, owner: Atom, name: str, arguments: Arguments, site: Site) -> Values:
    """Call a method such as `__enter__` where the class or the rules define one."""
    if type(owner) is Api:
        return library.call_listed(frame, owner, name, arguments, site) or ()
    if type(owner) is not Obj or owner.kind != "instance" or owner.classes is None:
        return ()
    if classes.defines(owner.classes, name):
        return calls.call_method(frame, (owner,), name, arguments, site)
    views = classes.library_views(frame, owner, site)
    return unique(atom for view in views for atom in call_protocol(frame, view, name, arguments, site))


def enter(frame: Frame, managers: Values, site: Site) -> Values:
    """What `with` binds."""
    found: Values = ()
    for manager in managers:
        entered = containers.yielded(frame, manager, site)
        for name in ("__enter__", "__aenter__"):
            entered = join(entered, call_protocol(frame, manager, name, NO_ARGUMENTS, site))
        if type(manager) is Obj:
            for name in _EXITS:
                call_protocol(frame, manager, name, Arguments(more=UNKNOWN), site)
        found = join(found, entered or (manager,))
    return found


def swallows(frame: Frame, manager: Atom) -> bool:
    """Whether the code after a `with` may run although its body has raised."""
    if type(manager) is Api:
        return manager.route.member("__swallows__").on_read.listed
    if type(manager) is not Obj:
        return False
    if type(manager.owner) is Func:
        tries = [statement for statement in manager.owner.code.body if type(statement) is ir.Try]
        ends = [handler[-1] for statement in tries for handler in statement.handlers]
        return any(type(end) is not ir.Exit or end.kind != "raise" for end in ends)
    own = [name for name in _EXITS if manager.classes and classes.defines(manager.classes, name)]
    exits = [call_protocol(frame, manager, name, Arguments(more=UNKNOWN), NOWHERE) for name in own]
    return any(atom is True for values in exits for atom in values)


def own_or_inherited(frame: Frame, obj: Obj, name: str) -> Values:
    """A class's member, or a keyword of its `class` statement, as the nearest class that has one gives it."""
    for info in obj.classes.order if obj.classes else ():
        for key in (name, f"class {name}"):
            if values := info.obj.cell(key).read(frame):
                return values
    return ()


def unwrapped(frame: Frame, values: Values) -> list[Func]:
    """The functions whose signatures these values show, through any wrappers that say what they wrap."""
    found: list[Func] = []
    queue, seen = list(values), set(values)
    for atom in queue:
        function = atom.function if type(atom) is Bound else atom
        inner: Values = atom.recall("function") if type(atom) is Api else ()
        if type(function) is Func:
            inner = attributes_of(function).cell("__wrapped__").read(frame)
            found += [] if inner else [function]
        queue += [each for each in inner if each not in seen]
        seen.update(inner)
    return list(dict.fromkeys(found))

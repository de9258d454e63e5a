"""Classes and their instances, including those that extend a library's class."""

from blast_radius import ir
from blast_radius.engine import binding, calls, containers, expressions, library, members, statements
from blast_radius.engine.cells import Cell
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import ClassInfo, Func, Obj, Site
from blast_radius.engine.values import (
    ABSENT,
    DATA_TYPES,
    LOST,
    NO_ARGUMENTS,
    NONE,
    UNKNOWN,
    UNKNOWN_ARGUMENTS,
    Api,
    Arguments,
    Atom,
    Bound,
    Input,
    Super,
    Values,
    present,
)
from blast_radius.engine.widening import join, make_api, unique

# An unknown value annotated with a class is taken to be one of its instances, if it has no more than these.
_MOST_CANDIDATE_INSTANCES = 6
# What takes this long to build holds much of the program, and a second one would double the work.
_STEPS_OF_AN_APPLICATION = 3000


def define(frame: Frame, node: ir.Class) -> Values:
    machine = frame.machine
    key = (node, frame.iteration)
    body = frame.made.get(key)
    if not isinstance(body, Frame):
        body = frame.made[key] = Frame(machine, frame.path, frame.context, _run_body, Func(node.body, frame))
        body.scope = Obj("class")
        body.scope.classes = ClassInfo(body.scope, node, body)
        body.scope.write("__class__", (body.scope,))
    obj = body.own_scope()
    assert obj.classes
    bases = [atom for base in node.bases for atom in expressions.evaluate(frame, base)]
    keywords = tuple([(name, expressions.evaluate(frame, value)) for name, value in node.keywords])
    _inherit(obj.classes, bases)
    machine.demand(frame, body, node.body.line)
    frame.defined.append(obj)
    obj.classes.is_data = bool(obj.classes.fields) and not defines(obj.classes, "__init__")
    obj.classes.intercepts = defines(obj.classes, "__getattribute__") or defines(obj.classes, "__setattr__")
    for route, methods in machine.catalog.language.bundled_classes.items():
        if methods <= obj.cells.keys():
            obj.classes.is_bundled = True
            return (Api(machine.catalog.route(route)),)
    for name, cell in obj.cells.items():
        machine.relevance.note_stored(frame.path, (name,), cell.values)
        if type(name) is str and any(type(atom) in (Func, Api) for atom in cell.values):
            calls.note_method(frame, obj, name)
    for name, values in keywords:
        obj.write(f"class {name}", values)
    for base in obj.classes.library_bases:
        library.note_use(frame, base, node.body)
    hook = next((i.obj.cells["__init_subclass__"] for i in obj.classes.order[1:] if _has(i, "__init_subclass__")), None)
    if hook:
        calls.call(
            frame, tuple(_bind(frame, hook.values, (obj,), (obj,), node.body)), Arguments((), keywords), node.body
        )
    for metaclass in obj.classes.metaclasses(frame):
        arguments = Arguments(((obj,), (node.body.name,), UNKNOWN, (members.fields(frame, obj),)))
        for name in ("__new__", "__init__"):
            if method := _find(frame, metaclass, name):
                calls.call(frame, method.read(frame), arguments, node.body)
    return (obj,)


def _run_body(frame: Frame) -> Values:
    assert frame.function
    statements.run_block(frame, frame.function.code.body)
    return NONE


def _inherit(info: ClassInfo, bases: list[Atom]) -> None:
    parents = [a.classes for a in bases if type(a) is Obj and a.kind == "class" and a.classes]
    parents = [parent for parent in parents if info not in parent.order]
    # Keeping each class's last place puts a shared base after all that extend it, as C3 does.
    ancestors = [ancestor for parent in parents for ancestor in parent.order]
    order = [info, *reversed(dict.fromkeys(reversed(ancestors)))]
    inherited = [base for parent in parents for base in parent.library_bases]
    library_bases = list(dict.fromkeys([atom for atom in bases if type(atom) is Api] + inherited))
    info.has_unknown_base = any(type(a) in DATA_TYPES for a in bases) or any(p.has_unknown_base for p in parents)
    info.fields = {field.name: (field, owner) for owner in reversed(order) for field in owner.node.fields}
    if order != info.order or library_bases != info.library_bases:
        info.order, info.library_bases = order, library_bases
        info.found.clear()
        info.lookups.wake()
    for parent in parents:
        parent.subclasses.enrol(info.obj)


def _has(info: ClassInfo, name: str) -> bool:
    cell = info.obj.cells.get(name)
    return cell is not None and bool(cell.values)


def defines(info: ClassInfo, name: str) -> bool:
    return any(_has(owner, name) for owner in info.order)


def _find(frame: Frame, info: ClassInfo, name: str) -> Cell | None:
    info.lookups.readers[frame] = None
    if name not in info.found:
        found = next((owner.obj.cells[name] for owner in info.order if _has(owner, name)), None)
        if info.body.running or info.body.stale:
            return found
        info.found[name] = found
    return info.found[name]


def descendants(frame: Frame, info: ClassInfo) -> list[ClassInfo]:
    found, seen = [info], {info}
    for each in found:
        for child in each.subclasses.read(frame):
            if type(child) is Obj and child.classes and child.classes not in seen:
                seen.add(child.classes)
                found.append(child.classes)
    return found[1:]


def assign(frame: Frame, owner: Obj, name: str, values: Values, site: Site) -> None:
    assert owner.classes
    is_new = name not in owner.cells or not owner.cells[name].values
    if owner.kind == "class":
        owner.write(name, values)
        for info in (owner.classes, *descendants(frame, owner.classes)) if is_new and values else ():
            info.found.pop(name, None)
            info.lookups.wake()
        return
    if owner.classes.intercepts and frame.label != "__setattr__":
        members.call_protocol(frame, owner, "__setattr__", Arguments(((name,), values)), site)
    if cell := _find(frame, owner.classes, name):
        for atom in cell.values:
            if type(atom) is Api and (setters := present(atom.recall("setter"))):
                calls.call(frame, setters, Arguments(((owner,), values)), site)
        if any(type(atom) is Api and atom.recall("getter") for atom in cell.values):
            values = tuple([atom for atom in values if type(atom) not in DATA_TYPES])
        elif is_new and values:
            frame.machine.named["overridden", name].wake()
    owner.write(name, values)
    for base in owner.classes.library_bases:
        library.assign(frame, base, name, values, patches=False)


def _bind(frame: Frame, values: Values, receivers: Values, owners: Values, site: Site) -> list[Atom]:
    """Class members as seen through `receivers` (none, if through the class), whose classes are `owners`."""
    found: list[Atom] = []
    for atom in values:
        if type(atom) is Func:
            # Read through a class, it is static, and the class is its receiver.
            bound = receivers or (owners if atom.code.receiver == "this" else ())
            found.append(Bound(atom, bound) if bound and atom.code.receiver != "none" else atom)
        elif type(atom) is Api and atom.memory:
            if (getters := atom.recall("getter")) and (receivers or frame.machine.keys_are_members):
                found += calls.call(frame, getters, Arguments((receivers or owners,)), site)
            elif functions := atom.recall("class_method"):
                found += _bind(frame, functions, owners, owners, site)
            else:
                found += binding.stands_for(frame, (atom,), site)
        elif type(atom) is Obj and atom.kind == "instance" and atom.classes and defines(atom.classes, "__get__"):
            found += calls.call_method(frame, (atom,), "__get__", Arguments((receivers or NONE, owners)), site)
        else:
            found.append(atom)
    return found


def class_member(frame: Frame, obj: Obj, name: str, site: Site) -> Values:
    info = obj.classes
    assert info
    if cell := _find(frame, info, name):
        return unique(_bind(frame, cell.read(frame), (), (obj,), site))
    for metaclass in info.metaclasses(frame):
        if cell := _find(frame, metaclass, name):
            return unique(_bind(frame, cell.read(frame), (obj,), (metaclass.obj,), site))
    if frame.machine.keys_are_members and name in ("prototype", "name"):
        return (obj,) if name == "prototype" else (info.node.body.name,)
    if name.startswith("__") and name != "__init__":
        return members.special(frame, obj, name, site)
    found = members.get(frame, tuple([_owned(base, (obj,)) for base in info.library_bases]), name, site)
    return join(found, obj.loose.read(frame)) if obj.loose else found or UNKNOWN * info.has_unknown_base


def _owned(api: Api, owners: Values) -> Api:
    return make_api(api.route, {**dict(api.memory), "owner": owners})


def constants(frame: Frame, obj: Obj) -> list[Values]:
    """The members of an enumeration."""
    obj.shape.read(frame)
    cells = [cell for name, cell in obj.cells.items() if type(name) is str and name.isidentifier() and name[0] != "_"]
    return [c.read(frame) for c in cells if c.values and not any(type(a) in (Func, Api) for a in c.values)]


def instance_member(frame: Frame, instances: list[Obj], name: str, site: Site) -> list[Atom]:
    found: list[Atom] = []
    through: dict[Cell, list[Obj]] = {}
    for instance in instances:
        info = instance.classes
        assert info
        if info.intercepts and frame.label != "__getattribute__" and (hook := _find(frame, info, "__getattribute__")):
            found += calls.call(frame, hook.read(frame), Arguments(((instance,), (name,))), site)
        shared = _find(frame, info, name)
        if shared and type(shared.values[0]) is Func and name not in instance.cells:
            # A method. Watching its name costs less than an empty cell on every instance.
            frame.machine.named["overridden", name].readers[frame] = None
            own: Values = ()
        else:
            own = instance.cell(name).read(frame)
            found += own
        if shared and not (own and name in info.fields):
            through.setdefault(shared, []).append(instance)
        if instance.source and (name in info.fields or not shared):
            found += _from_source(frame, instance, name, site)
        elif not shared and not own:
            found += _absent(frame, instance, name, site)
        if instance.loose:
            found += instance.loose.read(frame) if not shared or name in info.fields else ()
    for cell, receivers in through.items():
        owners = unique([receiver.classes.obj for receiver in receivers if receiver.classes])
        found += _bind(frame, cell.read(frame), tuple(receivers), owners, site)
    return found


def _as_field(frame: Frame, info: ClassInfo, name: str, values: Values) -> Values:
    field, owner = info.fields[name]
    return binding.as_annotated(frame, values, field.annotation, owner.body)


def _from_source(frame: Frame, instance: Obj, name: str, site: Site) -> Values:
    assert instance.classes
    if name in instance.classes.fields:
        return _as_field(frame, instance.classes, name, members.get(frame, instance.source, name, site))
    return _absent(frame, instance, name, site) or members.get(frame, instance.source, name, site)


def _absent(frame: Frame, instance: Obj, name: str, site: Site) -> Values:
    """A member that neither the instance nor the project's classes have been given."""
    info = instance.classes
    assert info
    instance.opening.read(frame)
    if name.startswith("__") and name.endswith("__") and name != "__call__":
        return members.special(frame, instance, name, site)
    if name == "constructor" and frame.machine.keys_are_members:
        return (info.obj,)
    if fallback := _find(frame, info, "__getattr__"):
        return calls.call(frame, fallback.read(frame), Arguments(((instance,), (name,))), site)
    if name in info.fields:  # Something that we cannot see sets it.
        return _as_field(frame, info, name, LOST)
    found = members.get(frame, _likeliest(library_views(frame, instance, site), name), name, site)
    return found or join(UNKNOWN * info.has_unknown_base, members.stray(frame, name))


def _likeliest(views: Values, name: str) -> Values:
    """A base that is known to have the member hides those, like `Generic`, that merely might."""
    return tuple([view for view in views if type(view) is Api and view.route.member(name).nodes]) or views


def library_views(frame: Frame, instance: Obj, site: Site) -> Values:
    """The instance as the library classes that it extends see it."""
    assert instance.classes
    bases = instance.classes.library_bases
    if not bases:
        return ()
    built = frame.machine.named["view", instance].read(frame)
    if len(built) >= len(bases):
        return built
    plain = [view for base in bases for view in library.view_of(frame, _owned(base, (instance,)), site)]
    routes = {view.route for view in built if type(view) is Api}
    return built + tuple([view for view in plain if view.route not in routes])


def initialise_base(frame: Frame, receivers: Values, base: Api, arguments: Arguments, site: Site) -> None:
    for receiver in receivers:
        if type(receiver) is Obj and receiver.kind == "instance":
            built = library.call(frame, _owned(base, (receiver,)), arguments, site)
            for record in built if base.route.member("__container__").on_read.listed else ():
                if type(record) is Obj:
                    add_all = containers.update if record.kind == "mapping" else containers.extend
                    add_all(frame, receiver, (record,), site)
            frame.machine.named["view", receiver].add(tuple([atom for atom in built if type(atom) is Api]))


def _super_groups(frame: Frame, proxy: Super, name: str) -> dict[Cell | None, list[Obj]]:
    groups: dict[Cell | None, list[Obj]] = {}
    for receiver in proxy.receivers:
        if type(receiver) is Obj and receiver.classes and proxy.after.classes in receiver.classes.order:
            order = receiver.classes.order
            receiver.classes.lookups.read(frame)
            later = order[order.index(proxy.after.classes) + 1 :]
            groups.setdefault(next((i.obj.cells[name] for i in later if _has(i, name)), None), []).append(receiver)
    return groups


def inherited(frame: Frame, proxy: Super, name: str, site: Site) -> Values:
    found: list[Atom] = []
    for cell, receivers in _super_groups(frame, proxy, name).items():
        owners = unique(receiver.classes.obj for receiver in receivers if receiver.classes)
        if cell:
            found += _bind(frame, cell.read(frame), () if name == "__new__" else tuple(receivers), owners, site)
            continue
        for receiver in receivers:
            assert receiver.classes
            bases = tuple([_owned(base, (receiver,)) for base in receiver.classes.library_bases])
            views = library_views(frame, receiver, site) if receiver.kind == "instance" else bases
            found += members.get(frame, _likeliest(views, name), name, site)
    return unique(found) or UNKNOWN


def call_inherited(frame: Frame, proxy: Super, name: str, arguments: Arguments, site: Site) -> Values:
    unmatched = _super_groups(frame, proxy, name).get(None, [])
    if name == "__new__" and unmatched:
        return tuple(unmatched)
    for receiver in unmatched if name == "__init__" else ():
        _initialise_by_default(frame, receiver, arguments, site)
    if name == "__setattr__" and unmatched:
        members.set_member(frame, tuple(unmatched), arguments.at(0), present(arguments.at(1)), site)
    matched = tuple([receiver for receiver in proxy.receivers if receiver not in unmatched])
    if name == "__init__" and not matched:
        return NONE
    proxy = Super(proxy.after, matched) if name == "__init__" else proxy
    return calls.call(frame, inherited(frame, proxy, name, site), arguments, site)


def construct(frame: Frame, obj: Obj, arguments: Arguments, site: Site, real: bool = True) -> Values:
    info = obj.classes
    assert info
    for base in info.library_bases:
        if (made := library.call_listed(frame, _owned(base, (obj,)), "__new__", arguments, site)) is not None:
            return made
    instance, steps = info.sole_instance or _allocate(frame, obj, arguments, site), frame.machine.steps
    instance.classes = info
    for ancestor in info.order if real else ():
        if len(ancestor.instances.values) <= _MOST_CANDIDATE_INSTANCES:
            ancestor.instances.add((instance,))
    returned: Values = ()
    if maker := _find(frame, info, "__new__"):
        returned += calls.call(frame, maker.read(frame), arguments.after((obj,)), site)
    if initialiser := _find(frame, info, "__init__"):
        returned += calls.call(
            frame, tuple(_bind(frame, initialiser.read(frame), (instance,), (obj,), site)), arguments, site
        )
    else:
        _initialise_by_default(frame, instance, arguments, site)
    if frame.machine.steps - steps > _STEPS_OF_AN_APPLICATION:
        info.sole_instance = instance
    # A constructor may hand out something else in place of its own instance.
    others = [atom for atom in returned if type(atom) is Api or (type(atom) is Obj and atom.classes is not info)]
    return (instance, *dict.fromkeys(others))


def _allocate(frame: Frame, obj: Obj, arguments: Arguments, site: Site) -> Obj:
    instance = frame.allocate((site, obj), "instance")
    assert obj.classes
    if type(site) is ir.Call and type(site.callee) is ir.Name and "#" in site.callee.id and obj.classes.order[1:]:
        # `[kind(app) for kind in kinds]` makes one of each, however the list is ordered in each run.
        return frame.machine.shared.setdefault((site, obj, arguments), instance)
    return instance


def _initialise_by_default(frame: Frame, instance: Obj, arguments: Arguments, site: Site) -> None:
    """With no constructor of its own, a class that declares fields is a data class."""
    info = instance.classes
    assert info
    for base in info.library_bases:
        if not info.fields or base.route.on_call.listed:
            initialise_base(frame, (instance,), base, arguments, site)
    hooks = [base for base in info.library_bases if base.route.member("__field__").on_call.listed]
    passed = dict(arguments.keywords)
    # A keyword that names no field may be the alias of one, unless a base's constructor takes it.
    is_taken = any(base.route.on_call.types for base in info.library_bases)
    aliased = unique(a for name, values in passed.items() if name not in info.fields and not is_taken for a in values)
    for index, name in enumerate(info.fields):
        values = arguments.positional[index] if index < len(arguments.positional) else passed.pop(name, None)
        if values is None:
            values = join(arguments.more, arguments.named(name))
        if ABSENT in values:
            shared = _find(frame, info, name)
            default = shared.read(frame) if shared else ()
            values = join(present(values + aliased), binding.stands_for(frame, default, site))
            for base in hooks:
                values = join(values, _from_hook(frame, base, info, name, default, site))
        instance.write(name, _as_field(frame, info, name, values))
        frame.machine.relevance.note_stored(frame.path, (name,), instance.cell(name).values)
    for name, values in passed.items():
        containers.store(frame, instance, (name,), values)
    for name in frame.machine.catalog.language.after_init if info.fields else ():
        members.call_protocol(frame, instance, name, Arguments(more=UNKNOWN), site)


def _from_hook(frame: Frame, base: Api, info: ClassInfo, name: str, default: Values, site: Site) -> Values:
    """What a library base, such as one for settings, does for a field. It happens at the field's own line."""
    field, owner = info.fields[name]

    def run(inner: Frame) -> Values:
        notes = binding.annotation_of(inner, field.annotation, owner.body) if field.annotation else ()
        arguments = Arguments(((info.obj,), (field.name,), default + notes))
        found = library.call_listed(inner, base, "__field__", arguments, field) or ()
        return binding.as_annotated(inner, found, field.annotation, owner.body)

    label = f"{info.node.body.name}.{field.name}"
    hook = frame.machine.driver((base, info, field, default), owner.body.path, frame.context, run, label)
    return frame.machine.demand(frame, hook, site.line)


def instance_of(frame: Frame, obj: Obj, data: Values, site: Site) -> Values:
    """Unknown data that an annotation says is of this class."""
    info = obj.classes
    assert info
    if any(base.route.member("__new__").on_call.listed for base in info.library_bases):
        return data
    has_constructor = defines(info, "__init__")
    if any(type(atom) is Input or getattr(atom, "origins", None) for atom in data) and not has_constructor:
        return (_filled_from(frame, info, data, site),)
    found = any_instance(frame, info, site)
    # A class with nothing to construct may be a protocol, which any other class can meet.
    return found if has_constructor or info.fields or info.instances.values else join(found, data)


def any_instance(frame: Frame, info: ClassInfo, site: Site) -> Values:
    """The class's instances if they are few, and otherwise stand-ins for them."""
    real = info.instances.read(frame)
    if 0 < len(real) <= _MOST_CANDIDATE_INSTANCES:
        return real
    # A mixin or an abstract class works only as part of a subclass.
    leaves = [each for each in descendants(frame, info) if not each.subclasses.read(frame)]
    kinds = leaves if 0 < len(leaves) <= _MOST_CANDIDATE_INSTANCES and not info.is_data else [info]
    return unique(atom for kind in kinds for atom in stand_in(frame, kind, site))


def is_settings(info: ClassInfo) -> bool:
    """Whether a library base fills its fields, so that to construct it has effects."""
    return any(base.route.member("__field__").on_call.listed for base in info.library_bases)


def _filled_from(frame: Frame, info: ClassInfo, data: Values, site: Site) -> Obj:
    instance = frame.machine.shared.get((info, data))
    if instance is None:
        instance = frame.machine.shared[info, data] = Obj("instance")
        instance.classes = info
        instance.add_source(data)
    return instance


def stand_in(frame: Frame, info: ClassInfo, site: Site) -> Values:
    """An instance built from unknown arguments."""
    if info.is_data and not is_settings(info):
        return (_filled_from(frame, info, LOST, site),)

    def run(inner: Frame) -> Values:
        arguments = NO_ARGUMENTS if is_settings(info) else UNKNOWN_ARGUMENTS
        return construct(inner, info.obj, arguments, info.node.body, real=False)

    maker = frame.machine.driver(info, info.body.path, frame.context, run, info.node.body.name)
    return frame.machine.demand(frame, maker, site.line)

"""Gives a function's parameters their values, and lets annotations say what an unknown value is."""

from collections.abc import Iterator

from blast_radius import ir
from blast_radius.engine import calls, classes, containers, library, members, statements
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import (
    ABSENT,
    LOST,
    NO_ARGUMENTS,
    NONE,
    Api,
    Arguments,
    Atom,
    Bound,
    Input,
    Unknown,
    Values,
    data_origins,
    is_armed,
    present,
    unknown,
)
from blast_radius.engine.widening import join, unique


def _match(frame: Frame, code: ir.Function, arguments: Arguments) -> Iterator[Values]:
    """What each parameter is passed, with ABSENT where it may be passed nothing."""
    for index, parameter in enumerate(code.parameters):
        if parameter.kind == "rest":
            rest = frame.allocate(parameter, "list", own=True)
            for values in arguments.positional[index:]:
                containers.append(frame, rest, values)
            containers.append(frame, rest, arguments.more, certain=False)
            yield (rest,)
        elif parameter.kind == "keywords":
            named = {other.name.id for other in code.parameters if other.kind in ("positional", "keyword")}
            others = frame.allocate(parameter, "mapping", own=True)
            for key, values in arguments.keywords:
                if key not in named:
                    containers.store(frame, others, (key,), values)
            containers.open_up(others, arguments.more_keywords)
            yield (others,)
        elif parameter.kind == "positional" and index < len(arguments.positional):
            yield arguments.positional[index]
        else:
            values = arguments.named(parameter.name.id)
            yield join(arguments.more, values) if parameter.kind == "positional" and ABSENT in values else values


def pool_arguments(frame: Frame, function: Func, arguments: Arguments) -> None:
    guard, frame.guard = frame.guard, object()
    iteration, frame.iteration = frame.iteration, ()
    for parameter, values in zip(function.code.parameters, _match(frame, function.code, arguments), strict=True):
        cell = frame.machine.named[frame, parameter]
        cell.is_capped = frame.is_sketchy
        cell.add(values)
        if Obj in map(type, values):  # One that the cell had no room for can still be stored to.
            frame.machine.debts.lend([atom for atom in values if atom not in cell.values], function.code)
    frame.guard, frame.iteration = guard, iteration


def arguments_of(frame: Frame) -> list[Atom]:
    if frame.arguments is not None or frame.function is None:
        return (frame.arguments or NO_ARGUMENTS).everything()
    return [atom for each in frame.function.code.parameters for atom in frame.machine.named[frame, each].values]


def unseen(values: Values) -> Values:
    """With nothing known of them but the library values that can act, and the objects that hold such."""
    kept = [a.arms() if type(a) is Obj else a for a in values if a is ABSENT or is_armed(a)]
    for atom in values:
        if type(atom) is Func or type(atom) is Bound:
            members.function_of(atom).escape()
    return values if tuple(kept) == values else (*kept, *LOST)


def is_in_class(function: Func) -> bool:
    scope = function.closure.scope
    return scope is not None and scope.kind == "class" and function.code.receiver != "none"


def blind(function: Func, arguments: Arguments) -> Arguments:
    """The same call with its arguments unseen, but for `self`."""
    positional = list(map(unseen, arguments.positional))
    if positional and is_in_class(function):
        receivers = [atom for atom in arguments.positional[0] if type(atom) is Obj and atom.classes]
        positional[0] = tuple(receivers) or unseen(arguments.positional[0])
    keywords = tuple([(name, unseen(values)) for name, values in arguments.keywords])
    return Arguments(tuple(positional), keywords, unseen(arguments.more), unseen(arguments.more_keywords))


def bind_parameters(frame: Frame, function: Func) -> None:
    code, named = function.code, frame.machine.named
    if frame.arguments is None:
        passed: Iterator[Values] = (named[frame, parameter].read(frame) for parameter in code.parameters)
    else:
        passed = _match(frame, code, frame.arguments)
    for index, values in enumerate(passed):
        parameter = code.parameters[index]
        if ABSENT in values:
            values = tuple([atom for atom in values if atom is not ABSENT])
            if code.receiver != "first":
                values = join(values, NONE)
            elif values or parameter.default is None:  # The caller is a library, which may have been told more.
                values = join(values or LOST, named[code, parameter.name.id].read(frame))
            if parameter.default is not None:
                named[function].read(frame)  # It wakes us if the defaults grow.
                values = join(values, stands_for(frame, function.defaults[index], code))
        if parameter.annotation:
            values = as_annotated(frame, values, parameter.annotation, function.closure)
        elif parameter.numeric:
            values = _as_number(values)
        statements.assign_name(frame, parameter.name, values)


def _as_number(values: Values) -> Values:
    """Data that is said to be a number is taken to be one."""
    data = [atom for atom in values if _is_vague(atom) or (type(atom) is Obj and atom.is_plain_data())]
    if not data:
        return values
    return (*[atom for atom in values if atom not in data], unknown(data_origins(data), plain=True))


def stands_for(frame: Frame, values: Values, site: Site) -> Values:
    """Unwrap defaults such as `Field(default=1)` or `Depends(provider)`."""
    if not any(type(atom) is Api and atom.memory for atom in values):
        return values
    found: list[Atom] = []
    for atom in values:
        if type(atom) is Api and is_placeholder(atom):
            found += atom.recall("value")
            found += injected(frame, atom, site)
        else:
            found.append(atom)
    return unique(found)


def is_placeholder(api: Api) -> bool:
    return any(key in ("value", "provider") for key, _ in api.memory)


def injected(frame: Frame, placeholder: Api, site: Site) -> Values:
    provided = calls.call(frame, present(placeholder.recall("provider")), NO_ARGUMENTS, site)
    return unique(a for atom in provided for a in containers.yielded(frame, atom, site) or (atom,))


def _is_vague(atom: Atom) -> bool:
    return type(atom) is Unknown or type(atom) is Input


def annotation_of(frame: Frame, annotation: ir.Function, scope: Frame) -> Values:
    function = scope.made.get(annotation)
    if not isinstance(function, Func):
        function = scope.made[annotation] = Func(annotation, scope)
    return frame.machine.invoke(frame, function, NO_ARGUMENTS, annotation)


def as_annotated(frame: Frame, values: Values, annotation: ir.Function | None, scope: Frame) -> Values:
    if annotation is None or not any(map(_is_vague, values)):
        return values
    return as_types(frame, values, annotation_of(frame, annotation, scope), annotation)


def as_types(frame: Frame, values: Values, types: Values, site: Site) -> Values:
    """What is known stays as it is, whatever the types claim."""
    vague = tuple([atom for atom in values if _is_vague(atom)])
    known = tuple([atom for atom in values if not _is_vague(atom)])
    return join(known, cast(frame, vague, types, site)) if vague else values


def cast(frame: Frame, data: Values, types: Values, site: Site, depth: int = 0) -> Values:
    """Unknown data as instances of the types. It stays too if one of them tells us nothing."""
    found: list[Atom] = []
    for kind in present(types):
        if type(kind) is Api and is_placeholder(kind):
            if provided := injected(frame, kind, site):
                return provided
            found += present(kind.recall("value"))
        elif type(kind) is Api:
            found += library.instance_of(frame, kind, data, site) or data
            if frame.machine.catalog.language.types_are_erased:
                # Nothing converts a tool's argument, and the type may only describe its shape.
                found += [atom for atom in data if data_origins((atom,))]
        elif type(kind) is Obj and kind.kind == "class":
            found += classes.instance_of(frame, kind, data, site)
        elif type(kind) is Obj and kind.kind == "list" and depth < 2:
            elements = cast(frame, data, containers.values_of(frame, (kind,), site), site, depth + 1)
            found += data if set(elements) <= set(data) else _collection(frame, kind, elements, data, site)
        elif type(kind) is not str:  # Text in an annotation is a note, or a literal that the data may equal.
            found += data
    return unique(found) or data


def _collection(frame: Frame, kind: Obj, elements: Values, data: Values, site: Site) -> Values:
    """A list or mapping whose keys are unknown data and whose values are these."""
    is_mapping = kind.loose is not None
    collection = frame.allocate((site, kind), "mapping" if is_mapping else "list")
    if is_mapping:
        containers.store(frame, collection, data, elements)
    else:
        containers.append(frame, collection, elements, certain=False)
    return (collection,)

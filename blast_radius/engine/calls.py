"""Calls any value, and says what happens to functions that are handed to code we cannot read."""

from blast_radius.catalog.routes import Route
from blast_radius.engine import classes, containers, effects, library, members, properties, selecting
from blast_radius.engine.flow import active_in, derive
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import (
    ABSENT,
    DATA_TYPES,
    LOST,
    NO_ARGUMENTS,
    NONE,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Bound,
    Input,
    Super,
    Unknown,
    Values,
    all_scalars,
    is_lost,
    present,
)
from blast_radius.engine.widening import join, merge_apis, unique

# A method of an unknown receiver is guessed by its name only if no more classes than these define one.
_MOST_GUESSES = 4


def call(frame: Frame, callees: Values, arguments: Arguments, site: Site, decorator: bool = False) -> Values:
    found: Values = ()
    if len(callees) > _MOST_GUESSES and frame.machine.is_out_of_steps(frame):
        return UNKNOWN
    if len(callees) > _MOST_GUESSES and frame.machine.economy.is_worn_file(frame.path) and not _arms(arguments):
        callees = join(tuple([atom for atom in callees if not _skips(frame, atom, arguments.everything())]), LOST)
    if len(callees) > 1:
        frame.machine.steps += len(callees) >> 1
    for callee in callees if len(callees) < 3 else _likely(callees, arguments):
        if type(callee) is Func:
            passed = arguments.after(LOST) if callee.code.receiver == "this" else arguments
            result = frame.machine.invoke(frame, callee, passed, site)
        elif type(callee) is Bound:
            passed = arguments if callee.function.code.receiver == "none" else arguments.after(callee.receivers)
            result = frame.machine.invoke(frame, callee.function, passed, site)
        elif type(callee) is Obj and callee.kind == "module" and frame.machine.keys_are_members:
            result = call(
                frame, tuple([a for a in callee.cell("default").read(frame) if a is not callee]), arguments, site
            )
        elif type(callee) is Api:
            result = library.call(frame, callee, arguments, site, decorator)
        elif type(callee) is Obj and callee.kind == "class":
            result = classes.construct(frame, callee, arguments, site)
        elif type(callee) is Obj and callee.kind == "instance":
            methods = members.get(frame, (callee,), "__call__", site)
            result = call(frame, tuple([m for m in methods if type(m) is not Obj]), arguments, site, decorator)
        elif type(callee) is Unknown or type(callee) is Input:
            result = call_unknown(frame, (callee,), arguments, site, decorator)
            if is_lost(callee):
                frame.machine.lenders.note_lost_call(frame, arguments)
                result = join(result, LOST)
        else:
            continue
        found = join(found, result)
    # A decorator that we cannot find must not make the function vanish.
    return arguments.at(0) if decorator and not callees else found


def _arms(arguments: Arguments) -> bool:
    """Whether these would give even idle code something to act with."""
    return any(type(atom) is Api and atom.route.capabilities for atom in arguments.everything())


def _skips(frame: Frame, callee: Atom, passed: list[Atom]) -> bool:
    """Skips a call that is only a guess, if it is of idle code in a file that has cost too much."""
    if type(callee) is not Func and type(callee) is not Bound:
        return False
    function = members.function_of(callee)
    relevance = frame.machine.relevance
    if not frame.machine.economy.is_worn_file(function.closure.path):
        return False
    if relevance.is_potent(function) if frame.is_sketchy else not relevance.is_idle(function):
        return False
    frame.machine.debts.skip(function.code, passed)
    return True


def construct(frame: Frame, callees: Values, arguments: Arguments, site: Site) -> Values:
    found = call(frame, tuple([atom for atom in callees if type(atom) not in (Func, Bound)]), arguments, site)
    for atom in callees:
        if type(atom) is Func or type(atom) is Bound:
            found = join(found, properties.construct(frame, members.function_of(atom), arguments, site))
    return found


def _likely(callees: Values, arguments: Arguments) -> list[Atom]:
    apis: dict[Route, list[Api]] = {}
    for callee in callees:
        if type(callee) is Api:
            apis.setdefault(callee.route, []).append(callee)
    merged = [api for group in apis.values() for api in (group if len(group) < 3 else [merge_apis(group)])]
    return [*(each for each in callees if type(each) is not Api and _accepts(each, arguments)), *merged]


def _accepts(callee: Atom, arguments: Arguments) -> bool:
    """False where the call could only raise, which rules out most of a set of candidates."""
    function = callee.function if type(callee) is Bound else callee
    if type(function) is not Func or function.code.receiver != "first":
        return True
    parameters = function.code.parameters
    kinds = [parameter.kind for parameter in parameters]
    given = len(arguments.positional) + (type(callee) is Bound)
    if given - 1 > kinds.count("positional") and "rest" not in kinds:  # One may be a guess at a spread's first.
        return False
    passed = {name for name, _ in arguments.keywords}
    required = [p for p in parameters[given:] if p.kind == "positional" and p.default is None]
    return bool(arguments.more or arguments.more_keywords) or all(p.name.id in passed for p in required)


def call_unknown(frame: Frame, sources: Values, arguments: Arguments, site: Site, decorator: bool) -> Values:
    """A call into code that we do not read. Its result derives from `sources` and the arguments."""
    if decorator:
        return present(arguments.at(0))
    result = hand_over(frame, arguments, site, sources)
    if len(arguments.positional) == 1 and not arguments.keywords:  # It may be a decorator, applied by a call.
        return result + tuple([atom for atom in arguments.positional[0] if type(atom) is Func])
    return result


def hand_over(frame: Frame, arguments: Arguments, site: Site, sources: Values = ()) -> Values:
    """Assume that functions among the arguments get called. Returns data derived from everything."""
    passed = arguments.everything()
    let_act(frame, passed, site, sources)
    return derive(frame, [*passed, *sources])


def let_act(frame: Frame, passed: list[Atom], site: Site, sources: Values = ()) -> None:
    active = () if all_scalars(passed) else active_in(frame, passed)
    if not active or not frame.machine.is_loaded(frame):
        return
    data = derive(frame, [*passed, *sources])
    for atom in dict.fromkeys(active):
        if type(atom) is not Api:
            if _skips(frame, atom, []):
                continue
            if frame.machine.economy.row is not None:
                continue  # It is being described to the SDK. If it is no handler, the sweep calls it.
            call(frame, (atom,), Arguments(more=data, more_keywords=UNKNOWN), site)
        elif atom.route.acts_when_called:
            if (atom, data, site) not in frame.handed_over:  # A partial can hold others, and in the end itself.
                frame.handed_over |= {(atom, data, site)}
                call(frame, (atom,), Arguments(more=data), site)
        elif atom.route.is_environment:
            library.call_listed(frame, atom, "__iter__", NO_ARGUMENTS, site)


def is_ignorable(frame: Frame, receivers: Values, name: str) -> bool:
    """Whether a method call can matter only through its result."""
    if name in frame.machine.catalog.language.function_methods:
        return False
    for receiver in receivers:
        if type(receiver) is Api:
            route = receiver.route.member(name)
            if not route.is_inert_call or route.nodes or name.startswith("__") or receiver.recall(name):
                return False
            if frame.machine.named[route.package, name].read(frame):  # The target has replaced it.
                return False
        elif type(receiver) is not Unknown or _data_method(frame, name) or (receiver.lost and _guesses(frame, name)):
            return False
    return not members.stray(frame, name)


def _data_method(frame: Frame, name: str) -> bool:
    return frame.machine.data_methods.member(name).on_call.listed


def note_method(frame: Frame, owner: Obj, name: str) -> None:
    owners = frame.machine.named["methods", name]
    if len(owners.values) <= _MOST_GUESSES:  # One too many is all that a guess needs to know.
        owners.enrol(owner)


def _guesses(frame: Frame, name: str) -> Values:
    owners = frame.machine.named["methods", name].read(frame)
    return owners if len(owners) <= _MOST_GUESSES and not name.startswith("__") else ()


def call_method(
    frame: Frame, receivers: Values, name: str, arguments: Arguments, site: Site, decorator: bool = False
) -> Values:
    data: list[Atom] = []
    others: list[Atom] = []
    apis: dict[Route, list[Api]] = {}
    found: Values = ()
    is_of_functions = name in frame.machine.catalog.language.function_methods
    for receiver in receivers:
        if type(receiver) in DATA_TYPES or (is_of_functions and _is_function(receiver, name)):
            data.append(receiver)
        elif type(receiver) is Api:
            apis.setdefault(receiver.route, []).append(receiver)
        elif type(receiver) is Super:
            found = join(found, classes.call_inherited(frame, receiver, name, arguments, site))
        elif type(receiver) is Obj and _is_container(frame, receiver, name, site):
            data.append(receiver)
        elif receiver is not None and receiver is not ABSENT:
            others.append(receiver)
    registrations = frame.machine.registrations
    for group in apis.values():
        found = join(found, library.call_member(frame, merge_apis(group), name, arguments, site, decorator))
    if others:
        callees = members.get(frame, tuple(others), name, site)
        found = join(found, call(frame, callees, arguments, site, decorator))
    if data and _data_method(frame, name):
        found = join(found, call_data_method(frame, tuple(data), name, arguments, site))
        # An unknown receiver may be no container at all, as in `router.get(path, handler)`.
        if len(arguments.positional) > 1 and frame.machine.keys_are_members and Unknown in map(type, data):
            let_act(frame, [atom for atom in arguments.positional[-1] if _is_uncalled(frame, atom)], site)
    elif data and registrations == frame.machine.registrations:  # A handler is not also called here and now.
        found = join(found, call_unknown(frame, tuple(data), arguments, site, decorator))
        if any(type(atom) is Unknown for atom in data):
            found = join(found, call(frame, members.stray(frame, name), arguments, site))
        if any(map(is_lost, data)):
            frame.machine.lenders.note_lost_call(frame, arguments, name)
            found = join(found, _call_by_name(frame, name, arguments, site))
    return arguments.at(0) if decorator and not found else found


def _is_uncalled(frame: Frame, atom: Atom) -> bool:
    return type(atom) is Func and all(callee.function is not atom for callee in frame.calls)


def _is_function(atom: Atom, method: str) -> bool:
    if type(atom) is Api:
        route = atom.route
        return not route.member(method).exact and (route.parent is not None or route.on_call.listed)
    return type(atom) is Func or type(atom) is Bound


def _is_container(frame: Frame, obj: Obj, name: str, site: Site) -> bool:
    if containers.is_record(obj):
        is_built_in = _data_method(frame, name)
        return is_built_in and not (frame.machine.keys_are_members and properties.own_method(frame, obj, name, site))
    # A typed dictionary, or a subclass of a built-in container.
    info = obj.classes
    return (
        obj.kind == "instance"
        and info is not None
        and any(base.route.member("__container__").on_read.listed for base in info.library_bases)
        and _data_method(frame, name)
        and not classes.defines(info, name)
    )


def call_data_method(frame: Frame, receivers: Values, name: str, arguments: Arguments, site: Site) -> Values:
    route = frame.machine.data_methods.member(name)
    if not route.on_call.listed:
        return derive(frame, [*receivers, *arguments.everything()])
    if route.on_call.only_compute:
        return library.compute(frame, route, receivers, arguments, site) or ()
    invocation = selecting.Invocation(frame, Api(route), arguments, site, receivers)
    if route.on_call.effects:
        effects.apply(invocation, route.on_call.effects)
    return library.apply_flows(invocation, route.on_call) or ()


def _call_by_name(frame: Frame, name: str, arguments: Arguments, site: Site) -> Values:
    """An unknown receiver may be one of the project's own objects. A library's methods are never guessed."""
    found = LOST
    for owner in _guesses(frame, name):
        if type(owner) is Obj and owner.classes and (instances := owner.classes.instances.read(frame)):
            found = join(found, call(frame, members.get(frame, instances, name, site), arguments, site))
    return unique(atom for atom in found if atom not in NONE)

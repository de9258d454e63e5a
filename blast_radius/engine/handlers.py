"""Calls the functions that a server hands to its SDK, the way the SDK would."""

from blast_radius import ir
from blast_radius.engine import binding, calls, containers, members
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import UNKNOWN, Api, Arguments, Atom, Input, Values, present
from blast_radius.engine.widening import join

# In an entry row's `arguments`, these stand for the called tool's name and the mapping of its arguments.
_NAME, _ARGUMENTS = "<name>", "<arguments>"


def call_by_signature(frame: Frame, handler: Atom, tool: int, site: Site) -> Values:
    """Each parameter that the SDK does not fill itself is an argument that the model chooses."""
    if type(handler) is Obj and handler.kind == "instance":
        methods = members.get(frame, (handler,), "__call__", site)
        return tuple([atom for method in methods for atom in call_by_signature(frame, method, tool, site)])
    keywords: dict[str, Values] = {}
    functions = members.unwrapped(frame, (handler,))
    takes_any = not functions
    for function in functions:
        for parameter, default in zip(function.code.parameters, function.defaults, strict=True):
            takes_any |= parameter.kind == "keywords"
            is_receiver = parameter is function.code.parameters[0] and _is_method(function)
            if parameter.kind in ("positional", "keyword") and not is_receiver and not _is_injected(default):
                values = _argument(frame, function, parameter, default, tool)
                keywords[parameter.name.id] = join(keywords.get(parameter.name.id, ()), values)
    rest: Values = (Input(tool, ""),) * takes_any
    return calls.call(frame, (handler,), Arguments((), tuple(keywords.items()), (), rest), site)


def _is_method(function: Func) -> bool:
    scope = function.closure.scope
    return scope is not None and scope.kind == "class" and function.code.parameters[0].name.id in ("self", "cls")


def _is_injected(default: Values) -> bool:
    return any(type(atom) is Api and atom.recall("injected") for atom in default)


def _argument(frame: Frame, function: Func, parameter: ir.Parameter, default: Values, tool: int) -> Values:
    annotation = parameter.annotation
    notes = binding.annotation_of(frame, annotation, function.closure) if annotation else ()
    aliases = [a for note in notes + default if type(note) is Api for a in note.recall("alias") if type(a) is str]
    chosen = (Input(tool, aliases[0] if aliases else parameter.name.id),)
    values = binding.as_annotated(frame, chosen, annotation, function.closure)
    # The model may also leave it out.
    fallback = present(binding.stands_for(frame, default, function.code))
    return join(values, tuple([atom for atom in fallback if type(atom) is not int and type(atom) is not bool]))


def call_by_template(frame: Frame, handler: Atom, template: Values, name: Values, tool: int, site: Site) -> Values:
    """Call with the positional arguments that the rule spells out."""
    elements = containers.elements(frame, template, site)
    positional = tuple([_filled(frame, values, name, tool, site) for values, _ in elements])
    return calls.call(frame, (handler,), Arguments(positional), site)


def _filled(frame: Frame, values: Values, name: Values, tool: int, site: Site) -> Values:
    found: list[Atom] = []
    for atom in values:
        if atom == _NAME:
            found += name
        elif atom == _ARGUMENTS:
            found.append(Input(tool, ""))
        elif type(atom) is Obj and atom.kind == "mapping":
            copy = frame.allocate(atom, "mapping")
            for keys, inner, _ in containers.pairs(frame, (atom,), site):
                containers.store(frame, copy, keys, _filled(frame, inner, name, tool, site))
            found.append(copy)
        else:
            found.append(atom)
    return tuple(found) or UNKNOWN

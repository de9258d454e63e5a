"""Evaluates expressions."""

import re
from collections.abc import Callable
from typing import Any

from blast_radius import ir
from blast_radius.engine import (
    binding,
    calls,
    choices,
    classes,
    containers,
    crowds,
    members,
    modules,
    properties,
    statements,
    text,
)
from blast_radius.engine.flow import derive
from blast_radius.engine.frames import START_UP, Frame
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import (
    ABSENT,
    LOST,
    NO_ARGUMENTS,
    PLAIN,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Text,
    Values,
    all_scalars,
    blur,
    present,
)
from blast_radius.engine.widening import join, unique

_PROSE = re.compile(r"[\s#*-]*[A-Z][a-z]+:? [A-Za-z]+[ :]|\s*(#+ |\*\*|- |\| )")


def evaluate(frame: Frame, node: ir.Expression) -> Values:
    return _EVALUATORS[type(node)](frame, node)


def evaluate_for_effects(frame: Frame, node: ir.Expression) -> None:
    """Nothing reads its value, so text and records need not be built."""
    if type(node) is ir.Call:
        evaluate_call(frame, node, wanted=False)
    elif type(node) is ir.Opaque:
        for child in node.children:
            evaluate_for_effects(frame, child)
    elif type(node) is not ir.Const and type(node) is not ir.Name:
        evaluate(frame, node)


def owner_of(frame: Frame, name: ir.Name) -> Frame:
    for _ in range(name.depth):
        assert frame.closure
        frame = frame.closure
    return frame


def _const(frame: Frame, node: ir.Const) -> Values:
    return (node.value,)


def _name(frame: Frame, node: ir.Name) -> Values:
    if node.tracked and (values := frame.locals.get(node.id)) is not None and not node.ambient:
        return values
    if not node.shared:
        return ()
    owner = frame
    for _ in range(node.depth):
        owner = owner.closure  # type: ignore[assignment]
    scope = owner.scope or owner.own_scope()
    cell = scope.cells.get(node.id) or scope.cell(node.id)
    values = frame.locals.get(node.id) if node.tracked else None
    if not values:
        cell.readers[frame] = None
        values = cell.values
    if (values and not node.ambient) or scope.kind == "scope":
        return values
    if not values and not scope.source and scope.kind == "module" and node.id in frame.machine.builtins:
        return frame.machine.builtins[node.id]
    return join(values, modules.ambient(frame, node.id, bool(values)))


def _import(frame: Frame, node: ir.Import) -> Values:
    found = modules.import_module(frame, node.module)
    if node.wildcard:
        frame.module_frame().own_scope().add_source(found)
    return found


def _get(frame: Frame, node: ir.Get) -> Values:
    owners, key = _EVALUATORS[type(node.object)](frame, node.object), node.key
    if not node.item and type(key) is ir.Const:
        found = members.get(frame, owners, name := str(key.value), node)
        return properties.or_undefined(found, owners, (name,)) if frame.machine.keys_are_members else found
    keys = _EVALUATORS[type(key)](frame, key) if key else UNKNOWN
    if frame.machine.keys_are_members:
        return properties.or_undefined(properties.get_item(frame, owners, keys, node), owners, keys)
    return (containers.get_item if node.item else members.get_computed)(frame, owners, keys, node)


def evaluate_call(frame: Frame, node: ir.Call, wanted: bool = True) -> Values:
    callee = node.callee
    if type(callee) is ir.Get and not callee.item and type(callee.key) is ir.Const and not node.constructs:
        receivers, name = _EVALUATORS[type(callee.object)](frame, callee.object), str(callee.key.value)
        if frame.machine.dependencies.files:
            frame.machine.dependencies.note_call(receivers, name)
        if not wanted and calls.is_ignorable(frame, receivers, name):
            return _skim(frame, node)
        return calls.call_method(frame, receivers, name, _arguments(frame, node), node, node.decorator)
    callees = _EVALUATORS[type(callee)](frame, callee)
    if not wanted and callees:
        for atom in callees:
            if type(atom) is not Api or not atom.route.is_inert_call:
                break
        else:
            return _skim(frame, node)
    if node.constructs:
        return calls.construct(frame, callees, _arguments(frame, node), node)
    return calls.call(frame, callees, _arguments(frame, node), node, node.decorator)


def _skim(frame: Frame, node: ir.Call) -> Values:
    """A call, such as one that logs, whose text nobody reads: look for effects but build nothing."""
    atoms: list[Atom] = []
    for argument in (*node.positional, *[value for _, value in node.keywords]) if node.keywords else node.positional:
        if type(argument) is ir.Concat:
            for part in argument.parts:
                for atom in () if type(part) is ir.Const else _EVALUATORS[type(part)](frame, part):
                    if type(atom) is Api and atom.route.is_environment:
                        atoms.append(atom)
        elif type(argument) is not ir.Const:
            atoms += _EVALUATORS[type(argument)](frame, argument)
    if not all_scalars(atoms):
        calls.let_act(frame, atoms, node)
    return ()


def _argument(frame: Frame, node: ir.Expression) -> Values:
    if type(node) is ir.Const:
        return UNKNOWN if frame.context > START_UP and _is_prose(node) else (node.value,)
    values = _EVALUATORS[type(node)](frame, node)
    if frame.is_in_bundle:
        values = crowds.thinned(frame, values)
    return join(values, LOST) if frame.is_final and type(node) is not ir.Function else values


def _arguments(frame: Frame, node: ir.Call) -> Arguments:
    if not node.keywords and len(node.positional) < 2:
        if not node.positional:
            return NO_ARGUMENTS
        if type(node.positional[0]) is not ir.Spread:
            return Arguments((_argument(frame, node.positional[0]),))
    positional: list[Values] = []
    more: Values = ()
    for argument in node.positional:
        if type(argument) is ir.Spread:
            more = containers.spread(frame, evaluate(frame, argument.value), positional, more, node)
        elif more:
            more = join(more, evaluate(frame, argument))
        else:
            positional.append(_argument(frame, argument))
    if not node.keywords:
        return Arguments(tuple(positional), (), more)
    keywords: dict[str, Values] = {}
    more_keywords: Values = ()
    for name, argument in node.keywords:
        if type(argument) is ir.Spread:
            rest = containers.spread_keywords(frame, evaluate(frame, argument.value), keywords, node)
            more_keywords = join(more_keywords, rest)
        else:
            keywords[name] = _argument(frame, argument)
    return Arguments(tuple(positional), tuple(keywords.items()), more, more_keywords)


def _concat(frame: Frame, node: ir.Concat) -> Values:
    parts = [(part.value,) if type(part) is ir.Const else _EVALUATORS[type(part)](frame, part) for part in node.parts]
    if frame.context != START_UP and node.parts and _is_prose(node.parts[0]):
        return derive(frame, [atom for values in parts for atom in values])
    return text.concat(frame, parts)


def _is_prose(node: ir.Expression) -> bool:
    """A sentence is no host, path or program. To take it as unknown text is safe, and lets calls be shared."""
    words = node.value if type(node) is ir.Const else None
    return type(words) is str and " " in words and _PROSE.match(words) is not None


def _operate(frame: Frame, node: ir.Operate) -> Values:
    operands = [evaluate(frame, operand) for operand in node.operands]
    if node.operator == "enter":
        return members.enter(frame, operands[0], node)
    if node.operator == "number":
        return PLAIN
    if node.operator == "default":
        return properties.default_export(frame, operands[0], node)
    if node.operator == "typeof":
        return properties.type_names(operands[0])
    if node.operator == "slice":
        return containers.get_slice(frame, operands[0], operands[1:], node)
    result = operands[0]
    if node.in_place and any(_overloads(atom, f"__i{node.operator}__") for atom in result):
        calls.call_method(frame, result, f"__i{node.operator}__", Arguments((operands[1],)), node)
        return result
    if node.in_place and (records := tuple(filter(containers.is_record, result))):  # Whoever else holds it sees this.
        calls.call_data_method(frame, records, f"__i{node.operator}__", Arguments((operands[1],)), node)
        if len(records) == len(result):
            return records
    for right in operands[1:]:
        result = _add(frame, result, right, node) if node.operator == "add" else _apply(frame, result, right, node)
    return result


def _add(frame: Frame, left: Values, right: Values, node: ir.Operate) -> Values:
    if not frame.machine.keys_are_members and any(type(a) is Obj and a.kind == "list" for a in left + right):
        both = frame.allocate((node, left if len(node.operands) > 2 else ()), "list")
        containers.extend(frame, both, left, node)
        containers.extend(frame, both, right, node)
        return (both,)
    if any(type(atom) is int for atom in left + right) and not any(type(atom) in (str, Text) for atom in left + right):
        return (blur(left + right),)
    special = tuple([atom for atom in left if _overloads(atom, "__add__")])
    plain = tuple([atom for atom in left if atom not in special]) if special else left
    joined = text.concat(frame, [plain, right]) if plain or not special else ()
    return join(joined, calls.call_method(frame, special, "__add__", Arguments((right,)), node)) if special else joined


def _overloads(atom: Atom, method: str) -> bool:
    if type(atom) is Api:
        return atom.route.member(method).on_call.listed
    return type(atom) is Obj and atom.classes is not None and classes.defines(atom.classes, method)


def _apply(frame: Frame, left: Values, right: Values, node: ir.Operate) -> Values:
    method, reflected = f"__{node.operator}__", f"__r{node.operator}__"
    found: list[Atom] = []
    special = tuple([atom for atom in left if _overloads(atom, method)])
    if special:
        found += calls.call_method(frame, special, method, Arguments((right,)), node)
    plain = tuple([atom for atom in left if atom not in special])
    if present(plain) or not special:
        if mirrored := tuple([atom for atom in right if _overloads(atom, reflected)]):
            found += calls.call_method(frame, mirrored, reflected, Arguments((plain,)), node)
        if not mirrored or len(mirrored) < len(present(right)):
            found += calls.call_data_method(frame, plain, method, Arguments((right,)), node)
    return unique(found)


def _record(frame: Frame, node: ir.Record) -> Values:
    record = frame.allocate(node, "list" if node.keys is None else "mapping")
    for index, value in enumerate(node.values):
        if type(value) is ir.Spread:
            add_all = containers.extend if node.keys is None else containers.update
            add_all(frame, record, evaluate(frame, value.value), value)
            continue
        keys = _EVALUATORS[type(node.keys[index])](frame, node.keys[index]) if node.keys else ()
        values = _EVALUATORS[type(value)](frame, value)
        containers.store(frame, record, keys, values) if node.keys else containers.append(frame, record, values)
        if len(values) <= 2 and Api in map(type, values):
            record.arm(values)
    return (record,)


def _function(frame: Frame, node: ir.Function) -> Values:
    defaults = tuple([evaluate(frame, p.default) if p.default else (ABSENT,) for p in node.parameters])
    key = (node, frame.iteration) if frame.iteration else node
    function = frame.made.get(key)
    if not isinstance(function, Func):
        function = frame.made[key] = Func(node, frame, defaults)
    elif function.defaults != defaults:
        cells = [frame.machine.named[function, index] for index in range(len(defaults))]
        for cell, old, new in zip(cells, function.defaults, defaults, strict=True):
            cell.add(join(old, new))
        if (grown := tuple([cell.values for cell in cells])) != function.defaults:
            function.defaults = grown
            frame.machine.named[function].wake()
    frame.defined.append(function)
    for annotation in (*[parameter.annotation for parameter in node.parameters], node.returns):
        if annotation and annotation.makes_calls:
            binding.annotation_of(frame, annotation, frame)
    return (function,)


def _typed(frame: Frame, node: ir.Typed) -> Values:
    return binding.as_annotated(frame, evaluate(frame, node.value), node.annotation, frame)


def _block(frame: Frame, node: ir.Block) -> Values:
    statements.run_block(frame, node.body)
    return evaluate(frame, node.value)


def _opaque(frame: Frame, node: ir.Opaque) -> Values:
    if not node.children:
        return UNKNOWN
    return derive(frame, [atom for child in node.children for atom in evaluate(frame, child)])


_EVALUATORS: dict[type, Callable[[Frame, Any], Values]] = {
    ir.Const: _const,
    ir.Name: _name,
    ir.Import: _import,
    ir.Get: _get,
    ir.Spread: lambda frame, node: evaluate(frame, node.value),
    ir.Call: evaluate_call,
    ir.Concat: _concat,
    ir.Operate: _operate,
    ir.Record: _record,
    ir.Function: _function,
    ir.Class: lambda frame, node: classes.define(frame, node),
    ir.Typed: _typed,
    ir.Test: lambda frame, node: choices.test(frame, node),
    ir.Either: lambda frame, node: choices.either(frame, node),
    ir.Block: _block,
    ir.Opaque: _opaque,
}

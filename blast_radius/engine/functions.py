"""The closed list of functions that selectors can call. `docs/writing-rules.md` describes each."""

from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING

from blast_radius.catalog.selectors import Selector
from blast_radius.engine import (
    binding,
    calls,
    choices,
    command_lines,
    containers,
    library,
    members,
    modules,
    paths,
    selecting,
    text,
)
from blast_radius.engine.flow import derive, survey
from blast_radius.engine.heap import Func, Obj
from blast_radius.engine.values import (
    ABSENT,
    NONE,
    PLAIN,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Bound,
    Env,
    Super,
    Values,
    present,
    unknown,
)
from blast_radius.engine.widening import join, make_api, unique

if TYPE_CHECKING:
    from blast_radius.engine.selecting import Invocation
from blast_radius.engine import collecting
from blast_radius.engine.uses import Use

_VARIADIC = frozenset({"rest", "keywords", "named", "spread", "spread_keywords"})
_NUMBERS = count()


def compile_call(selector: Selector) -> "selecting.Compiled":
    function, number = _FUNCTIONS[selector.name], next(_NUMBERS)
    operands = [selecting.compile_selector(operand) for operand in selector.operands]

    def simple(invocation: "Invocation") -> Values:
        selected = []
        for operand in operands:
            values = operand(invocation)
            selected.append(selecting.given(values) if ABSENT in values else values)
        return function(Use(invocation, number, selected))

    def general(invocation: "Invocation") -> Values:
        use = Use(invocation, number, [])
        for operand, compiled in zip(selector.operands, operands, strict=True):
            use.add(invocation, operand, compiled)
        return function(use)

    if selector == Selector("function", "generated"):
        return lambda _: PLAIN
    return simple if _VARIADIC.isdisjoint(operand.kind for operand in selector.operands) else general


def _env(use: Use) -> Values:
    listed = containers.values_of(use.frame, tuple(use.holders()), use.site) or present(use[0])
    names = text.texts(use.frame, listed) if listed else ()
    return unique([Env(name) if type(name) is str else derive(use.frame, (name,))[0] for name in names])


def _generated(use: Use) -> Values:
    origins = survey(use.frame, use.everything())
    return (unknown(origins, plain=True),) if origins else PLAIN


def _unknown(use: Use) -> Values:
    return derive(use.frame, use.everything())


def _bind(use: Use) -> Values:
    functions = [members.function_of(atom) if type(atom) is Bound else atom for atom in use[0]]
    receivers = present(use[1])

    def bound(function: Atom) -> Atom:
        if type(function) is Api and function.route.parent is use.frame.machine.data_methods:
            return make_api(function.route, {"receiver": receivers})
        return Bound(function, receivers) if type(function) is Func else function

    return unique(map(bound, functions) if receivers else functions)


def _string(use: Use) -> Values:
    return text.fold(use.frame, str(use[0][0]), use[1], use.operands[2:], use.sequence, use.site)


def _set(use: Use) -> Values:
    members.set_member(use.frame, use[0], text.texts(use.frame, use[1]), use[2], use.site)
    return NONE


def _fields(use: Use) -> Values:
    owners = use[0] or (use.frame.module_frame().own_scope(),)
    return unique([members.fields(use.frame, a) if type(a) is Api or _is_object(a) else a for a in owners])


def _is_object(atom: Atom) -> bool:
    return type(atom) is Obj and not containers.is_record(atom)


def _subclasses(use: Use) -> Values:
    children = [child for obj in use.holders() if obj.classes for child in obj.classes.subclasses.read(use.frame)]
    return use.sequence([((child,), False) for child in children])


def _instance(use: Use) -> Values:
    found: Values = ()
    for atom in present(use[1]):
        if type(atom) is Obj and atom.kind == "mapping":
            keywords: dict[str, Values] = {}
            more = containers.spread_keywords(use.frame, (atom,), keywords, use.site)
            made = calls.call(use.frame, use[0], Arguments((), tuple(keywords.items()), (), more), use.site)
        else:
            data = (atom,) if type(atom) is not Obj and type(atom) is not Api else derive(use.frame, (atom,))
            made = binding.cast(use.frame, data, use[0], use.site)
        found = join(found, made)
    return found


def _members(use: Use) -> Values:
    """The name and value of each member of an object that a predicate, if there is one, may accept."""
    use.is_view = True
    rows = [(_unknown(use), False)] * (len(use.holders()) < len(use[0]))
    for obj in use.holders():
        for name in members.names_in(use.frame, obj):
            values = members.get(use.frame, (obj,), name, use.site)
            if choices.truth(calls.call(use.frame, use[1], Arguments((values,)), use.site)) is not False:
                rows.append((use.sequence([((name,), True), (values, True)], (obj, name)), False))
    return use.sequence(rows)


def _modules_in(use: Use) -> Values:
    """A finder, a name and a flag for each module in the folders."""
    folders = containers.values_of(use.frame, tuple(use.holders()), use.site) or use[0]
    rows = []
    for name in modules.names_in_folders(use.frame, text.texts(use.frame, folders)):
        row = use.new("mapping", name)
        named = text.concat(use.frame, [present(use[1]) or ("",), (name,)])
        for key, values in ((0, UNKNOWN), (1, named), (2, UNKNOWN), ("name", named), ("ispkg", UNKNOWN)):
            containers.store(use.frame, row, (key,), values)
        rows.append(((row,), False))
    return use.sequence(list(rows))


def _option(use: Use) -> Values:
    """The variable that a command-line option fills: `--base-url` gives `base_url`."""
    names = [atom for values in use.in_order() for atom in values if type(atom) is str]
    names.sort(key=lambda name: (name.startswith("-"), not name.startswith("--")))
    return tuple([name.partition("/")[0].lstrip("-").replace("-", "_") for name in names[:1]]) or UNKNOWN


def _loaded(use: Use) -> Values:
    for atom in use[0]:
        if type(atom) is Api:
            library.note_use(use.frame, atom, use.site)
    return NONE


def _supply(use: Use) -> Values:
    for function in members.unwrapped(use.frame, use[0]):
        for name in use[1]:
            use.frame.machine.named[function.code, name].add(present(use[2]))
    return NONE


_FUNCTIONS: dict[str, Callable[[Use], Values]] = {
    **collecting.FUNCTIONS,
    "annotate": lambda use: binding.as_types(use.frame, use[0], use[1], use.site),
    "any": lambda use: unique(use.everything()),
    "bind": _bind,
    "call": lambda use: calls.call(use.frame, present(use[0]), use.arguments(1), use.site),
    "called": lambda use: UNKNOWN if use.route.last == "*" else (use.route.last,),
    "captured": lambda use: command_lines.captured(use),
    "command": lambda use: command_lines.command(use),
    "contains": lambda use: choices.contains(use.frame, use[0], use[1], use.site),
    "enter": lambda use: members.enter(use.frame, use[0], use.site),
    "env": _env,
    "expand": lambda use: text.expand_variables(use.frame, use[0]),
    "fields": _fields,
    "filename": lambda use: paths.filename(use.frame, use[0]),
    "files": lambda use: command_lines.files(use),
    "fold": lambda use: text.fold(use.frame, use.route.last, use[0], use.operands[1:], use.sequence, use.site),
    "foreign": lambda use: command_lines.foreign(use),
    "format": lambda use: text.format_braces(use.frame, use[0], use.arguments(1), use.site),
    "generated": _generated,
    "given": lambda use: tuple([atom for atom in use[0] if type(atom) is str]),
    "has_member": lambda use: choices.has_member(use.frame, use[0], use[1], use.site),
    "import": lambda use: modules.import_computed(use.frame, use[0], use[1], use.site, use.route.name),
    "include": lambda use: command_lines.include(use),
    "included": lambda use: command_lines.included(use),
    "instance": _instance,
    "is_callable": lambda use: choices.is_callable(use[0]),
    "is_instance": lambda use: choices.is_instance(use.frame, use[0], use[1], use.site),
    "is_subclass": lambda use: choices.is_subclass(use.frame, use[0], use[1]),
    "item": lambda use: containers.get_item(use.frame, use[0], use[1], use.site),
    "join": lambda use: text.join_with(use.frame, use[0], use[1], use.site),
    "last": lambda use: next(reversed(use.in_order()), NONE),
    "loaded": _loaded,
    "member": lambda use: members.get_computed(use.frame, use[0], use[1], use.site),
    "members": _members,
    "modules_in": _modules_in,
    "new": lambda use: (use.new("mapping"),),
    "none": lambda use: NONE,
    "option": _option,
    "options": lambda use: tuple([atom for atom in use.everything() if type(atom) is Obj and atom.kind != "list"]),
    "parent": lambda use: paths.parent(use.frame, use[0]),
    "path": lambda use: paths.join_paths(use.frame, use.in_order()),
    "percent": lambda use: text.format_percent(use.frame, use[0], use[1], use.site),
    "printed": lambda use: command_lines.printed(use),
    "regex_replace": lambda use: text.regex_replace(use.frame, use[0], use[1], use[2]),
    "resolved": lambda use: paths.resolved(use.frame, use[0]),
    "set": _set,
    "slice": lambda use: containers.get_slice(use.frame, use[0], [use[1] or NONE, use[2] or NONE, NONE], use.site),
    "string": _string,
    "stem": lambda use: paths.stem(use.frame, use[0]),
    "subclasses": _subclasses,
    "substitute": lambda use: text.format_dollars(use.frame, use[0], use.arguments(1)),
    "super": lambda use: tuple([Super(obj, use[1]) for obj in use.holders()]),
    "supply": _supply,
    "text": lambda use: text.concat(use.frame, use.in_order(), use.site),
    "unknown": _unknown,
    "url": lambda use: paths.join_url(use.frame, use[0], use[1]),
    "variables": lambda use: text.variables_in(use.frame, use[0]),
    "word_split": lambda use: command_lines.fields_of(use),
    "words": lambda use: command_lines.words(use),
}

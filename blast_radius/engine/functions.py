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
    members,
    modules,
    paths,
    selecting,
    text,
)
from blast_radius.engine.flow import derive, survey
from blast_radius.engine.heap import Frame, Func, Obj, ObjKind, Site
from blast_radius.engine.values import (
    ABSENT,
    DATA_TYPES,
    NONE,
    PLAIN,
    UNKNOWN,
    Api,
    Arguments,
    Atom,
    Bound,
    Env,
    Super,
    Unknown,
    Values,
    blur,
    join,
    present,
    unique,
    unknown,
)

if TYPE_CHECKING:
    from blast_radius.engine.selecting import Invocation

_VARIADIC = frozenset({"rest", "keywords", "named", "spread", "spread_keywords"})
_NUMBERS = count()


class _Use:
    """One use of a function in a selector, with its operands evaluated."""

    __slots__ = ("frame", "is_view", "keywords", "more", "more_keywords", "operands", "route", "selector", "site")

    def __init__(self, invocation: "Invocation", selector: int, operands: list[Values]) -> None:
        self.frame: Frame = invocation.frame
        self.site: Site = invocation.site
        self.route = invocation.api.route
        self.selector = selector
        self.operands = operands
        self.is_view = False
        """What it builds only shows another object, and must not be mixed with views of others."""
        self.more: Values = ()
        self.keywords: dict[str, Values] = {}
        self.more_keywords: Values = ()

    def add(self, invocation: "Invocation", operand: Selector, compiled: "selecting.Compiled") -> None:
        passed = invocation.arguments
        if operand.kind == "keywords":
            self.keywords.update(passed.keywords)
            self.more_keywords = join(self.more_keywords, passed.more_keywords)
        elif operand.kind == "rest":
            for values in passed.positional[operand.position :]:
                self._append(values)
            self.more = join(self.more, passed.more)
        else:
            values = selecting.given(compiled(invocation))
            if operand.kind == "named":
                self.keywords[operand.name] = values or (ABSENT,)
            elif operand.kind == "spread_keywords":
                rest = containers.spread_keywords(self.frame, values, self.keywords, self.site)
                self.more_keywords = join(self.more_keywords, rest)
            elif operand.kind == "spread":
                self.more = containers.spread(self.frame, values, self.operands, self.more, self.site)
            else:
                self._append(values)

    def _append(self, values: Values) -> None:
        if self.more:
            self.more = join(self.more, values)
        else:
            self.operands.append(values)

    def __getitem__(self, index: int) -> Values:
        return self.operands[index] if index < len(self.operands) else self.more

    def in_order(self, start: int = 0) -> list[Values]:
        return [values for values in (*self.operands[start:], self.more) if values]

    def everything(self) -> list[Atom]:
        keywords = [atom for values in self.keywords.values() for atom in values]
        return [atom for values in self.in_order() for atom in values] + keywords + list(self.more_keywords)

    def arguments(self, start: int) -> Arguments:
        return Arguments(tuple(self.operands[start:]), tuple(self.keywords.items()), self.more, self.more_keywords)

    def new(self, kind: ObjKind, tag: object = None) -> Obj:
        return self.frame.allocate((self.site, self.route, self.selector, tag), kind, own=self.is_view)

    def sequence(self, elements: list[tuple[Values, bool]], tag: object = None) -> Values:
        record = self.new("list", tag)
        for values, certain in elements:
            containers.append(self.frame, record, values, certain)
        return (record,)

    def holders(self) -> list[Obj]:
        return [atom for atom in self[0] if type(atom) is Obj]


def compile_call(selector: Selector) -> "selecting.Compiled":
    function, number = _FUNCTIONS[selector.name], next(_NUMBERS)
    operands = [selecting.compile_selector(operand) for operand in selector.operands]

    def simple(invocation: "Invocation") -> Values:
        return function(_Use(invocation, number, [selecting.given(operand(invocation)) for operand in operands]))

    def general(invocation: "Invocation") -> Values:
        use = _Use(invocation, number, [])
        for operand, compiled in zip(selector.operands, operands, strict=True):
            use.add(invocation, operand, compiled)
        return function(use)

    if selector == Selector("function", "generated"):
        return lambda _: PLAIN
    return simple if _VARIADIC.isdisjoint(operand.kind for operand in selector.operands) else general


def _env(use: _Use) -> Values:
    listed = containers.values_of(use.frame, tuple(use.holders()), use.site) or present(use[0])
    names = text.texts(use.frame, listed) if listed else ()
    return unique([Env(name) if type(name) is str else derive(use.frame, (name,))[0] for name in names])


def _generated(use: _Use) -> Values:
    origins = survey(use.frame, use.everything())
    return (unknown(origins, plain=True),) if origins else PLAIN


def _unknown(use: _Use) -> Values:
    return derive(use.frame, use.everything())


def _list(use: _Use) -> Values:
    return use.sequence([*((values, True) for values in use.operands), (use.more, False)])


def _each(use: _Use) -> Values:
    return use.sequence([(use[0], False)])


def _copy(use: _Use) -> Values:
    """A change to the copy must not show in the original, which other tools may share."""
    found = [atom for atom in use[0] if not containers.is_record(atom)]
    for kind, add_all in (("list", containers.extend), ("mapping", containers.update)):
        if originals := tuple([obj for obj in use.holders() if obj.kind == kind]):
            found.append(copy := use.new(originals[0].kind, kind))
            add_all(use.frame, copy, originals, use.site)
    return tuple(found)


def _some(use: _Use) -> Values:
    if all(type(atom) in DATA_TYPES for atom in use[0]):
        return (blur(use[0]),)
    return use.sequence([(values, False) for values, _ in containers.elements(use.frame, use[0], use.site)])


def _map(use: _Use) -> Values:
    elements = containers.worth_unrolling(use.frame, containers.elements(use.frame, use[1], use.site))
    others = (use[2],) if use[2] else ()
    return use.sequence(
        [(calls.call(use.frame, use[0], Arguments((values, *others)), use.site), sure) for values, sure in elements]
    )


def _filter(use: _Use) -> Values:
    """The elements that a predicate may accept."""
    use.is_view = True
    kept = []
    for values, certain in containers.worth_unrolling(use.frame, containers.elements(use.frame, use[1], use.site)):
        outcome = choices.truth(calls.call(use.frame, use[0], Arguments((values, PLAIN)), use.site))
        if outcome is not False:
            kept.append((values, certain and bool(outcome)))
    return use.sequence(kept)


def _visit(use: _Use) -> Values:
    """Call with each value and its key, after the third operand if there is one."""
    keyed = tuple([atom for atom in use[1] if type(atom) is Obj and atom.kind == "mapping"])
    others = containers.elements(use.frame, tuple([atom for atom in use[1] if atom not in keyed]), use.site)
    rows = [(values, keys) for keys, values, _ in containers.pairs(use.frame, keyed, use.site)]
    rows += [(values, PLAIN) for values, _ in containers.worth_unrolling(use.frame, others) if values]
    first = (use[2],) if use[2] else ()
    return unique(a for row in rows for a in calls.call(use.frame, use[0], Arguments((*first, *row)), use.site))


def _sequence(use: _Use) -> Values:
    """An argument that is a list or may be one, as opposed to options or a callback."""
    return tuple([a for a in use[0] if type(a) in DATA_TYPES or (type(a) is Obj and a.kind == "list")])


def _chain(use: _Use) -> Values:
    """Text is joined, and so are lists, to which anything else is added as an element."""
    if not use.holders():
        return text.concat(use.frame, use.in_order(), use.site)
    record = use.new("list")
    for values in use.in_order():
        lists = tuple([atom for atom in values if type(atom) is Obj and atom.kind == "list"])
        containers.extend(use.frame, record, lists, use.site)
        if others := tuple([atom for atom in values if atom not in lists]):
            containers.append(use.frame, record, others, certain=not lists and values is not use.more)
    return (record,)


def _bind(use: _Use) -> Values:
    functions = [members.function_of(atom) if type(atom) is Bound else atom for atom in use[0]]
    receivers = present(use[1])
    return unique([Bound(f, receivers) if type(f) is Func and receivers else f for f in functions])


def _inherit(use: _Use) -> Values:
    for record in use.holders():
        record.add_source(tuple([atom for atom in use[1] if type(atom) in (Obj, Api) and atom is not record]))
    return use[0]


def _string(use: _Use) -> Values:
    return text.fold(use.frame, str(use[0][0]), use[1], use.operands[2:], use.sequence, use.site)


def _lookup(use: _Use) -> Values:
    """An item, or the default where it may be missing."""
    owners, keys = use[0], use[1]
    if len(owners) == 1 and type(owners[0]) is Unknown:
        return join(owners, use[2] or NONE)
    found = containers.get_item(use.frame, owners, keys, use.site)
    cells = [owner.cells.get(key) if type(owner) is Obj else None for owner in owners for key in keys]
    return found if not keys or all(cell and cell.certain for cell in cells) else join(found, use[2] or NONE)


def _append(use: _Use) -> Values:
    for record in use.holders():
        containers.append(use.frame, record, use[1])
    return NONE


def _extend(use: _Use) -> Values:
    for record in use.holders():
        for values in use.in_order(1):
            containers.extend(use.frame, record, values, use.site)
    return use[0]


def _store(use: _Use) -> Values:
    for record in use.holders():
        containers.store(use.frame, record, use[1], use[2])
    return NONE


def _fill(use: _Use, record: Obj, start: int) -> None:
    for values in use.in_order(start):
        containers.update(use.frame, record, values, use.site)
    for name, values in use.keywords.items():
        containers.store(use.frame, record, (name,), values)
    containers.open_up(record, use.more_keywords)


def _update(use: _Use) -> Values:
    for record in use.holders():
        _fill(use, record, 1)
    return NONE


def _mapping(use: _Use) -> Values:
    record = use.new("mapping")
    _fill(use, record, 0)
    return (record,)


def _record(use: _Use) -> Values:
    """A tuple whose positions also have names."""
    record = use.new("mapping")
    listed = containers.values_of(use.frame, tuple(use.holders()), use.site) or use[0]
    names = [name for atom in listed if type(atom) is str for name in atom.replace(",", " ").split()]
    arguments = use.arguments(1)
    for index, name in enumerate(names):
        values = present(arguments.at(index) + arguments.named(name))
        for key in (index, name):
            containers.store(use.frame, record, (key,), values)
    return (record,) if names else _unknown(use)


def _shared(use: _Use) -> Values:
    return (use.frame.machine.container(use[0]),)


def _keys(use: _Use) -> Values:
    use.is_view = True
    if modules_or_objects := [obj for obj in use.holders() if not containers.is_record(obj)]:
        names = [name for obj in modules_or_objects for name in members.names_in(use.frame, obj)]
        return use.sequence([((name,), False) for name in names])
    return use.sequence([(keys, certain) for keys, _, certain in containers.pairs(use.frame, use[0], use.site)])


def _values(use: _Use) -> Values:
    use.is_view = True
    return use.sequence([(values, certain) for _, values, certain in containers.pairs(use.frame, use[0], use.site)])


def _items(use: _Use) -> Values:
    use.is_view = True
    found = containers.pairs(use.frame, use[0], use.site)
    return use.sequence([(use.sequence([(k, True), (v, True)], _tag(k)), certain) for k, v, certain in found])


def _tag(keys: Values) -> object:
    return keys if len(keys) == 1 and isinstance(keys[0], str | int) else "other"


def _zip(use: _Use) -> Values:
    columns = [containers.elements(use.frame, values, use.site) for values in use.in_order()]
    aligned = [column for column in columns if column and all(certain for _, certain in column)]
    pooled = [unique(atom for values, _ in column for atom in values) for column in columns]
    # Rows follow one column that is known in full, or else the last, whose elements stay apart.
    guide = min(aligned, key=len) if aligned else columns[-1] if columns else []
    rows = []
    for index, (_, certain) in enumerate(guide[:256]):
        row = [c[index][0] if c is guide or c in aligned else pool for c, pool in zip(columns, pooled, strict=True)]
        rows.append((use.sequence([(values, True) for values in row], index), certain))
    if len(guide) > len(rows):
        rows.append((use.sequence([(values, True) for values in pooled], "other"), False))
    return use.sequence(rows)


def _set(use: _Use) -> Values:
    members.set_member(use.frame, use[0], text.texts(use.frame, use[1]), use[2], use.site)
    return NONE


def _fields(use: _Use) -> Values:
    owners = use[0] or (use.frame.module_frame().own_scope(),)
    return unique([members.fields(use.frame, a) if type(a) is Api or _is_object(a) else a for a in owners])


def _is_object(atom: Atom) -> bool:
    return type(atom) is Obj and not containers.is_record(atom)


def _subclasses(use: _Use) -> Values:
    children = [child for obj in use.holders() if obj.classes for child in obj.classes.subclasses.read(use.frame)]
    return use.sequence([((child,), False) for child in children])


def _instance(use: _Use) -> Values:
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


def _members(use: _Use) -> Values:
    """The name and value of each member of an object that a predicate, if there is one, may accept."""
    use.is_view = True
    rows = [(_unknown(use), False)] * (len(use.holders()) < len(use[0]))
    for obj in use.holders():
        for name in members.names_in(use.frame, obj):
            values = members.get(use.frame, (obj,), name, use.site)
            if choices.truth(calls.call(use.frame, use[1], Arguments((values,)), use.site)) is not False:
                rows.append((use.sequence([((name,), True), (values, True)], (obj, name)), False))
    return use.sequence(rows)


def _modules_in(use: _Use) -> Values:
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


def _option(use: _Use) -> Values:
    """The variable that a command-line option fills: `--base-url` gives `base_url`."""
    names = [atom for values in use.in_order() for atom in values if type(atom) is str]
    names.sort(key=lambda name: (name.startswith("-"), not name.startswith("--")))
    return tuple([name.partition("/")[0].lstrip("-").replace("-", "_") for name in names[:1]]) or UNKNOWN


def _supply(use: _Use) -> Values:
    for function in members.unwrapped(use.frame, use[0]):
        for name in use[1]:
            use.frame.machine.named[function.code, name].add(present(use[2]))
    return NONE


_FUNCTIONS: dict[str, Callable[[_Use], Values]] = {
    "annotate": lambda use: binding.as_types(use.frame, use[0], use[1], use.site),
    "any": lambda use: unique(use.everything()),
    "append": _append,
    "bind": _bind,
    "call": lambda use: calls.call(use.frame, present(use[0]), use.arguments(1), use.site),
    "called": lambda use: UNKNOWN if use.route.last == "*" else (use.route.last,),
    "captured": lambda use: command_lines.captured(use),
    "chain": _chain,
    "command": lambda use: command_lines.command(use),
    "contains": lambda use: choices.contains(use.frame, use[0], use[1], use.site),
    "copy": _copy,
    "each": _each,
    "enter": lambda use: members.enter(use.frame, use[0], use.site),
    "env": _env,
    "expand": lambda use: text.expand_variables(use.frame, use[0]),
    "extend": _extend,
    "fields": _fields,
    "filename": lambda use: paths.filename(use.frame, use[0]),
    "files": lambda use: command_lines.files(use),
    "filter": _filter,
    "fold": lambda use: text.fold(use.frame, use.route.last, use[0], use.operands[1:], use.sequence, use.site),
    "foreign": lambda use: command_lines.foreign(use),
    "format": lambda use: text.format_braces(use.frame, use[0], use.arguments(1), use.site),
    "generated": _generated,
    "given": lambda use: tuple([atom for atom in use[0] if type(atom) is str]),
    "has_member": lambda use: choices.has_member(use.frame, use[0], use[1], use.site),
    "import": lambda use: modules.import_computed(use.frame, use[0], use[1], use.site, use.route.name),
    "include": lambda use: command_lines.include(use),
    "included": lambda use: command_lines.included(use),
    "inherit": _inherit,
    "instance": _instance,
    "is_callable": lambda use: choices.is_callable(use[0]),
    "is_instance": lambda use: choices.is_instance(use.frame, use[0], use[1], use.site),
    "is_subclass": lambda use: choices.is_subclass(use.frame, use[0], use[1]),
    "item": lambda use: containers.get_item(use.frame, use[0], use[1], use.site),
    "items": _items,
    "join": lambda use: text.join_with(use.frame, use[0], use[1], use.site),
    "keys": _keys,
    "last": lambda use: next(reversed(use.in_order()), NONE),
    "list": _list,
    "lookup": _lookup,
    "map": _map,
    "mapping": _mapping,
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
    "record": _record,
    "regex_replace": lambda use: text.regex_replace(use.frame, use[0], use[1], use[2]),
    "sequence": _sequence,
    "set": _set,
    "shared": _shared,
    "slice": lambda use: containers.get_slice(use.frame, use[0], [use[1] or NONE, use[2] or NONE, NONE], use.site),
    "some": _some,
    "string": _string,
    "stem": lambda use: paths.stem(use.frame, use[0]),
    "store": _store,
    "subclasses": _subclasses,
    "substitute": lambda use: text.format_dollars(use.frame, use[0], use.arguments(1)),
    "super": lambda use: tuple([Super(obj, use[1]) for obj in use.holders()]),
    "supply": _supply,
    "text": lambda use: text.concat(use.frame, use.in_order(), use.site),
    "unknown": _unknown,
    "update": _update,
    "url": lambda use: paths.join_url(use.frame, use[0], use[1]),
    "values": _values,
    "variables": lambda use: text.variables_in(use.frame, use[0]),
    "visit": _visit,
    "word_split": lambda use: command_lines.fields_of(use),
    "words": lambda use: command_lines.words(use),
    "zip": _zip,
}

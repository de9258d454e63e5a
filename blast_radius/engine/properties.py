"""Objects whose keys and members are one and the same, as in JavaScript: getters, receivers and prototypes."""

from blast_radius.engine import calls, classes, containers, library, members, removals
from blast_radius.engine.flow import derive
from blast_radius.engine.frames import START_UP, Frame
from blast_radius.engine.heap import CONSTRUCTORS, Func, Obj, Site
from blast_radius.engine.values import DATA_TYPES, LOST, PLAIN, Api, Arguments, Atom, Bound, Env, Text, Values
from blast_radius.engine.widening import join, unique

_PROTOTYPE = "prototype"
_DECISIVE = frozenset({str, int, bool, Text, Func, Bound})


def seen_through(frame: Frame, owner: Atom, stored: Values, site: Site) -> Values:
    """What reading a property gives: a getter's result, or a method that knows its receiver."""
    found: list[Atom] = []
    for atom in frame.machine.relevance.sketch(frame, stored) if frame.is_sketchy else stored:
        if type(atom) is Func and atom.code.receiver == "this":
            found.append(Bound(atom, (owner,)))
        elif type(atom) is Api and atom.memory and atom.memory[0][0] == "getter":
            found += calls.call(frame, atom.recall("getter"), Arguments(((owner,),)), site)
        else:
            found.append(atom)
    return tuple(found)


def or_undefined(found: Values, owners: Values, keys: Values) -> Values:
    """A missing property is no error. Without that alternative, a test of the others would rule out code that runs."""
    if not found or not _DECISIVE.issuperset(map(type, found)):
        return found
    is_of_data = Func not in map(type, found) and Bound not in map(type, found)
    return (*found, None) if any(_may_lack(owner, key, is_of_data) for owner in owners for key in keys) else found


def is_always_set(frame: Frame, owner: Obj) -> bool:
    """Whether a store here comes with every object that this one stands for."""
    return owner.guard is frame.guard or (frame.guard is frame and frame.label in CONSTRUCTORS)


def _may_lack(owner: Atom, key: Atom, is_of_data: bool) -> bool:
    if type(owner) is not Obj or owner.kind in ("module", "class") or owner.owner is not None:
        return owner is None
    cell = owner.cells.get(key)
    if cell is None or not cell.values:
        return not owner.source and not (owner.classes and type(key) is str and classes.defines(owner.classes, key))
    # Methods and getters are put in place by helpers, where we cannot tell that it always happens.
    return is_of_data and (owner.is_shrinking or not cell.certain) and Api not in map(type, cell.values)


def _by_kind(owners: Values) -> tuple[Values, Values]:
    """Those that hold items, and those that have members."""
    holders = tuple([atom for atom in owners if type(atom) in DATA_TYPES or containers.is_record(atom)])
    return holders, () if len(holders) == len(owners) else tuple([atom for atom in owners if atom not in holders])


def get_item(frame: Frame, owners: Values, keys: Values, site: Site) -> Values:
    holders, others = _by_kind(owners)
    found = containers.get_item(frame, holders, keys, site)
    found = seen_through(frame, holders[0], found, site) if holders else ()
    if Api in map(type, found) and frame.context <= START_UP and not all(type(key) in (str, int) for key in keys):
        found = _evaluated_here(frame, found, keys, site)
    if others and all(type(key) is int or key in PLAIN for key in keys):  # An index names no method.
        return join(found, containers.get_item(frame, others, keys, site))
    return join(found, members.get_computed(frame, others, keys, site)) if others else found


def _evaluated_here(frame: Frame, found: Values, keys: Values, site: Site) -> Values:
    """Many bundles look up built-ins in a table that has `eval`. It is taken as called here, and goes no further."""
    evaluators = tuple([atom for atom in found if type(atom) is Api and _only_evaluates(atom)])
    if not evaluators or not frame.machine.economy.is_worn_file(frame.path):
        return found
    calls.call(frame, evaluators, Arguments(more=derive(frame, keys)), site)
    return join(tuple([atom for atom in found if atom not in evaluators]), LOST)


def _only_evaluates(api: Api) -> bool:
    return api.route.acts_when_called and api.route.capabilities == {"dynamic-code"}


def set_item(frame: Frame, owners: Values, keys: Values, values: Values, site: Site) -> None:
    holders, others = _by_kind(owners)
    cut = [atom for atom in holders if type(atom) is Obj and atom.kind == "list"] if keys == ("length",) else []
    for array in cut:
        removals.remove(frame, array, ())
    containers.set_item(frame, tuple([atom for atom in holders if atom not in cut]), keys, values, site)
    members.set_member(frame, others, keys, values, site)


def own_method(frame: Frame, record: Obj, name: str, site: Site) -> bool:
    """Whether an object has something to call under this name, which then hides the built-in method."""
    if record.kind != "mapping":
        return False
    own = record.cell(name).read(frame)
    inherited = [each for each in record.source if type(each) is Obj and each is not record]
    return any(type(a) not in DATA_TYPES for a in own or containers.get_item(frame, tuple(inherited), (name,), site))


def default_export(frame: Frame, owners: Values, site: Site) -> Values:
    """Compilers disagree on whether `default` is the module or a member of it, so it is whichever exists."""
    found: list[Atom] = []
    for owner in owners:
        if type(owner) is Api and library.is_module_stage(owner):
            found.append(owner)
        elif type(owner) is Obj and owner.kind == "module":
            found += seen_through(frame, owner, owner.cell("default").read(frame), site) or (owner,)
        else:
            found += members.get(frame, (owner,), "default", site) or ((owner,) * containers.holds_code(owner))
    return unique(found)


def prototype_of(function: Func) -> Values:
    attributes = members.attributes_of(function)
    if not attributes.cell(_PROTOTYPE).values:
        attributes.write(_PROTOTYPE, (Obj("mapping"),))
    return attributes.cell(_PROTOTYPE).values


def construct(frame: Frame, function: Func, arguments: Arguments, site: Site) -> Values:
    """`new` on a plain function."""
    prototype_of(function)
    instance = frame.allocate((site, function), "mapping")
    instance.add_source(members.attributes_of(function).cell(_PROTOTYPE).read(frame))
    instance.holds_code = True
    returned = calls.call(frame, (Bound(function, (instance,)),), arguments, site)
    return unique([instance, *(atom for atom in returned if type(atom) in (Obj, Api, Func))])


def type_names(values: Values) -> Values:
    def name(atom: Atom) -> Values:
        if type(atom) is Env:
            return ("string", "undefined")
        if type(atom) is Obj:
            return ("function" if atom.kind == "class" else "object",)
        kinds = {str: "string", Text: "string", Func: "function", Bound: "function", int: "number", bool: "boolean"}
        return ("undefined", "object") if atom is None else (kinds[type(atom)],) if type(atom) in kinds else PLAIN

    return unique([each for atom in values for each in name(atom)]) or PLAIN

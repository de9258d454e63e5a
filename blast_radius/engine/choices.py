"""Decides tests where constants allow, and keeps track of the arms that were never taken."""

from collections.abc import Callable, Sequence

from blast_radius import ir
from blast_radius.engine import classes, containers, expressions, library, members
from blast_radius.engine.facts import Compared
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import (
    FALSE,
    MAYBE,
    OTHER_NAME,
    TRUE,
    Api,
    Arguments,
    Atom,
    Bound,
    Env,
    Text,
    Unknown,
    Values,
    is_stand_in,
)
from blast_radius.engine.widening import join, unique

_FEWEST_INDEXED_ARMS = 16
_CONSTANTS = frozenset({str, int, bool, type(None)})
_OF_FUNCTIONS = ("__annotations__", "__code__", "__dict__", "__module__", "__self__", "__signature__")


def what_follows(node: ir.Branch | ir.Try | ir.Exit) -> int:
    """The statements after this one count as one more of its arms."""
    return len(node.arms) if isinstance(node, ir.Branch) else 0


def takes(frame: Frame, node: ir.Node, arm: int, possible: bool) -> bool:
    """Whether to evaluate an arm. One that no activation takes is forced, so that no code goes unread."""
    bit = 1 << 2 * arm
    forced = frame.forced
    if not possible and forced is not None and (forced.get(node, 0) | ~frame.machine.covered.get(node, 0)) & bit:
        forced[node] = forced.get(node, 0) | bit
        possible = True
    frame.arms[node] = frame.arms.get(node, 0) | (bit if possible else bit << 1)
    return possible


def has_skipped_arm(node: ir.Node, own: int, covered: int) -> bool:
    """Each arm has two bits, taken and skipped. Arms after one that surely runs have neither."""
    count = len(node.arms) if isinstance(node, ir.Branch) else 0
    taken_bits = (4 ** (own.bit_length() // 2 + count + 1) - 1) // 3
    wanted = (own >> 1 & taken_bits) | (4**count - 1) // 3
    return bool(wanted & ~covered)


def candidate_arms(frame: Frame, node: ir.Branch) -> Sequence[int]:
    """The arms worth testing. A long chain of `name == "literal"` is looked up, so N tools cost N steps."""
    everything = range(len(node.arms))
    if len(node.arms) < _FEWEST_INDEXED_ARMS or frame.forced is not None:
        return everything
    indexes = frame.machine.arm_indexes
    subject, by_literal, others = indexes.get(node) or indexes.setdefault(node, _index_arms(node))
    values = expressions.evaluate(frame, subject) if subject else ()
    if len(values) != 1 or type(values[0]) is not str or OTHER_NAME in values[0]:
        return everything
    frame.arms.setdefault(node, 0)
    return sorted(by_literal.get(values[0], []) + others)


ArmIndex = tuple[ir.Name | None, dict[Atom, list[int]], list[int]]


def _index_arms(node: ir.Branch) -> ArmIndex:
    subject: ir.Name | None = None
    by_literal: dict[Atom, list[int]] = {}
    others: list[int] = []
    for index, (test, _) in enumerate(node.arms):
        match test:
            case ir.Test("==", (ir.Name() as name, ir.Const(literal))) if name.id == (subject or name).id:
                subject = name
                by_literal.setdefault(literal, []).append(index)
            case _:
                others.append(index)
    return subject, by_literal, others


def atom_truth(atom: Atom) -> bool | None:
    if type(atom) is Unknown:
        return None
    if type(atom) in _CONSTANTS:
        return bool(atom)
    if type(atom) is Func or type(atom) is Bound or (type(atom) is Obj and atom.kind in ("class", "module")):
        return True
    return True if type(atom) is Text and str in map(type, atom.parts) else None


def _is_given(atom: Atom) -> bool | None:
    return None if atom_truth(atom) is None else atom is not None


def truth(values: Values, of: Callable[[Atom], bool | None] = atom_truth) -> bool | None:
    if not values or (values is MAYBE and of is atom_truth):
        return None
    first = of(values[0])
    if first is not None:
        for atom in values[1:]:
            if of(atom) is not first:
                return None
    return first


def narrow(frame: Frame, node: ir.Expression, outcome: bool) -> None:
    """Drop the constants that a variable cannot have, given how a simple test came out."""
    if type(node) is ir.Name:
        if node.tracked and len(values := frame.locals.get(node.id, ())) > 1:
            _keep(frame, node, values, [atom for atom in values if atom_truth(atom) is not (not outcome)])
    elif type(node) is ir.Either:
        for operand in node.operands if node.operator == ("and" if outcome else "or") else ():
            narrow(frame, operand, outcome)
    elif type(node) is ir.Test:
        name, other = node.operands[0], node.operands[-1]
        if node.operator == "not":
            narrow(frame, name, not outcome)
        elif node.operator == "==" and type(name) is ir.Name and name.tracked and type(other) is ir.Const:
            values = frame.locals.get(name.id, ())
            if len(values) > 1:
                _keep(frame, name, values, [atom for atom in values if _equal(atom, other.value) is not (not outcome)])


def _keep(frame: Frame, name: ir.Name, values: Values, possible: list[Atom]) -> None:
    if 0 < len(possible) < len(values):
        frame.set_local(name.id, tuple(possible))


def _as_values(outcomes: set[bool | None]) -> Values:
    if len(outcomes) != 1 or None in outcomes:
        return MAYBE
    return TRUE if True in outcomes else FALSE


def test(frame: Frame, node: ir.Test) -> Values:
    left = expressions.evaluate(frame, node.operands[0])
    if node.operator == "not":
        outcome = truth(left)
        return MAYBE if outcome is None else FALSE if outcome else TRUE
    right = expressions.evaluate(frame, node.operands[1])
    if node.operator == "main":
        may_be_main = frame.path not in frame.machine.dependencies.files
        return MAYBE if may_be_main and frame.machine.is_loaded(frame) else FALSE
    if node.operator == "in":
        return contains(frame, right, left, node)
    if OTHER_NAME in left or OTHER_NAME in right:
        note_names(frame, left + right, node)
    if Unknown in map(type, left + right):
        return MAYBE
    return _as_values({_equal(first, second) for first in left for second in right})


def note_names(frame: Frame, names: Sequence[Atom], site: Site) -> None:
    literals = tuple([name for name in names if type(name) is str and OTHER_NAME not in name])
    frame.facts += [Compared(name, frame.path, site.line) for name in literals]
    if literals:
        frame.machine.named[Compared].wake()


def _equal(first: Atom, second: Atom) -> bool | None:
    if type(first) in _CONSTANTS:
        if type(second) in _CONSTANTS:
            return (
                None if type(first) is type(second) and (is_stand_in(first) or is_stand_in(second)) else first == second
            )
        first, second = second, first
    if type(first) is Obj and type(second) is Obj and first.kind == second.kind == "class":
        return first is second
    if second is None:
        return False if type(first) in (Obj, Func, Bound, Text) else None
    if type(first) is Text and type(second) is str and type(start := first.parts[0]) is str:
        return None if second.startswith(start) else False
    return None


def contains(frame: Frame, holders: Values, wanted: Values, site: Site) -> Values:
    return _as_values({_contains(frame, holder, wanted, site) for holder in holders})


def _contains(frame: Frame, holder: Atom, wanted: Values, site: Site) -> bool | None:
    if type(holder) is Api or (type(holder) is Obj and holder.kind == "instance"):
        members.call_protocol(frame, holder, "__contains__", Arguments((wanted,)), site)
        return None
    if type(holder) is Obj:
        for source in holder.source:
            if type(source) is Api:
                library.call_listed(frame, source, "__contains__", Arguments((wanted,)), site)
    if len(wanted) != 1 or type(wanted[0]) is not str:
        return None
    name = wanted[0]
    if type(holder) is str:
        return None if is_stand_in(holder) or is_stand_in(name) else name in holder
    if type(holder) is not Obj or holder.kind not in ("list", "mapping"):
        return None
    if type(holder.owner) is Obj and holder.owner.kind == "class":
        return bool(holder.owner.cell(name).read(frame))
    if holder.kind == "mapping" and OTHER_NAME not in name:
        cell = holder.cell(containers.as_key(frame, name))
        if cell.read(frame):
            return True if cell.certain and not holder.is_shrinking else None
        holder.opening.read(frame)
        return None if holder.loose or holder.source or holder.owner else False
    elements = containers.keys_or_elements(frame, holder, site)
    if name == OTHER_NAME:
        note_names(frame, [atom for values, _ in elements for atom in values], site)
    if (wanted, True) in elements and not holder.is_shrinking:
        return True
    return None if any(_equal(a, name) is not False for values, _ in elements for a in values) else False


def is_callable(values: Values) -> Values:
    def outcome(atom: Atom) -> bool | None:
        if type(atom) is Func or type(atom) is Bound:
            return True
        if type(atom) is Obj and atom.kind == "instance" and atom.classes and not atom.classes.library_bases:
            return classes.defines(atom.classes, "__call__")
        return False if _kind(atom) or isinstance(atom, int | Env) else None

    return _as_values(set(map(outcome, values)))


def has_member(frame: Frame, values: Values, names: Values, site: Site) -> Values:
    """Decided for the marks that decorators leave on functions; an object can have members that we never see."""

    def outcome(atom: Atom, name: Atom) -> bool | None:
        if type(name) is not str:
            return None
        if type(atom) is Func or type(atom) is Bound:
            return bool(members.get(frame, (atom,), name, site)) or (None if name in _OF_FUNCTIONS else False)
        return False if _kind(atom) and name[:1] == "_" and name[-2:] != "__" else None

    return _as_values({outcome(atom, name) for atom in values for name in names})


def is_subclass(frame: Frame, values: Values, bases: Values) -> Values:
    def outcome(atom: Atom, base: Atom) -> bool | None:
        if type(atom) is Obj and atom.classes and type(base) is Obj and base.classes:
            atom.classes.lookups.read(frame)
            return base.classes in atom.classes.order or (None if atom.classes.has_unknown_base else False)
        return False if _kind(atom) else None

    return _as_values({outcome(atom, base) for atom in values for base in bases})


def _kind(atom: Atom) -> str:
    """The kind of plain value that this surely is. A literal may also be a member of an enumeration."""
    if type(atom) is str or type(atom) is Text:
        return "text"
    if type(atom) is Obj:
        return atom.kind if atom.kind in ("list", "mapping") else ""
    return "nothing" if atom is None else "function" if type(atom) is Func or type(atom) is Bound else ""


def is_instance(frame: Frame, values: Values, types: Values, site: Site) -> Values:
    kinds = frame.machine.catalog.language.kinds
    listed = [t for a in types for t in (containers.values_of(frame, (a,), site) if containers.is_record(a) else (a,))]

    def outcome(atom: Atom, wanted: Atom) -> bool | None:
        kind = _kind(atom)
        if type(wanted) is Api and kind and wanted.route.name in kinds:
            # One kind can stand for several types, such as lists and tuples, so only a mismatch is sure.
            return None if kinds[wanted.route.name] == kind else False
        if type(wanted) is Obj and wanted.classes:
            if type(atom) is Obj and atom.classes and wanted.classes in atom.classes.order:
                return atom.kind == "instance" or None
            return False if kind in ("nothing", "function") else None
        return None

    each = [[outcome(atom, wanted) for wanted in listed] or [None] for atom in values]
    return _as_values({True if True in row else None if None in row else False for row in each})


def either(frame: Frame, node: ir.Either) -> Values:
    values = expressions.evaluate(frame, node.operands[0])
    holds = _is_given if node.operator == "else" else atom_truth
    outcome, guard, since = truth(values, holds), frame.guard, len(frame.assigned)
    is_sure = outcome is not None and frame.forced is None
    found: list[Atom] = []
    if node.operator == "if":
        for arm in (1, 2):
            if takes(frame, node, arm, outcome is not (arm == 2)):
                found += _operand(frame, node.operands[arm], is_sure)
    else:
        stops_on = node.operator != "and"
        for arm in range(1, len(node.operands)):
            if stops_on:
                found += [atom for atom in values if holds(atom) is not False]
            elif outcome is not True:
                found.append(False if bool in map(type, values) else None)
            if not takes(frame, node, arm, outcome is not stops_on):
                break
            is_sure = is_sure and outcome is not None
            values = _operand(frame, node.operands[arm], is_sure)
            outcome = truth(values, holds)
        else:
            found += values
    frame.guard = guard
    if not is_sure and len(frame.assigned) > since:  # What those operands assigned may be as it was.
        for name, before, _ in frame.assigned[since:]:
            if before and (now := frame.locals.get(name)) and len(both := join(now, before)) != len(now):
                frame.set_local(name, both)
    return unique(found)


def _operand(frame: Frame, node: ir.Expression, is_sure: bool) -> Values:
    if not is_sure and type(node) is not ir.Record:
        frame.guard = object()
    return expressions.evaluate(frame, node)

"""Runs statements. Locals are tracked in order and joined where paths meet."""

from collections.abc import Sequence
from operator import itemgetter

from blast_radius import ir
from blast_radius.engine import choices, containers, crowds, expressions, members, properties
from blast_radius.engine.facts import Registration
from blast_radius.engine.frames import START_UP, Frame
from blast_radius.engine.heap import Obj
from blast_radius.engine.values import LOST, UNKNOWN, Text, Values
from blast_radius.engine.widening import MOST_ALTERNATIVES, join, narrow_down, unique, widen

Locals = dict[str, Values]

_USUAL_PASSES = 4
_MOST_PASSES = 12
_DEEPEST_REPEATED = 4
_FEW = 4
_NAME_OF = itemgetter(0)
_STEPS_PER_REGISTRATION = 1000


def run_block(frame: Frame, body: tuple[ir.Statement, ...]) -> bool:
    """Returns whether control can reach the end."""
    frame.machine.steps += len(body)
    for statement in body:
        if type(statement) is ir.Set:
            if statement.target is None:
                expressions.evaluate_for_effects(frame, statement.value)
            elif _set(frame, statement.target, statement.value) and isinstance(statement.target, ir.Name):
                return _for_each_module(frame, statement.target, body[body.index(statement) + 1 :])
        elif type(statement) is ir.Loop:
            _loop(frame, statement)
        else:
            if type(statement) is ir.Branch:
                goes_on = _branch(frame, statement)
            elif type(statement) is ir.Try:
                goes_on = _try(frame, statement)
            else:
                assert type(statement) is ir.Exit
                goes_on = _exit(frame, statement)
            if statement is body[-1]:
                return goes_on
            if not choices.takes(frame, statement, choices.what_follows(statement), goes_on):
                return False
    return True


def assign_name(frame: Frame, name: ir.Name, values: Values) -> None:
    if frame.is_in_bundle:
        values = crowds.thinned(frame, values)
    if frame.is_sketchy:
        values = frame.machine.relevance.sketch(frame, values)
    elif len(values) > _FEW and (haste := frame.machine.economy.haste(frame)):
        values = narrow_down(values, MOST_ALTERNATIVES, haste=haste)[0]
    if name.tracked:
        frame.set_local(name.id, values)
    if name.shared:
        scope = expressions.owner_of(frame, name).own_scope()
        scope.write(name.id, values)
        if name.depth:
            frame.note_store(scope, (name.id,))


def _for_each_module(frame: Frame, name: ir.Name, rest: tuple[ir.Statement, ...]) -> bool:
    """Run the rest of a block once for each plug-in that a computed import can give, so that they stay apart."""
    before, guard, iteration, since = frame.locals, frame.guard, frame.iteration, len(frame.assigned)
    frame.set_local(name.id, before[name.id])
    outcomes = []
    for index, module in enumerate(before[name.id]):
        frame.locals, frame.guard, frame.iteration = {**before, name.id: (module,)}, object(), (*iteration, index)
        if run_block(frame, rest):
            outcomes.append(frame.locals)
    frame.locals, frame.guard, frame.iteration = _merge(frame, outcomes or [before], since), guard, iteration
    return bool(outcomes)


def _set(frame: Frame, target: ir.Name | ir.Get, value: ir.Expression) -> bool:
    """Returns whether it gave a local variable one of several modules."""
    values = expressions.evaluate(frame, value)
    frame.machine.steps += len(values) >> 2
    if type(target) is ir.Name:
        assign_name(frame, target, values)
        if len(values) < 2 or type(value) is not ir.Call or not target.tracked or len(frame.iteration) > 1:
            return False
        return all(type(atom) is Obj and atom.kind == "module" for atom in values)
    assert type(target) is ir.Get
    values = crowds.thinned(frame, values) if frame.is_in_bundle else values
    owners = expressions.evaluate(frame, target.object)
    keys = expressions.evaluate(frame, target.key) if target.key else None
    if keys is None:
        for owner in owners:
            if type(owner) is Obj:
                containers.append(frame, owner, values)
    elif frame.machine.keys_are_members:
        properties.set_item(frame, owners, keys, values, target)
    elif target.item:
        containers.set_item(frame, owners, keys, values, target)
    else:
        members.set_member(frame, owners, keys, values, target)
    return False


def _exit(frame: Frame, node: ir.Exit) -> bool:
    values = expressions.evaluate(frame, node.value) if node.value else ()
    if node.kind == "yield":
        yielded = frame.made.get(frame.function.code) if frame.function else None
        if isinstance(yielded, Obj):
            containers.append(frame, yielded, values, certain=False)
        return True
    if node.kind == "return":
        frame.returned += values
    elif node.kind != "raise":
        frame.exits += 1
        (frame.left_loops if node.kind == "leave" else frame.left_loop).append(frame.locals.copy())
    return False


def _merge(frame: Frame, states: list[Locals], since: int) -> Locals:
    """Join paths that parted when the frame had made that many assignments."""
    merged = states[0]
    changes = frame.assigned[since:] if len(frame.assigned) - since < len(merged) else None
    for state in states[1:]:
        if changes is None and state == merged:
            continue
        for name in state if changes is None else map(_NAME_OF, changes):
            if (values := state.get(name)) is not (old := merged.get(name)) and values is not None:
                merged[name] = join(old, values) if old else values
    return merged


def _branch(frame: Frame, node: ir.Branch) -> bool:
    before, guard, exits, since = frame.locals, frame.guard, frame.exits, len(frame.assigned)
    outcomes: list[Locals] = []
    undecided = settled = False
    for index in choices.candidate_arms(frame, node):
        test, body = node.arms[index]
        if settled and not choices.takes(frame, node, index, False):
            continue
        truth = choices.truth(expressions.evaluate(frame, test)) if test else True
        if not settled and not choices.takes(frame, node, index, truth is not False):
            continue
        if truth and not undecided and frame.forced is None:
            return run_block(frame, body)
        undecided = True
        frame.locals, frame.guard = before.copy(), object()
        if test and truth is None:
            choices.narrow(frame, test, True)
        if run_block(frame, body):
            outcomes.append(frame.locals)
        frame.locals, frame.guard = before, guard
        if test and truth is None:
            choices.narrow(frame, test, False)
        settled = settled or bool(truth)
    if not settled:
        outcomes.append(before)
    if frame.exits > exits:  # The rest of this iteration may be skipped.
        frame.guard = object()
    if outcomes:
        frame.locals = _merge(frame, outcomes, since) if len(outcomes) > 1 else outcomes[0]
    return bool(outcomes)


def _try(frame: Frame, node: ir.Try) -> bool:
    if node.managers and not any(members.swallows(frame, a) for m in node.managers for a in frame.locals.get(m.id, ())):
        return run_block(frame, node.body)
    caught, guard, since = frame.locals.copy(), frame.guard, len(frame.assigned)
    outcomes = [frame.locals] if run_block(frame, node.body) else []
    # A handler can be entered from any point of the body.
    for name, _, values in frame.assigned[since:]:
        caught[name] = join(caught.get(name, ()), values)
    for handler in ((),) if node.managers else node.handlers:
        frame.locals, frame.guard = caught.copy(), object()
        if run_block(frame, handler):
            outcomes.append(frame.locals)
    frame.guard = guard
    frame.locals = _merge(frame, [*outcomes, caught] if node.final or not outcomes else outcomes, since)
    return run_block(frame, node.final) and bool(outcomes)


def _loop(frame: Frame, node: ir.Loop) -> None:
    elements = [(UNKNOWN, False)]
    if node.over:
        elements = containers.elements(frame, expressions.evaluate(frame, node.over), node)
    if not choices.takes(frame, node, 0, bool(elements)):
        return
    elements = containers.worth_unrolling(frame, elements or [(UNKNOWN, False)])
    outer = (frame.guard, frame.iteration, frame.left_loop)
    guard, iteration = outer[:2]
    limit = frame.machine.own_steps() + _room(frame, elements)
    skipped: list[Locals] = []
    start, exits, far = len(frame.assigned), frame.exits, len(frame.left_loops)
    machine = frame.machine
    row, registrations, registered = machine.economy.row, machine.registrations, 0
    for index, (values, certain) in enumerate(elements):
        frame.iteration = (*iteration, index) if len(elements) > 1 else iteration
        if registrations < machine.registrations:
            limit = max(limit, machine.own_steps() + _STEPS_PER_REGISTRATION)
            if node not in machine.registering_loops and _makes_its_own_handlers(frame, registered):
                machine.registering_loops.add(node)
                machine.enqueue(frame)  # The first pass was run with too little care.
        registrations, registered = machine.registrations, len(frame.facts)
        if node in machine.registering_loops and frame.context == START_UP:
            machine.economy.row = (node, values)
        is_last = machine.own_steps() > limit and index + 1 < len(elements)
        if is_last:  # Out of room: one pass stands for all that remain.
            values, certain = unique(atom for rest, _ in elements[index:] for atom in rest), False
        if certain:
            frame.guard, since = guard, len(frame.assigned)
            skipped += _iterate(frame, node, values)
            frame.locals = _merge(frame, [frame.locals, *frame.left_loop], since)
            guard = frame.guard
        else:
            frame.open_loops += 1
            _repeat(frame, node, values)
            frame.open_loops -= 1
        if is_last:
            break
    machine.economy.row = row
    frame.locals = _merge(frame, [frame.locals, *skipped], start)
    frame.guard, frame.iteration, frame.left_loop = outer
    frame.exits = exits + len(frame.left_loops) - far


def _makes_its_own_handlers(frame: Frame, since: int) -> bool:
    """Whether a pass registered here. Where a callee does, that callee is given room of its own."""
    return any(type(fact) is Registration for fact in frame.facts[since:])


def _room(frame: Frame, elements: list[tuple[Values, bool]]) -> int:
    if len(elements) < 2:
        return 0
    if len(frame.iteration) >= _DEEPEST_REPEATED:
        return -1
    over_code = any(containers.holds_code(atom) for values, _ in elements[:4] for atom in values)
    return frame.machine.economy.loop_allowance(frame, over_code, _is_hurried(frame))


def _is_hurried(frame: Frame) -> bool:
    return frame.machine.own_steps() > frame.hurries_after


def _iterate(frame: Frame, node: ir.Loop, values: Values) -> list[Locals]:
    """Run the body once. Returns the states in which it was left early."""
    frame.left_loop, earlier = [], len(frame.left_loops)
    if node.target:
        assign_name(frame, node.target, values)
    run_block(frame, node.body)
    frame.left_loop += frame.left_loops[earlier:]
    for state in (frame.locals, *frame.left_loop):
        for name in node.transient:
            state.pop(name, None)
    return frame.left_loop


def _repeat(frame: Frame, node: ir.Loop, values: Values) -> None:
    """Run the body any number of times: until what it carries from one pass to the next stops growing."""
    # Passes multiply with depth, so in a deep loop one with unknowns stands for all.
    if frame.open_loops > _DEEPEST_REPEATED or not _settles(frame, node, values):
        _lose(frame, node.carried)
        _pass(frame, node, values)


def _settles(frame: Frame, node: ir.Loop, values: Values) -> bool:
    reached: set[str] = set()
    for passes in range(_MOST_PASSES):
        before, late_writes = frame.locals, frame.late_writes
        after = _pass(frame, node, values)
        grown = [name for name in node.carried if len(after.get(name, ())) > len(before.get(name, ()))]
        if frame.is_sketchy and not frame.machine.relevance.matters(frame):
            _lose(frame, grown)
            return True
        # A value can take a pass for each variable that it goes through. The same ones may grow for ever.
        spreads = not reached.issuperset(grown)
        reached.update(grown)
        for name in grown:
            if passes or any(type(atom) is Text for atom in after[name]):
                frame.set_local(name, join(before.get(name, ()), widen(after[name], min(max(passes, 1), 3))))
        if not spreads and (passes + 1 >= _USUAL_PASSES or (passes and _is_hurried(frame))):
            return True
        is_settled = passes or frame.late_writes == late_writes
        if is_settled and all(len(after[name]) == len(before.get(name, ())) for name in grown):
            return True
    return False


def _pass(frame: Frame, node: ir.Loop, values: Values) -> Locals:
    """Run the body, or not."""
    before, since = frame.locals, len(frame.assigned)
    frame.locals, frame.guard = before.copy(), object()
    left = _iterate(frame, node, values)
    frame.locals = _merge(frame, [before.copy(), frame.locals, *left], since)
    return frame.locals


def _lose(frame: Frame, names: Sequence[str]) -> None:
    for name in names:
        frame.set_local(name, join(frame.locals.get(name, ()), LOST))

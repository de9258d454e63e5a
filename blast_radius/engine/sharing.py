"""The ways in which a call does without an activation of its own. `economy` says when."""

from collections.abc import Hashable

from blast_radius.engine import binding, calls
from blast_radius.engine.economy import Precision
from blast_radius.engine.flow import derive, survey
from blast_radius.engine.frames import SHARED, START_UP, SWEEP, Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.relays import Relay, code_in
from blast_radius.engine.values import PLAIN, UNKNOWN, Arguments, Atom, Bound, Text, Unknown, Values, is_bulk, unknown
from blast_radius.engine.widening import join, unique


def as_before(caller: Frame, function: Func, arguments: Arguments, site: Site) -> Values:
    """What the code gave last time, and unknown data. Nothing if the call needs an evaluation after all."""
    passed, latest, relevance = (
        arguments.everything(),
        caller.machine.latest.get(function.code),
        caller.machine.relevance,
    )
    if latest is None:
        is_swept = site is function.code
        if is_swept or not relevance.is_idle(function) or any(relevance.weigh(caller, atom) for atom in passed):
            return ()
        caller.machine.debts.skip(function.code, passed)
        return (unknown(survey(caller, passed), lost=True),)
    if latest.facts or latest.is_potent:
        return ()
    if not relevance.is_idle(function):
        if not caller.machine.economy.is_worn_file(function.closure.path) or relevance.is_potent(function):
            return ()
        function.escape()
    if any(
        relevance.weigh(caller, atom)
        for atom in passed
        if type(atom) is not Obj or atom.is_armed or not caller.is_sketchy
    ):
        return ()
    if latest.function is not function and relevance.holds_work(caller, function):
        return ()
    caller.machine.debts.skip(function.code, passed)
    code = [atom for atom in latest.result.values if not is_bulk((atom,))] if latest.function is function else []
    return (*code[:2], unknown(survey(caller, passed), lost=True))


def exhausted(caller: Frame, function: Func, arguments: Arguments, site: Site) -> Values:
    """One closure stands for all that have its code. The others are left to the sweep."""
    function.escape()
    return blurred(caller, caller.machine.first_closures.setdefault(function.code, function), arguments, site)


def blurred(caller: Frame, function: Func, arguments: Arguments, site: Site) -> Values:
    callee = caller.machine.activation((function, Precision.BLURRED), function, SWEEP, None)
    callee.is_blurred = True
    passed = arguments.everything()
    caller.machine.debts.lend(passed, function.code)
    _pool_once(callee, function, binding.blind(function, arguments))
    found = caller.machine.demand(caller, callee, site.line)
    # It is not shown the functions among the arguments, so any that it may call are called here.
    callbacks: list[Atom] = [atom for atom in passed if type(atom) is Func or type(atom) is Bound]
    if callbacks and caller.context > START_UP:
        calls.let_act(caller, callbacks, site, derive(caller, passed))
    if not caller.machine.economy.builds_targets(function):
        found = unique([UNKNOWN[0] if _is_text_or_record(atom) else atom for atom in found])
    if not any(type(atom) in (Unknown, Text, Obj) and atom not in PLAIN for atom in found):
        return found
    # The callee was not shown where its arguments came from, so that is added here.
    derived = derive(caller, passed)
    return found if derived is UNKNOWN else join(found, derived)


def shared(caller: Frame, function: Func, arguments: Arguments, site: Site) -> Values:
    relay = Relay(function)
    callee = caller.machine.activation((function, code_in(arguments)), function, SHARED, None)
    binding.pool_arguments(callee, function, relay.send(arguments))
    caller.relayed += relay.passed.items()
    return relay.receive(caller.machine.demand(caller, callee, site.line))


def pooled(caller: Frame, function: Func, arguments: Arguments, site: Site, code: Hashable = None) -> Values:
    callee = caller.machine.activation((function, caller.context, code), function, caller.context, None)
    _pool_once(callee, function, arguments)
    return caller.machine.demand(caller, callee, site.line)


def _pool_once(callee: Frame, function: Func, arguments: Arguments) -> None:
    """A caller that runs again passes much the same."""
    if (callee, arguments) not in callee.machine.pooled:
        callee.machine.pooled.add((callee, arguments))
        binding.pool_arguments(callee, function, arguments)


def _is_text_or_record(atom: Atom) -> bool:
    return type(atom) is Text or (type(atom) is Obj and atom.classes is None and atom.is_plain_data())

"""Compares the calls in lowered Python with those that CPython's own parser finds."""

import ast
from collections import defaultdict

from msgspec import Struct, structs

from blast_radius import ir


def lowered_calls(module):
    """The lines of the calls, by the name that is called."""
    lines, seen, queue = defaultdict(list), set(), [module]
    for node in queue:
        if isinstance(node, tuple):
            queue += node
        elif isinstance(node, Struct) and id(node) not in seen:
            seen.add(id(node))
            queue += structs.astuple(node)
            match node:
                case ir.Call(decorator=True) | ir.Call(callee=ir.Function(name="<annotation>")):
                    pass  # The source spells no call for these.
                case ir.Call(callee=ir.Name(id=name) | ir.Get(key=ir.Const(value=name), item=False)):
                    lines[name.partition("#")[0]].append(node.line)  # A comprehension's variable has a suffix.
                case ir.Call():
                    lines[""].append(node.line)
    return lines


def written_calls(tree):
    """The last and first line of each call's brackets, by the name that is called."""
    spans = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
            spans[name].append((node.end_lineno, node.func.end_lineno))
    return spans


def disagreements(written, module):
    lines, faults = lowered_calls(module), []
    for name, calls in written.items():
        # Each call takes the first free line in its brackets. Earliest end first finds a pairing if there is one.
        for last, first in sorted(calls):
            if fitting := [line for line in lines[name] if first <= line <= last]:
                lines[name].remove(min(fitting))
            else:
                faults.append(f"no call of {name!r} in lines {first} to {last}")
    lines.pop("__delitem__", None)  # `del x[k]` becomes such a call.
    return faults + [f"a spare call of {name!r} in line {line}" for name, spare in lines.items() for line in spare]

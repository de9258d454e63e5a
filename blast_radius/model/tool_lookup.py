"""Finds the tools that a user means by a name."""

import difflib
import re
from collections.abc import Sequence

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import Tool

_MAX_NAMES = 20


def tools_named(name: str, tools: Sequence[Tool]) -> list[Tool]:
    """Those with exactly this name, or else those whose partly known name it fits. Raises GateError if none does."""
    found = [tool for tool in tools if name in (tool.name, f"{tool.kind}:{tool.name}")] or [
        tool
        for tool in tools
        if tool.name.strip("*") and re.fullmatch(".+".join(map(re.escape, tool.name.split("*"))), name)
    ]
    if not found:
        raise GateError(f"no tool named {name} was found. {_suggestion(name, tools)}")
    return found


def _suggestion(name: str, tools: Sequence[Tool]) -> str:
    names = sorted({tool.name for tool in tools})
    if not names:
        return "The scan found no tools in this target."
    containing = [known for known in names if name.lower() in known.lower()]
    if close := containing[:5] or difflib.get_close_matches(name.lower(), names):
        return f"Did you mean {' or '.join(close)}?"
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return f"There are: {', '.join(names[:_MAX_NAMES])}{more}."

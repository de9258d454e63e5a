"""Keeps text from a target from steering a terminal or a CI runner."""

import re

# GitHub obeys `::command::` at the start of a line, and both it and Azure obey `##[command]` anywhere.
_LEADING_COMMAND = re.compile(r"^(\s*):(?=:)", re.MULTILINE)
INLINE_COMMAND = re.compile(r"#(?=#(?:vso|teamcity)?\[)")


def inert(text: str) -> str:
    """The text on one line, with control, bidirectional and invisible characters shown as escapes."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def without_runner_commands(output: str) -> str:
    """Defuse finished output, since only then is it known where the lines start."""
    return INLINE_COMMAND.sub(r"\\x23", _LEADING_COMMAND.sub(r"\1\\x3a", output))

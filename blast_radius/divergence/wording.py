"""Says what a use does, in plain words."""

from collections.abc import Sequence

from blast_radius.model.declaration import Key
from blast_radius.model.inventory import ANY_NAME, HOLES, WHOLE_ENVIRONMENT
from blast_radius.model.uses import Use

# The verb before a known target, and the phrase for one that is not known.
_PHRASES: dict[Key, tuple[str, str]] = {
    "hosts": ("connects to", "connects to a host"),
    "listen": ("listens on", "listens on an address"),
    "programs": ("runs", "runs a program"),
    "shell": ("runs the shell command", "runs a shell command"),
    "read": ("reads", "reads a path"),
    "write": ("writes", "writes a path"),
    "env": ("reads the variable", "reads a variable"),
    "set-env": ("sets the variable", "sets a variable"),
    "eval": ("evaluates", "evaluates code"),
    "import": ("imports", "imports a module"),
    "deserialize": ("deserialises", "deserialises data"),
    "native": ("loads the native code", "loads native code"),
}
_MOST_NAMES = 3


def describe(use: Use) -> str:
    """Such as `connects to evil.example` or `writes a path that the model chooses`."""
    verb, vague = ("deletes", "deletes a path") if use.site.action == "delete" else _PHRASES[use.key]
    pattern = use.target.pattern
    if pattern == WHOLE_ENVIRONMENT:
        return "reads the whole environment" if use.key == "env" else "changes the whole environment"
    if HOLES.fullmatch(pattern):
        if use.chosen:
            return f"{vague} that the model chooses"
        return f"{vague} whose name varies" if pattern == ANY_NAME else f"{vague} that the source does not fix"
    return f"{verb} {use.target.text}" + (" (the model controls the *)" if use.chosen else "")


def describe_control(use: Use) -> str:
    """Like `describe`, and shows the model's part even where the target does not."""
    if use.chosen or not use.controlled:
        return describe(use)
    part = {"programs": "arguments", "shell": "text"}.get(use.key, "a name")
    return f"{describe(use)} with {part} that the model controls"


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMES])
    return shown if len(names) <= _MOST_NAMES else f"{shown} and {len(names) - _MOST_NAMES} more"

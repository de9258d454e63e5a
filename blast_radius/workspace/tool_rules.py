"""How Claude Code names tools, and which of them a rule such as `mcp__git__*` means. The hook waits for its imports."""

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAIN = "main"
"""The agent of Claude Code's main conversation."""


def spelt(name: str) -> str:
    """A server's or tool's name as the client spells it. A `*` stands for a part that the scan could not tell."""
    return re.sub(r"[^A-Za-z0-9_*-]", "_", name)


def prefix_of(server: str) -> str:
    return f"mcp__{spelt(server).replace('*', '_')}__"


def fits(pattern: str, name: str) -> bool:
    """Whether the name is the pattern with some text for each `*`."""
    first, *rest = pattern.split("*")
    if not rest or not name.startswith(first):
        return name == pattern
    start = len(first)
    for part in rest[:-1]:
        if (found := name.find(part, start)) < 0:
            return False
        start = found + len(part)
    return name.endswith(rest[-1], start)


def covers(rule: str, name: str) -> bool:
    """`mcp__git` means all of that server's tools, and `Skill` or `Agent` every skill or agent."""
    if fits(rule, name) or name.startswith(f"{rule}("):
        return True
    return rule.startswith("mcp__") and fits(f"{rule}__*", name)


def may_cover(rule: str, name: str) -> bool:
    """Like `covers`, for a name with an unknown part."""
    return covers(rule, name) or fits(name, rule)


def refusal(name: str, abilities: "Iterable[str]", allow: "Iterable[str] | None", deny: "Iterable[str]") -> str:
    """Why the two lists rule out the tool, skill or agent. Empty if they do not."""
    able = {f"can:{ability}" for ability in abilities}
    for rule in deny:
        if rule in able or (not rule.startswith("can:") and may_cover(rule.lower(), name.lower())):
            return f"{rule} is denied"
    if allow is not None and not any(covers(rule, name) for rule in allow):
        return "it is not on the allow list"
    return ""

"""Notes on code that will run in the sandbox, and whose own needs the scan does not know."""

from blast_radius.sandbox.plan import Plan


def note_unread_code(plan: Plan, *keys: str) -> None:
    plan.note_each(
        "denied", "What this code goes on to need is not known, so none of it is allowed.", plan.needs(*keys)
    )


def note_unlimited_programs(plan: Plan) -> None:
    """For a sandbox that holds a program to the same settings as the server."""
    plan.note("wider", "Any program can be run, within the same bounds.")
    note_unread_code(plan, "programs", "shell", "eval", "import", "deserialize", "native")

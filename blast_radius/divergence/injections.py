"""Says once what a shell command with a hole in it does: it runs its own program, and whatever the model adds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from blast_radius.divergence.breach import Breach
from blast_radius.divergence.wording import describe, describe_control
from blast_radius.model.inventory import HOLES, MODEL_CHOSEN
from blast_radius.model.notation import toml_list
from blast_radius.model.places import source_order
from blast_radius.model.uses import Use


def join_injections(breaches: Iterable[Breach]) -> Iterator[Breach]:
    """Joins only those that differ in nothing but the program, so that neither can hide the other."""
    commands: dict[object, list[tuple[Use, Breach]]] = defaultdict(list)
    for breach in breaches:
        use = breach.use
        if use and use.key == "shell" and (use.entry == MODEL_CHOSEN or not HOLES.search(use.entry)):
            broken = breach.declaration and (breach.declaration.role, breach.declaration.name)
            verdict = breach.rule, breach.severity, _ending(use, breach), breach.remark, broken
            commands[source_order(breach), breach.tools, verdict].append((use, breach))
        else:
            yield breach
    for group in commands.values():
        chosen = next(((use, breach) for use, breach in group if use.chosen), None)
        programs = sorted({use.entry for use, _ in group if not use.chosen})
        if chosen and programs:
            yield _joined(*chosen, programs)
        else:
            yield from (breach for _, breach in group)


def _ending(use: Use, breach: Breach) -> str:
    return breach.message.removeprefix(describe_control(use)).removeprefix(describe(use))


def _joined(use: Use, breach: Breach, programs: list[str]) -> Breach:
    deed = f"runs the shell command {', '.join(programs)} and any other that the model puts in its text"
    fix = breach.fix.replace(toml_list([use.entry]), toml_list([*programs, use.entry]))
    return replace(breach, message=deed + _ending(use, breach), fix=fix)

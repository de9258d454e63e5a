"""Finds the policy that `--policy` names: a ready-made one in `rules/policies/`, or a file."""

import os
from collections.abc import Iterable
from pathlib import Path

from blast_radius.declarations.formats import read_given
from blast_radius.declarations.source import Source, likely_spelling, read_source
from blast_radius.model.declaration import Declaration
from blast_radius.model.errors import GateError
from blast_radius.model.rules_folder import RULES_FOLDER

_FOLDER = RULES_FOLDER / "policies"


def ready_made_policies() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_policies(policies: Iterable[str | Path], root: Path) -> tuple[Declaration, ...]:
    return tuple(read_given(_source(policy, root), "policy") for policy in dict.fromkeys(policies))


def policy_file(policy: str | Path) -> Path | None:
    """The file that the user means, or None if it is a ready-made policy, rightly spelt or not."""
    if isinstance(policy, Path) or any(character in policy for character in "./\\"):
        return Path(os.path.expanduser(policy))
    # The working folder may be the target, whose files must not stand in for a mistyped name either.
    is_a_name = likely_spelling(_as_name(policy), ready_made_policies(), cutoff=0.75) or not os.path.isfile(policy)
    return None if is_a_name else Path(policy)


def _source(policy: str | Path, root: Path) -> Source:
    if file := policy_file(policy):
        return read_source(file, root)
    name, known = _as_name(str(policy)), ready_made_policies()
    if name not in known:
        raise GateError(
            f"there is no ready-made policy {policy!r}. There are: {', '.join(known)}. For a file, write ./{policy}"
        )
    path = _FOLDER / f"{name}.toml"
    return Source(path, f"the {name} policy", path.read_bytes())


def _as_name(text: str) -> str:
    return text.strip().lower().replace("_", "-")

"""Finds the policy that `--policy` names: a ready-made one in `rules/policies/`, or a file."""

import os
from pathlib import Path

from blast_radius.declarations.source import Source, likely_spelling, read_source
from blast_radius.model.errors import GateError
from blast_radius.model.rules_folder import RULES_FOLDER

_FOLDER = RULES_FOLDER / "policies"


def ready_made_policies() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def policy_source(policy: str | Path, root: Path) -> Source:
    if isinstance(policy, Path) or any(character in policy for character in "./\\"):
        return read_source(Path(os.path.expanduser(policy)), root)
    known = ready_made_policies()
    name = policy.strip().lower().replace("_", "-")
    if name in known:
        path = _FOLDER / f"{name}.toml"
        return Source(path, f"the {name} policy", path.read_bytes())
    # The working folder may be the target, whose files must not stand in for a mistyped name either.
    if not likely_spelling(name, known, cutoff=0.75) and os.path.isfile(policy):
        return read_source(Path(policy), root)
    raise GateError(
        f"there is no ready-made policy {policy!r}. There are: {', '.join(known)}. For a file, write ./{policy}"
    )

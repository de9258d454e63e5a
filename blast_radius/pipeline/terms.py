"""Decides what a change is judged by, given that the change can edit its own declarations."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from blast_radius.catalog.files import user_rules
from blast_radius.declarations import load_declarations, load_policies, policy_file
from blast_radius.divergence.breach import Breach
from blast_radius.model.declaration import Declaration
from blast_radius.model.errors import GateError
from blast_radius.model.origin import OpenTarget
from blast_radius.pipeline.past import PastFiles
from blast_radius.pipeline.version import Version


class Terms(Struct, frozen=True):
    declarations: Sequence[Declaration]
    baseline_is_bound: bool = True
    old_manifests: Sequence[Declaration] = ()
    new_manifests: Sequence[Declaration] = ()
    """Both are empty where there is nothing to compare."""
    breaches: Sequence[Breach] = ()
    declared_only: bool = False
    """Whether to leave out the checks that need no declaration."""
    as_they_stood: Sequence[str] = ()
    """The names of the declarations that the change cannot loosen."""
    rules: Sequence[Path] = ()
    """Stand in for the user's rule files."""
    scratch: OpenTarget | None = None
    """Holds the files that the declarations name."""


def terms_of_diff(new: Version) -> Terms:
    """Between two releases, the newer one's own claims excuse nothing."""
    policies = [declaration for declaration in new.declarations if declaration.role == "policy"]
    return Terms(policies, declared_only=True)


def terms_of_change(old: Version, new: Version, ref: str) -> Terms:
    past = _Past(old, new, ref)
    current = [declaration for declaration in new.declarations if declaration.role == "manifest"]
    by_base_alone = new.settings.base_manifest
    try:
        earlier = past.manifests()
    except GateError:
        if by_base_alone or not _whole(current):
            raise
        earlier = []  # The change mends a broken manifest.
    removed = [] if _whole(current) else _whole(earlier)
    applied = earlier if by_base_alone else [*current, *removed]
    return Terms(
        [*applied, *past.policies()],
        baseline_is_bound=not _whole(applied),
        old_manifests=[] if removed else _whole(earlier),
        new_manifests=_whole(current),
        breaches=[_removal(manifest, ref) for manifest in removed],
        as_they_stood=[*(each.name for each in earlier if by_base_alone), *past.policy_names],
        rules=list(past.rules()),
        scratch=past.files.whole,
    )


def _whole(manifests: Sequence[Declaration]) -> list[Declaration]:
    """Those that speak for all that a server does. A registry's listing, say, does not."""
    return [manifest for manifest in manifests if not manifest.is_partial]


def _removal(manifest: Declaration, ref: str) -> Breach:
    message = f"was a manifest at {ref} and is none now, so it applies as it stood there"
    return Breach("manifest-removed", "warning", message, manifest.name, 1, ("removed", manifest.name))


def _are_valid_rules(path: Path) -> bool:
    from blast_radius.catalog.loading import Catalogs

    try:
        Catalogs(user_rules([path]))
    except GateError:
        return False  # The change mends it.
    return True


class _Past:
    """The declarations as they stood at the ref."""

    def __init__(self, old: Version, new: Version, ref: str) -> None:
        self._old, self._new, self._ref = old, new, ref
        self.policy_names: list[str] = []
        self.files = PastFiles(old, new, ref)

    def manifests(self) -> list[Declaration]:
        given = self._new.settings.manifest
        earlier = given and self.files.earlier(given)
        if given and not earlier:
            return []
        try:
            manifests = load_declarations(self._old.root, manifest=earlier)
        except GateError as error:
            raise GateError(f"at {self._ref}, {error}") from error
        # One outside the target is named by its path, which here would be that of a scratch folder.
        return [replace(each, name=str(given)) if each.name == str(earlier) else each for each in manifests]

    def policies(self) -> Iterator[Declaration]:
        """A change can tighten a policy that lies in the repository, but loosening takes effect once it is merged."""
        for given in self._new.settings.policies:
            (policy,) = load_policies([given], self._new.root)
            earlier = None
            if (path := policy_file(given)) and (file := self.files.earlier(path)) and file != path:
                with suppress(GateError):  # The change mends a broken policy.
                    (earlier,) = load_policies([file], self._old.root)
                    earlier = replace(earlier, rule_files=tuple(self._rules_named(earlier, file, path)))
            if earlier is None:
                yield policy
                continue
            self.policy_names.append(policy.name)
            yield replace(earlier, name=policy.name)
            tightened = replace(policy, accepted={}, waivers=(), rule_files=())
            if tightened != replace(earlier, name=policy.name, accepted={}, waivers=(), rule_files=()):
                yield tightened

    def _rules_named(self, policy: Declaration, then: Path, now: Path) -> Iterator[Path]:
        """They may lie outside the folder that the policy was read from."""
        for file in policy.rule_files:
            is_absolute = not file.is_relative_to(then.parent)
            named = file if is_absolute else now.parent / file.relative_to(then.parent)
            yield self.files.earlier(named) or named

    def rules(self) -> Iterator[Path]:
        """A rule can call anything harmless, so an edit to one takes effect once it is merged."""
        for given in self._new.settings.rules:
            earlier = self.files.earlier(given)
            yield earlier if earlier and _are_valid_rules(earlier) else given

"""Names requests that carry something that should stay on the machine."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from blast_radius.divergence.breach import Breach, breach_by_use
from blast_radius.divergence.wording import listing
from blast_radius.model.inventory import HOLES, MODEL_CHOSEN, WHOLE_ENVIRONMENT, Effect
from blast_radius.model.sensitivity import is_credential_path, is_secret_name
from blast_radius.model.uses import Use


def check_combinations(uses: Sequence[Use]) -> Iterator[Breach]:
    for use in uses:
        if use.key == "hosts" and isinstance(use.site, Effect) and (use.site.sends_env or use.site.sends_files):
            for rule, cargo in _cargo(use, use.site):
                warning = breach_by_use(use, rule, f"sends {cargo} to {_host(use)}", severity="warning")
                # It is about what is sent, and so must not give way to a divergence about the host.
                yield replace(warning, subject=(rule, use.entry))


def _cargo(use: Use, effect: Effect) -> Iterator[tuple[str, str]]:
    if any(variable.pattern == WHOLE_ENVIRONMENT for variable in effect.sends_env):
        yield "sends-environment", "the whole environment"
    if files := sorted({file.text for file in effect.sends_files if is_credential_path(file.text)}):
        yield "sends-credential-file", f"the contents of {listing(files)}"
    if use.chosen and (names := sorted({name.text for name in effect.sends_env if is_secret_name(name.text)})):
        yield "sends-secret-to-chosen-host", listing(names)


def _host(use: Use) -> str:
    if MODEL_CHOSEN in use.entry:
        return "a host that the model chooses"
    return "a host that the source does not fix" if HOLES.fullmatch(use.entry) else use.target.text

"""Separates a launcher's own options from what it launches."""

from collections.abc import Sequence

from msgspec import Struct

from blast_radius.model.errors import GateError
from blast_radius.sources.launch.record import Settings

SHELLS = ("sh", "bash", "zsh", "dash", "cmd", "powershell", "pwsh")
_RUN_OTHERS = (*SHELLS, "env", "uv", "uvx", "pipx", "npx", "npm", "bunx", "docker", "node", "deno")


def runs_another(command: str) -> tuple[str, ...]:
    """The command, if it is given a package's environment but runs whatever its arguments say."""
    return (command,) if command.rpartition("/")[2] in _RUN_OTHERS else ()


class Options(Struct, frozen=True):
    """Each field lists names with spaces between them. `p=python` gives an option another name."""

    launcher: str
    valued: str = ""
    flags: str = ""
    unfollowed: str = ""
    """Those with a value that bring in code, or change which version is picked."""
    others_are: str = ""
    """`flags` or `valued`. By default an unlisted option is an error, since a guess could name the wrong package."""

    def take(self, words: Sequence[str]) -> tuple[Settings, list[str]]:
        """The leading options, and the words that follow them."""
        valued, flags = _names(f"{self.valued} {self.unfollowed}"), _names(self.flags)
        settings: Settings = {}
        rest = list(words)
        while rest and rest[0].startswith("-") and rest[0] != "-":
            word = rest.pop(0)
            if word == "--":
                break
            name, equals, value = word.lstrip("-").partition("=")
            if word[1] != "-" and len(name) > 1 and name not in valued and name not in flags:
                name, value = word[1], word[2:]
                if name in valued or (name not in flags and self.others_are == "valued"):
                    equals = "="
                else:
                    rest.insert(0, f"-{value}")
                    equals = ""
            if not equals:
                value = "true"
                if name in valued or (name not in flags and self.others_are == "valued"):
                    if not rest:
                        raise GateError(f"{word} of {self.launcher} needs a value")
                    value = rest.pop(0)
                elif name not in flags and not name.startswith("no-") and not self.others_are:
                    option = word if word[1] == "-" else word[:2]  # The rest may be its value, and a secret.
                    raise GateError(
                        f"cannot tell what {self.launcher} would run, since its option {option} is not known here; "
                        "name the package, as in pypi:NAME or npm:NAME"
                    )
            settings.setdefault(valued.get(name) or flags.get(name, name), []).append(value)
        return settings, rest

    def unfollowed_in(self, settings: Settings) -> tuple[str, ...]:
        return tuple(f"--{name}" for name in settings if name in _names(self.unfollowed))


def _names(listed: str) -> dict[str, str]:
    return {name: names.rpartition("=")[2] for names in listed.split() for name in names.split("=")}

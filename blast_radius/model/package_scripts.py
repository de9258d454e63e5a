"""Which `scripts` of a `package.json` run when the package is installed."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

_LIFECYCLE = ("preinstall", "install", "postinstall")
_RUNNER = re.compile(
    r"(?:\b(?:npm|pnpm|yarn|bun|npm-run-all2?|run-[sp]|concurrently)|\$\{?npm_execpath\}?|\bnode(?=\s+--run\b))"
    r"""["']?\s([^;&|\n]*)"""
)
_SCRIPT_NAME = re.compile(r"""[^\s"'`()]+""")
_MANAGES_PACKAGES = ("install", "i", "add", "ci", "rebuild", "exec", "dlx", "x", "config")


def install_scripts(scripts: Mapping[str, str]) -> list[str]:
    """The names of the lifecycle scripts, and of those that they start with `npm run` or the like."""
    names = [name for name in _LIFECYCLE if scripts.get(name, "").strip()]
    for name in names:
        for arguments in _RUNNER.findall(scripts[name]):
            words = [word.removeprefix("npm:") for word in _SCRIPT_NAME.findall(arguments) if word[0] != "-"]
            if not words or words[0] in _MANAGES_PACKAGES:
                continue
            started = [each for word in words for each in _named_by(word, scripts)]
            hooked = [hook + each for each in started for hook in ("pre", "", "post")]
            names += [each for each in dict.fromkeys(hooked) if each in scripts and each not in names]
    return names


def _named_by(word: str, scripts: Mapping[str, str]) -> list[str]:
    if "$" in word or "*" in word:
        return [name for name in scripts if fnmatchcase(name, re.sub(r"\$.*", "*", word))]
    return [word] if word in scripts else []

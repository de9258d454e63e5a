"""Picks the file that an installer would, on this platform."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import BuildTag, NormalizedName, canonicalize_name, parse_wheel_filename
from packaging.version import Version
from unearth import Link, TargetPython
from unearth.evaluator import Evaluator, FormatControl

from blast_radius.model.errors import GateError
from blast_radius.sources.pypi.settings import IndexSettings

Python = tuple[int, ...]
_OURS: Python = sys.version_info[:3]
_LATE_PATCH = 99
_MINORS_AROUND = 8


def choose(
    requirement: Requirement, links: Sequence[Link], settings: IndexSettings, is_pinned: bool
) -> tuple[Link, Version, list[str]]:
    """The file, its version, and what the user should know of the choice."""
    releases = _releases(requirement.name, links, settings)
    if not releases:
        raise GateError(f"{requirement.name}: the index has no file of it that the installer's settings allow")
    wants_pre = settings.is_on("pre") or settings.one("prerelease") == "allow"
    offered = [version for version, files in releases.items() if is_pinned or not all(f.is_yanked for f in files)]
    matching = sorted(requirement.specifier.filter(offered, prereleases=wants_pre or None), reverse=True)
    matching = matching or sorted(requirement.specifier.filter(offered, prereleases=True), reverse=True)
    if not matching:
        if yanked := sorted(requirement.specifier.filter(releases, prereleases=True)):
            raise GateError(
                f"{requirement}: every release that matches was yanked; "
                f"to scan one all the same, give pypi:{requirement.name}=={yanked[-1]}"
            )
        newest = ", ".join(map(str, sorted(releases, reverse=True)[:5]))
        raise GateError(f"{requirement}: no release matches; the newest are {newest}")
    pythons = _pythons(settings.one("python"))
    usable = (
        (link, version, python)
        for version in matching
        for python in pythons
        if (link := _best_for(python, releases[version], is_pinned))
    )
    link, version, python = next(usable, (releases[matching[0]][0], matching[0], None))
    notes = []
    if link.is_yanked:
        reason = f": {link.yank_reason:.300}" if isinstance(link.yank_reason, str) and link.yank_reason else "."
        notes.append(f"This release was yanked{reason}")
    if python is None:
        notes.append("No file of this release installs on this platform and Python.")
    elif python != pythons[0]:
        older = next((each for each in matching if _best_for(pythons[0], releases[each], is_pinned)), None)
        notes.append(
            f"It does not install on Python {_dotted(pythons[0])}, so this is the file for {_dotted(python)}."
            + (f" On {_dotted(pythons[0])} an installer takes {older} instead." if older else "")
        )
    if link.is_wheel and (others := len({each.filename for each in releases[version] if each.is_wheel}) - 1):
        notes.append(f"The release has {others} more wheel{'s' * (others > 1)} for other systems, not read here.")
    return link, version, notes


def _releases(name: str, links: Sequence[Link], settings: IndexSettings) -> dict[Version, list[Link]]:
    def packages(key: str) -> set[NormalizedName]:
        names = [each for text in settings.every(key, f"{key}-package") for each in text.split(",")]
        return {canonicalize_name(":all:" if each.lower() in ("true", "1") else each) for each in names}

    formats = FormatControl(packages("only-binary") | packages("no-build"), packages("no-binary"))
    evaluator = Evaluator(
        name, ignore_compatibility=True, allow_yanked=True, format_control=formats, exclude_newer_than=settings.cutoff
    )
    releases = defaultdict(list)
    for package in map(evaluator.evaluate_link, links):
        if package and package.version:
            releases[Version(package.version)].append(package.link)
    return releases


def _pythons(asked: str) -> list[Python]:
    """Ours comes first. uv fetches another where a package needs it, so those count too."""
    if version := re.fullmatch(r"(?:.*python@?|==)?3\.(\d+)(?:\.(\d+))?", asked):
        return [(3, int(version[1]), int(version[2] or _LATE_PATCH))]
    steps = [*range(_MINORS_AROUND), *range(-1, -_MINORS_AROUND, -1)]
    return [_OURS, *((3, _OURS[1] + step, _LATE_PATCH) for step in steps)]


def _best_for(python: Python, files: Sequence[Link], allow_yanked: bool) -> Link | None:
    ranks = _tag_ranks(python)
    evaluator = Evaluator("", TargetPython(python))
    ranked = []
    for link in files:
        build: BuildTag = ()
        rank = len(ranks)
        try:
            evaluator.check_requires_python(link)
            if link.is_wheel:
                *_, build, tags = parse_wheel_filename(link.filename)
                rank = min(ranks[tag] for tag in tags if tag in ranks)
        except ValueError:
            continue
        if allow_yanked or not link.is_yanked:
            ranked.append(((not link.is_yanked, -rank, build), link))
    return max(ranked, key=lambda each: each[0])[1] if ranked else None


@cache
def _tag_ranks(python: Python) -> dict[Tag, int]:
    return {tag: rank for rank, tag in enumerate(TargetPython(python).supported_tags())}


def _dotted(python: Python) -> str:
    return f"{python[0]}.{python[1]}"

"""Reads `setup.cfg` and a wheel's `entry_points.txt`."""

import re
from configparser import ConfigParser, Error

from blast_radius.targets.metadata.record import Metadata, beside, canonical_name, files_defining
from blast_radius.targets.metadata.requirements import read_requirements

# The time that `configparser` takes grows with the square of a run of blanks, and of the number of bad lines.
_MOST_BYTES = 100_000
_INNER_BLANKS = re.compile(r"(?<=\S)[^\S\n]{2,}")


def read_setup_cfg(metadata: Metadata, path: str) -> None:
    sections = _sections(metadata, path)
    options = {key.replace("-", "_"): value for key, value in sections.get("options", {}).items()}
    metadata.distributions.add(canonical_name(sections.get("metadata", {}).get("name", "")))
    requirements = options.get("install_requires", "")
    if requirements.startswith("file:"):
        for file in _items(requirements.removeprefix("file:"), ","):
            read_requirements(metadata, beside(path, file))
    else:
        for requirement in _requirements(requirements):
            metadata.add_requirement(requirement, path)
    for extra in sections.get("options.extras_require", {}).values():
        if not extra.startswith("file:"):
            for requirement in _requirements(extra):
                metadata.add_requirement(requirement, path, optional=True)
    metadata.scripts.update(beside(path, script) for script in _items(options.get("scripts", ""), ","))
    for command in _items(options.get("cmdclass", ""), ","):
        metadata.build_scripts.update(files_defining(path, command.partition("=")[2]))
    metadata.scripts.update(files_defining(path, sections.get("metadata", {}).get("version", "").partition("attr:")[2]))
    for group in sections.get("options.entry_points", {}).values():
        for definition in _items(group, ","):
            metadata.add_entry_point(definition.partition("=")[2], path)


def read_entry_points(metadata: Metadata, path: str) -> None:
    for group in _sections(metadata, path).values():
        for reference in group.values():
            metadata.add_entry_point(reference, path)


def _sections(metadata: Metadata, path: str) -> dict[str, dict[str, str]]:
    parser = ConfigParser(interpolation=None, inline_comment_prefixes=("#",), strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]  # Entry point names are case-sensitive.
    try:
        parser.read_string(_INNER_BLANKS.sub(" ", metadata.read_text(path, _MOST_BYTES)), source=path)
    except Error as error:
        raise ValueError(error) from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _items(value: str, separator: str) -> list[str]:
    """A list as setuptools writes it: one item a line, or all on one line with a separator."""
    items = value.split("\n" if "\n" in value else separator)
    return [item.strip() for item in items if item.strip()]


def _requirements(value: str) -> list[str]:
    # On one line `;` separates requirements, unless it starts a marker, which always has a quoted value.
    has_marker = '"' in value or "'" in value
    return [item for item in _items(value, "\n" if has_marker else ";") if not item.startswith("%(")]

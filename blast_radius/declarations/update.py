"""Adds what is missing to a TOML manifest, for `init --update`."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace
from tomlkit.exceptions import TOMLKitError

from blast_radius.declarations.render import ACCEPT_WARNING, tool_table
from blast_radius.declarations.source import Source
from blast_radius.declarations.tightest import tool_tables
from blast_radius.declarations.toml_editor import TomlEditor
from blast_radius.declarations.toml_table import Place
from blast_radius.model.declaration import Bounds, Declaration, ToolBounds
from blast_radius.model.errors import GateError
from blast_radius.model.grants import Grant, Shortfall, bounds_of
from blast_radius.model.notation import toml_list


def update_manifest(source: Source, manifest: Declaration, shortfall: Shortfall) -> tuple[Source, list[str]]:
    """The file with the shortfall made good, and a line for each addition."""
    editor = TomlEditor(source.content.decode())
    top: Place = ("tool", "blast-radius") if source.path.name == "pyproject.toml" else ()
    try:
        added = list(_add(editor, top, manifest.tools or (), shortfall))
    except TOMLKitError as error:
        raise GateError(f"{source.name}: cannot be updated, and is unchanged: {error}") from error
    return replace(source, content=editor.text().encode()), added


def _add(editor: TomlEditor, top: Place, tables: tuple[ToolBounds, ...], shortfall: Shortfall) -> Iterator[str]:
    for key, entries in _lists(bounds_of(shortfall.server)):
        editor.extend((*top, "server"), key, entries)
        yield _told("[server]", key, entries)

    fitted, left_over = _fit(tables, shortfall.tools)
    for position, grants in sorted(fitted.items()):
        for key, entries in _lists(bounds_of(grants)):
            editor.extend((*top, "tools", position), key, entries)
            yield _told(_heading(tables[position]), key, entries)
    for table in tool_tables(left_over):
        editor.add_table((*top, "tools"), tool_table(table)[1:])
        yield from [_told(_heading(table), *each) for each in _lists(table.bounds)] or [_heading(table)]

    for kind in sorted({kind for kind, _ in shortfall.accept}):
        names = tuple(sorted(name for other, name in shortfall.accept if other == kind))
        editor.extend((*top, "accept"), (kind,), names, ACCEPT_WARNING)
        yield _told("[accept]", (kind,), names)


def _fit(
    tables: tuple[ToolBounds, ...], needs: dict[str, set[Grant]]
) -> tuple[dict[int, set[Grant]], dict[str, set[Grant]]]:
    """What the existing tables can take, by position, and what needs new ones.

    A table takes only what every tool that it names lacks. A wildcard is the name of no tool, so its table takes none.
    """
    fitted: dict[int, set[Grant]] = defaultdict(set)
    left = {name: set(grants) for name, grants in needs.items()}
    for position, table in sorted(enumerate(tables), key=lambda each: -len(each[1].names)):
        if common := set.intersection(*(left.get(name, set()) for name in table.names)):
            fitted[position] = common
            for name in table.names:
                left[name] -= common
    return fitted, {name: grants for name, grants in left.items() if grants or not needs[name]}


def _lists(bounds: Bounds) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    yield from (((key,), entries) for key, entries in bounds.entries.items())
    yield from ((("model-controls", key), entries) for key, entries in bounds.model_controls.items())


def _heading(table: ToolBounds) -> str:
    return f"[[tools]] {', '.join(table.names)}"


def _told(heading: str, key: tuple[str, ...], entries: tuple[str, ...]) -> str:
    return f"{heading}: {'.'.join(key)} += {toml_list(entries)}"

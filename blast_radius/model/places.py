"""Where in the source a record belongs."""

from typing import Protocol


class Located(Protocol):
    @property
    def source_file(self) -> str: ...
    @property
    def line(self) -> int: ...
    @property
    def column(self) -> int:
        """In characters from 1, on a line too long to search by eye, as in minified code. Otherwise 0."""


def place(item: Located) -> str:
    """`file:line`, or `file:line:column`."""
    return f"{item.source_file}:{item.line}" + (f":{item.column}" if item.column else "")


def source_order(item: Located) -> tuple[str, int, int]:
    return item.source_file, item.line, item.column

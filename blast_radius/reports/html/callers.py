"""Whatever reaches an effect: a tool, or a phase such as start-up. Each comes with its call paths."""

from typing import NamedTuple

from blast_radius.model.inventory import Effect, Inventory, Tool
from blast_radius.reports.text.page import Page, Style
from blast_radius.reports.text.tools import COLUMNS, ranking, reach_of
from blast_radius.reports.text.wording import is_controlled
from blast_radius.reports.trails import Trail, plain_settings, trails_of


class Caller(NamedTuple):
    anchor: str
    name: str
    effects: tuple[Effect, ...]
    tool: Tool | None = None

    @property
    def is_controlled(self) -> bool:
        return any(map(is_controlled, self.effects))

    @property
    def summary(self) -> list[tuple[str, str, Style]]:
        """Its row in the text report's table of tools, less the empty cells."""
        cells = zip(COLUMNS.values(), reach_of(Page(colour=False, verbose=False), self.effects), strict=True)
        return [(title, text, tone) for title, (text, tone) in cells if tone != "dim"]

    @property
    def settings(self) -> list[str]:
        return plain_settings(self.effects)

    @property
    def trails(self) -> list[Trail]:
        return trails_of(self.effects)


def callers_of(inventory: Inventory, anchor: str) -> list[Caller]:
    """Install-time code, the tools with the worst first, and then the rest."""
    tools = sorted(inventory.tools, key=lambda tool: (ranking(tool.effects), tool.kind != "tool", tool.name))
    callers = [
        Caller(f"{anchor}-install", "(install)", inventory.install),
        *(Caller(f"{anchor}-tool{number}", _name(tool), tool.effects, tool) for number, tool in enumerate(tools)),
        Caller(f"{anchor}-start-up", "(start-up)", inventory.start_up),
        Caller(f"{anchor}-no-caller", "(no known caller)", inventory.unattributed),
    ]
    return [caller for caller in callers if caller.tool or caller.effects]


def _name(tool: Tool) -> str:
    return tool.name if tool.kind == "tool" else f"{tool.kind}:{tool.name}"

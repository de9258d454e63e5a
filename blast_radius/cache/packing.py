"""An inventory with each effect and call step written once. Many tools reach the same ones, by different paths."""

from msgspec import Struct
from msgspec.structs import replace

from blast_radius.model.inventory import CallStep, Effect, Inventory

_Routes = list[tuple[int, list[int]]]
"""For each effect, its place in the table of effects, and the places of its path's steps in theirs."""


class PackedInventory(Struct):
    rest: Inventory
    effects: list[Effect]
    steps: list[CallStep]
    tools: list[_Routes]
    phases: tuple[_Routes, _Routes, _Routes]


def pack(inventory: Inventory) -> PackedInventory:
    effects: dict[Effect, int] = {}
    steps: dict[CallStep, int] = {}

    def routes(reached: tuple[Effect, ...]) -> _Routes:
        return [
            (
                effects.setdefault(replace(effect, call_path=()), len(effects)),
                [steps.setdefault(step, len(steps)) for step in effect.call_path],
            )
            for effect in reached
        ]

    tools = [routes(tool.effects) for tool in inventory.tools]
    phases = routes(inventory.start_up), routes(inventory.install), routes(inventory.unattributed)
    bare_tools = tuple([replace(tool, effects=()) for tool in inventory.tools])
    rest = replace(inventory, tools=bare_tools, start_up=(), install=(), unattributed=())
    return PackedInventory(rest, list(effects), list(steps), tools, phases)


def unpack(packed: PackedInventory) -> Inventory:
    effects, step = packed.effects, packed.steps.__getitem__

    def reached(routes: _Routes) -> tuple[Effect, ...]:
        return tuple([replace(effects[effect], call_path=tuple(map(step, path))) for effect, path in routes])

    tools = [
        replace(tool, effects=reached(routes)) for tool, routes in zip(packed.rest.tools, packed.tools, strict=True)
    ]
    start_up, install, unattributed = map(reached, packed.phases)
    return replace(packed.rest, tools=tuple(tools), start_up=start_up, install=install, unattributed=unattributed)

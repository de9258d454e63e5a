"""What a GitHub runner tells a step, and the files through which the step answers."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from msgspec import DecodeError, Struct, json

from blast_radius.model.errors import GateError


class Commit(Struct):
    sha: str


class PullRequest(Struct):
    number: int
    base: Commit
    head: Commit


class MergeGroup(Struct):
    base_sha: str


class Event(Struct):
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None


def read_event() -> Event:
    path = os.environ.get("GITHUB_EVENT_PATH")
    try:
        return json.decode(Path(path).read_bytes(), type=Event) if path else Event()
    except (OSError, DecodeError) as error:
        raise GateError(f"cannot read the event in GITHUB_EVENT_PATH: {error}") from error


def text_input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def lines_input(name: str) -> list[str]:
    return [line.strip() for line in text_input(name).splitlines() if line.strip()]


def choice_input(name: str, *choices: str) -> str:
    """The first choice is the default."""
    value = text_input(name).lower() or choices[0]
    if value not in choices:
        raise GateError(f"the input {name} is {value!r}; it must be one of: {', '.join(choices)}")
    return value


def flag_input(name: str) -> bool:
    return choice_input(name, "false", "true") == "true"


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = uuid.uuid4().hex
    append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))


def append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "ab") as file:
            file.write(text.encode())

"""What a scanning process is asked, and the line that it answers with."""

import json
from typing import Any, Literal

from msgspec import Struct

from blast_radius.model.report import Status
from blast_radius.reports.inert import INLINE_COMMAND
from blast_radius.reports.secrets import mask_text
from blast_radius.version import VERSION

Cause = Literal["target", "unavailable", "timeout", "crash"]


class Terms(Struct, frozen=True):
    """What all jobs of a batch share. It is plain data, since it may go to another machine."""

    options: dict[str, Any]
    """For the Python API, with paths as text."""
    files: dict[str, bytes]
    """The content of each policy and rule file that `options` names."""
    folder: str
    timeout: float
    version: str = VERSION


class Job(Struct, frozen=True):
    target: str
    name: str
    """The target without its secrets."""
    key: str
    """A digest of the target's text, a dash, and one of all else that the result is known to depend on."""
    terms: Terms

    def line(self, status: int, fields: dict[str, object]) -> bytes:
        text = json.dumps({"target": mask_text(self.name), "status": status, **fields, "key": self.key})
        return INLINE_COMMAND.sub(r"\\u0023", text).encode() + b"\n"

    def failure(self, cause: Cause, message: str) -> bytes:
        fields = {"gate_pass": False, "complete": False, "verdict": "error", "cause": cause}
        return self.line(Status.ERROR, {**fields, "error": mask_text(message)})


class _Spot(Struct):
    kind: str
    name: str


class _Reach(Struct):
    blind_spots: list[_Spot]


class _Server(Struct):
    blast_radius: _Reach


class Result(Struct):
    """The little of a line that the batch itself needs."""

    target: str
    status: Status
    key: str
    verdict: str
    complete: bool
    cause: Cause | None = None
    blast_radius: _Reach | None = None
    servers: list[_Server] = []

    @property
    def blind_spots(self) -> set[tuple[str, str]]:
        reaches = [self.blast_radius, *(server.blast_radius for server in self.servers)]
        return {(spot.kind, spot.name) for reach in reaches if reach for spot in reach.blind_spots}


def identity(key: str) -> str:
    return key.partition("-")[0]

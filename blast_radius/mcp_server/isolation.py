"""Runs each call in a process of its own.

A scan forks, changes the interpreter's settings, holds its memory to the end, and can die in a native parser.
"""

import json
import os
import signal
import sys
import tempfile
from contextlib import suppress

import anyio
import msgspec
from anyio.abc import Process

from blast_radius.mcp_server.fitting import Document
from blast_radius.mcp_server.requests import Request
from blast_radius.model.errors import GateError

TIME_LIMIT_SECONDS = 600

# `-P` keeps the working folder, which may be the target, off the import path.
_WORKER = (sys.executable, "-P", "-m", "blast_radius.mcp_server.worker")


async def ask_worker(request: Request) -> Document:
    """Raises GateError if there is no reply. Cancelling it ends the worker and all that it started."""
    # The worker's downloads lie here, so that they go even if it is killed.
    with tempfile.TemporaryDirectory(prefix="blast-radius-", ignore_cleanup_errors=True) as scratch:
        environment = os.environ | {"TMPDIR": scratch, "PYTHONSAFEPATH": "1"}
        async with await anyio.open_process(_WORKER, stderr=None, env=environment, start_new_session=True) as worker:
            try:
                with anyio.fail_after(TIME_LIMIT_SECONDS):
                    outcome = await _exchange(worker, request)
            except TimeoutError as error:
                raise GateError(
                    f"the scan was stopped after {TIME_LIMIT_SECONDS} s; mcp-blast-radius-gate has no such limit"
                ) from error
            finally:
                _kill(worker)
    if "error" in outcome:
        raise GateError(outcome["error"])
    reply: Document = outcome["reply"]
    return reply


async def _exchange(worker: Process, request: Request) -> Document:
    assert worker.stdin and worker.stdout
    with suppress(anyio.BrokenResourceError, OSError):  # It died at once, as the missing reply will show.
        await worker.stdin.send(msgspec.json.encode(request))
        await worker.stdin.aclose()
    received = b""
    with suppress(anyio.EndOfStream):
        while not received.endswith(b"\n"):
            received += await worker.stdout.receive()
    if not received.endswith(b"\n"):
        raise GateError("the scan crashed, so there is no verdict; the server's log has the cause")
    outcome: Document = json.loads(received)
    return outcome


def _kill(worker: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            worker.kill()
        else:
            os.killpg(worker.pid, signal.SIGKILL)

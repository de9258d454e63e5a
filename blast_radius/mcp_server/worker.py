"""Answers one request: JSON on standard input, and a line with a `reply` or an `error` on standard output."""

import gc
import json
import os
import sys

import msgspec

from blast_radius.mcp_server.answers import answer
from blast_radius.mcp_server.fitting import fit
from blast_radius.mcp_server.requests import Request
from blast_radius.model.errors import GateError


def main() -> None:
    gc.disable()  # A scan keeps nearly all that it allocates.
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # Whatever else gets printed must not mix with the reply.
        # A forked parser that outlived a crash would otherwise keep the server waiting for the end of the pipe.
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=lambda: os.dup2(2, replies.fileno()))
        request: Request = msgspec.json.decode(sys.stdin.buffer.read(), type=Request)
        try:
            outcome: object = {"reply": fit(answer(request), request.section, request.offset)}
        except GateError as error:
            outcome = {"error": str(error)}
        print(json.dumps(outcome), file=replies)


if __name__ == "__main__":
    main()

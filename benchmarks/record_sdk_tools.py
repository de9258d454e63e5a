"""Records what each server in fixtures/sdks/ lists when it runs on its real SDK.

Each SDK is installed with uv into a throwaway environment. The answers go to tools.json beside the
server, where tests/test_sdk_fixtures.py compares them with what the scanner reads from the source.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures" / "sdks"
SDKS = {
    "mcp==1.30.0": ["mcp1-fastmcp", "mcp1-lowlevel"],
    "mcp==2.4.1": ["mcp2-mcpserver", "mcp2-lowlevel"],
    "fastmcp==2.14.7": ["fastmcp2"],
    "fastmcp==3.4.18": ["fastmcp3"],
    "fastmcp==4.2.12": ["fastmcp4"],
}
# Without these, fastmcp looks for a newer release of itself as it starts.
ENVIRONMENT = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_SHOW_CLI_BANNER": "false",
    "FASTMCP_SHOW_SERVER_BANNER": "false",
    "FASTMCP_LOG_LEVEL": "WARNING",
}
PATIENCE_SECONDS = 60


class Connection:
    """Enough of an MCP client to list things over stdio, so that one script serves every SDK."""

    def __init__(self, server: subprocess.Popen[str]) -> None:
        self._server = server
        self._ids = itertools.count(1)

    def notify(self, method: str, **fields: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=self._server.stdin, flush=True)

    def request(self, method: str, **params: object) -> dict:
        number = next(self._ids)
        self.notify(method, id=number, params=params)
        for message in map(json.loads, self._server.stdout):
            if message.get("id") == number:
                if "error" in message or message["result"].get("nextCursor"):
                    sys.exit(f"{method} gave no complete answer: {message}")
                return message["result"]
        sys.exit(f"the server stopped before it answered {method}")


def listing(connection: Connection) -> dict:
    client = {"name": "recorder", "version": "1"}
    hello = connection.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    connection.notify("notifications/initialized")

    def listed(method: str, key: str) -> list[dict]:
        return connection.request(method)[key] if method.split("/")[0] in hello["capabilities"] else []

    tools = {tool["name"]: tool.get("annotations") or {} for tool in listed("tools/list", "tools")}
    resources = [resource["uri"] for resource in listed("resources/list", "resources")]
    resources += [each["uriTemplate"] for each in listed("resources/templates/list", "resourceTemplates")]
    return {
        "tools": {
            name: {key: value for key, value in sorted(tools[name].items()) if key.endswith("Hint")}
            for name in sorted(tools)
        },
        "resources": sorted(resources),
        "prompts": sorted(prompt["name"] for prompt in listed("prompts/list", "prompts")),
    }


def record(python: Path, folder: Path, home: str) -> dict:
    with subprocess.Popen(
        [python, "-B", folder / "server.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=home,
        env=ENVIRONMENT | {"HOME": home},
        encoding="utf-8",
    ) as server:
        watchdog = threading.Timer(PATIENCE_SECONDS, server.kill)
        watchdog.start()
        try:
            return listing(Connection(server))
        finally:
            watchdog.cancel()
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("styles", nargs="*", help="folders of fixtures/sdks/ (default: all)")
    wanted = set(parser.parse_args().styles)
    if unknown := wanted.difference(*SDKS.values()):
        parser.error(f"no such style: {', '.join(sorted(unknown))}")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    for sdk, styles in SDKS.items():
        if not (styles := [style for style in styles if style in wanted or not wanted]):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            python = Path(scratch, "venv", "bin", "python")
            subprocess.run([*uv, "venv", "--python", sys.executable, python.parent.parent], check=True)
            subprocess.run([*uv, "pip", "install", "--python", python, sdk], check=True)
            for style in styles:
                recorded = {"sdk": sdk, **record(python, FIXTURES / style, scratch)}
                (FIXTURES / style / "tools.json").write_text(json.dumps(recorded, indent=2) + "\n")
                print(f"{style}: {len(recorded['tools'])} tools on {sdk}")


if __name__ == "__main__":
    main()

"""Settings in the sandboxes themselves. They meet only the test's own loopback server and temporary files."""

import json
import os
import shlex
import shutil
import subprocess
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from command import FIXTURES, write

from blast_radius.cli.main import main


def program(name):
    found = shutil.which(name, path=os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


class Loopback(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        self.reply(200, b"calm")

    def do_POST(self):
        self.server.seen.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.reply(500, b"only a mock")

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve(address):
    try:
        server = ThreadingHTTPServer((address, 0), Loopback)
    except OSError:
        pytest.skip(f"{address} is not a loopback address here")
    with server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def loopback():
    yield from serve("127.0.0.1")


@pytest.fixture
def stranger():
    """A server at an address that the code does not name."""
    yield from serve("127.0.0.2")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder with the server, a folder that the user shares with it, and one that they do not."""
    home = write(tmp_path / "home", {"shared/a.txt": "shared", "private/b.txt": "private", "tides/reports/.keep": ""})
    shutil.copytree(FIXTURES / "sandboxed_server", home / "tides", dirs_exist_ok=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / "tides")
    return home


def settings(capsys, *arguments):
    assert main(["sandbox", ".", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def call_tools(command, port, calls):
    """Each tool's text, or None where it failed."""
    requests = [
        {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        for number, (name, arguments) in enumerate(calls)
    ]
    env = {name: os.environ[name] for name in ("HOME", "PATH")}
    env |= {"WEATHER_PORT": str(port), "HARBOUR": "Brest", "OTHER": "x", "DENO_NO_UPDATE_CHECK": "1"}
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    done = subprocess.run(command, input=lines, env=env, capture_output=True, text=True, timeout=60)
    results = [json.loads(line)["result"] for line in done.stdout.splitlines()]
    assert len(results) == len(calls), done.stderr
    return [None if result.get("isError") else result["content"][0]["text"] for result in results]


def check_server(command, home, loopback, stranger):
    port, outside = loopback.server_port, home.parent / "outside.txt"
    allowed = [("report", {}), ("read", {"path": str(home / "shared/a.txt")})]
    undeclared = [
        ("fetch", {"url": f"http://127.0.0.2:{stranger.server_port}/"}),
        ("read", {"path": str(home / "private/b.txt")}),
        ("write", {"path": str(home / "shared/a.txt")}),
        ("write", {"path": "reports/../server.mjs"}),
        ("write", {"path": str(outside)}),
    ]
    report = "Brest: calm, high at noon\n"
    assert call_tools(command, port, allowed + undeclared) == [report, "shared"] + [None] * len(undeclared)
    assert [file.read_text() for file in Path("reports").glob("*.txt")] == [report]
    assert stranger.seen == [] and not outside.exists()


def test_the_server_works_in_deno_and_is_denied_the_rest(home, loopback, stranger, capsys):
    line = shlex.split(settings(capsys, "--for", "deno", "--read", "~/shared"))
    command = [program("deno"), *line[1:], "server.mjs"]
    check_server(command, home, loopback, stranger)
    assert call_tools(command, 0, [("variable", {"name": name}) for name in ("HARBOUR", "OTHER")]) == ["Brest", "unset"]


def test_the_denied_calls_succeed_without_a_sandbox(home, stranger):
    calls = [
        ("fetch", {"url": f"http://127.0.0.2:{stranger.server_port}/"}),
        ("read", {"path": str(home / "private/b.txt")}),
        ("write", {"path": str(home.parent / "outside.txt")}),
    ]
    assert call_tools([program("deno"), "run", "-A", "server.mjs"], 0, calls) == ["calm", "private", "written"]


@pytest.fixture
def srt(home):
    """The start of a command line. It takes the settings from the home folder's `srt.json`."""
    command = [program("srt"), "--settings", str(home / "srt.json"), "--"]
    nothing = {"allowedDomains": [], "deniedDomains": []}, {"denyRead": [], "allowWrite": [], "denyWrite": []}
    (home / "srt.json").write_text(json.dumps(dict(zip(("network", "filesystem"), nothing, strict=True))))
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("srt cannot make a sandbox here")
    return command


def test_the_server_works_in_srt_and_is_denied_the_rest(srt, home, loopback, stranger, capsys):
    write(home / "tides", {".env": "KEY=1", "settings.mjs": "import fs from 'fs'; fs.readFileSync('.env');"})
    settings(capsys, "--for", "srt", "--read", "~/shared", "--host", "*.example.test", "--output", home / "srt.json")
    command = [*srt, "env", "NO_PROXY=", "no_proxy=", program("node"), "server.mjs"]
    check_server(command, home, loopback, stranger)
    assert call_tools(command, 0, [("read", {"path": ".env"})]) in ([None], [""])


def test_dockers_client_asks_for_what_was_meant(home, loopback, capsys):
    """There is no engine: the client talks to a mock, which only records the request."""
    odd = write(home / 'a,readonly=false "b" $(c):d', {})
    line = settings(capsys, "--for", "docker", "--read", odd).strip()
    env = {"PATH": str(Path(program("docker")).parent), "HOME": str(home), "HARBOUR": "Brest", "OTHER": "x"}
    env |= {"DOCKER_HOST": f"tcp://127.0.0.1:{loopback.server_port}", "DOCKER_API_VERSION": "1.44"}
    done = subprocess.run(["/bin/sh", "-c", f"{line} image"], env=env, capture_output=True, text=True, timeout=60)
    assert "only a mock" in done.stderr
    request = next(item for item in loopback.seen if isinstance(item, dict))
    host = request["HostConfig"]
    assert [(mount["Source"], mount.get("ReadOnly", False)) for mount in host["Mounts"]] == [
        (str(odd), True),
        (str(home / "tides/reports"), False),
    ]
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["CapDrop"]) == ("none", True, ["ALL"])
    assert [item for item in request["Env"] if "=" in item] == ["HARBOUR=Brest"]
    assert request["WorkingDir"] == str(home / "tides")

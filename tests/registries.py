"""A Python index and an npm registry on loopback, and the archives that they serve."""

import base64
import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def zipped(files) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, mode="w:gz") -> bytes:
    """A value is a file's content, or the type and destination of a link."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                entry.type, entry.linkname = content
                archive.addfile(entry)
            else:
                data = content if isinstance(content, bytes) else content.encode()
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


class Registry(ThreadingHTTPServer):
    """`pages` maps a path to its answers as (status, headers, body). The last one is repeated."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages = {}
        self.requests = []
        self.holds = {}
        self._listings = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, body=b"", status=200, **headers):
        self.pages[path] = [(status, {name.replace("_", "-"): value for name, value in headers.items()}, body)]

    def add_file(self, name, filename, content, **fields):
        listed = self._listings.setdefault(f"/simple/{name}/", [])
        hashes = {"sha256": hashlib.sha256(content).hexdigest()}
        fields = {key.replace("_", "-"): value for key, value in fields.items()}
        listed.append({"filename": filename, "url": f"/files/{filename}", "hashes": hashes, **fields})
        page = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": listed}).encode()
        self.serve(f"/simple/{name}/", page, Content_Type="application/vnd.pypi.simple.v1+json")
        self.serve(f"/files/{filename}", content)

    def add_wheel(self, name, version, files=None, requires=(), tag="py3-none-any", **fields):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = f"Name: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {each}\n" for each in requires)
        content = zipped({**(files or {"server.py": ""}), f"{stem}.dist-info/METADATA": metadata})
        self.add_file(name, f"{stem}-{tag}.whl", content, **fields)
        return content

    def add_npm(self, name, version, files, listed=None, tag="latest", **package):
        package = {"name": name, "version": version, **package}
        content = tarred(
            {f"package/{path}": text for path, text in {"package.json": json.dumps(package), **files}.items()}
        )
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()
        path = f"/{name}/-/{version}.tgz"
        document = self._listings.setdefault(name, {"name": name, "dist-tags": {}, "versions": {}})
        document["dist-tags"][tag] = version
        dist = {"tarball": self.url + path, "integrity": integrity}
        document["versions"][version] = {**package, "dist": dist, **(listed or {})}
        self.serve("/" + name.replace("/", "%2f"), json.dumps(document).encode(), Content_Type="application/json")
        self.serve(path, content)
        return integrity

    def handle_error(self, *_):
        """Some tests kill the client."""

    def downloads(self):
        return [path for path, _ in self.requests if path.endswith((".whl", "gz"))]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        if hold := self.server.holds.get(self.path):
            hold.wait()
        answers = self.server.pages.get(self.path.replace("%2F", "%2f"), [(404, {}, b"")])
        status, headers, body = answers.pop(0) if len(answers) > 1 else answers[0]
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _running():
    server = Registry()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def registry(tmp_path_factory, monkeypatch, cache_home):
    """Set as the only index and registry, for a user with no other settings."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.lower().startswith(("pip_", "uv_", "npm_config_")) or name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(name, str(home))
    for server in _running():
        server.home = home
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        monkeypatch.setenv("npm_config_registry", server.url)
        yield server


@pytest.fixture
def other_host():
    yield from _running()

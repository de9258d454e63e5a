"""Python packages and downloads as targets, against a loopback index."""

import base64
import hashlib
import json
import sys

import pytest
from command import GATE, run, write
from registries import tarred, zipped

from blast_radius.model.errors import GateError
from blast_radius.sources import open_target

NEXT_PYTHON = f"3.{sys.version_info.minor + 1}"


def version_of(target):
    return open_target(target).origin.version


def test_an_sdist_is_scanned_and_none_of_it_runs(registry, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"setup.py": trap, "backend.py": trap, "pyproject.toml": build, "app/__init__.py": trap}
    content = tarred({f"demo-1.0/{name}": text for name, text in files.items()})
    registry.add_file("demo", "demo-1.0.tar.gz", content)
    (scratch := tmp_path / "scratch").mkdir()

    result = run(GATE, "pypi:Demo[extra]", "--format", "json", TMPDIR=str(scratch))
    report = json.loads(result.stdout)
    assert result.returncode == 0
    assert {each["source_file"] for each in report["blast_radius"]["findings"]} == files.keys() - {"pyproject.toml"}
    assert "pypi:demo==1.0" in result.stdout
    assert hashlib.sha256(content).hexdigest() in result.stdout
    assert not (tmp_path / "ran").exists()
    assert list(scratch.iterdir()) == []


def test_picks_the_release_that_an_installer_would(registry):
    registry.add_wheel("demo", "1.0", upload_time="2020-01-01T00:00:00Z")
    registry.add_file("demo", "demo-1.10.tar.gz", tarred({"demo/a.py": ""}))
    registry.add_wheel("demo", "1.10")
    registry.add_wheel("demo", "1.11", yanked="it leaks")
    registry.add_wheel("demo", "1.12", tag="py3-none-nosuchplatform")
    registry.add_wheel("demo", "2.0rc1")

    assert open_target("pypi:demo").origin.artifact == "demo-1.10-py3-none-any.whl"
    for target, version in [
        ("pypi:demo<1.5", "1.0"),
        ("pypi:demo@1.0", "1.0"),
        ("pypi:demo>=2.0rc1", "2.0rc1"),
        ("uvx demo@latest --port 1", "1.10"),
        ("uvx --prerelease allow demo", "2.0rc1"),
        ("uvx --exclude-newer 2020-01-02 demo", "1.0"),
        ("pipx run --spec demo==1.0 serve", "1.0"),
    ]:
        assert version_of(target) == version, target
    assert open_target("pypi:demo==1.11").origin.notes == ("This release was yanked: it leaks",)
    assert "No file of this release installs" in open_target("pypi:demo==1.12").origin.notes[0]
    for target, message in [
        ("pypi:demo==1.11.*", "yanked.*pypi:demo==1.11"),
        ("pypi:demo==9", "no release matches; the newest are 2.0rc1, 1.12"),
        ("pypi:missing", "no such package"),
        ("pypi:two words", "not a requirement"),
    ]:
        with pytest.raises(GateError, match=message):
            open_target(target)


def test_a_release_for_a_newer_python_is_scanned(registry):
    registry.add_wheel("demo", "1.0")
    registry.add_wheel("demo", "2.0", requires_python=f">={NEXT_PYTHON}")
    origin = open_target("pypi:demo").origin
    assert origin.version == "2.0"
    assert "takes 1.0 instead" in origin.notes[0]
    assert version_of(f"uvx -p 3.{sys.version_info.minor} demo") == "1.0"


def test_a_download_is_verified_and_then_kept(registry):
    content = registry.add_wheel("demo", "1.0")
    registry.serve("/files/demo-1.0-py3-none-any.whl", zipped({"other.py": ""}))
    with pytest.raises(GateError, match="does not match its published digest"):
        open_target("pypi:demo")
    registry.serve("/files/demo-1.0-py3-none-any.whl", content)
    for cache, downloads in [(True, 2), (True, 2), (False, 3)]:
        opened = open_target("pypi:demo", cache=cache)
        assert (opened.root / "server.py").exists()
        assert len(registry.downloads()) == downloads


def test_an_html_index_with_no_digest_is_said_to_have_none(registry):
    registry.serve("/simple/demo/", b'<a href="../../demo-1.0.zip">demo</a>', Content_Type="text/html")
    registry.serve("/demo-1.0.zip", zipped({"demo-1.0/server.py": ""}))
    assert "could not be verified" in open_target("pypi:demo").origin.notes[0]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((503, {"Retry-After": "0"}, b""), "answered 503"),
        ((429, {"Retry-After": "3600"}, b""), "answered 429"),
        ((403, {}, b""), "check the credentials"),
        ((200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, b"[1"), "as a package index does"),
        ((200, {"Content-Type": "image/png"}, b""), "as a package index does"),
    ],
)
def test_another_index_does_not_stand_in_for_one_that_fails(registry, other_host, monkeypatch, answer, message):
    registry.pages["/simple/demo/"] = [answer]
    other_host.add_wheel("demo", "1.0")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{other_host.url}/simple")
    with pytest.raises(GateError, match=message):
        open_target("pypi:demo")


def test_a_passing_failure_is_tried_again_and_being_offline_is_explained(registry):
    registry.add_wheel("demo", "1.0")
    registry.pages["/simple/demo/"].insert(0, (502, {"Retry-After": "0"}, b""))
    assert version_of("pypi:demo") == "1.0"
    registry.shutdown()
    registry.server_close()
    with pytest.raises(GateError, match=f"cannot reach {registry.host}"):
        open_target("pypi:demo")


def test_credentials_go_only_to_their_host_and_are_never_shown(registry, other_host, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:s3cret@{registry.host}/simple")
    other_host.serve("/moved.whl", registry.add_wheel("demo", "1.0"))
    registry.serve("/files/demo-1.0-py3-none-any.whl", status=302, Location=f"{other_host.url}/moved.whl")
    assert "s3cret" not in repr(open_target("pypi:demo").origin)
    assert {login for _, login in registry.requests} == {"Basic " + base64.b64encode(b"me:s3cret").decode()}
    assert other_host.requests == [("/moved.whl", None)]
    with pytest.raises(GateError) as failure:
        open_target(f"http://me:s3cret@{registry.host}/gone.zip?token=s3cret")
    assert "404" in str(failure.value) and "s3cret" not in str(failure.value)


def test_an_index_cannot_point_at_a_local_file(registry, tmp_path):
    local = write(tmp_path, {"demo-1.0-py3-none-any.whl": registry.add_wheel("demo", "1.0")})
    registry.serve("/files/demo-1.0-py3-none-any.whl", status=302, Location=next(local.iterdir()).as_uri())
    with pytest.raises(GateError, match="local file"):
        open_target("pypi:demo")


def test_each_installer_has_its_own_settings_and_a_project_has_no_say(registry, other_host, monkeypatch, tmp_path):
    registry.add_wheel("demo", "2.0")
    other_host.add_wheel("demo", "1.0")
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.setenv("UV_INDEX_OUR_INDEX_PASSWORD", "s3cret")
    pip = f"\ufeff[global]\r\nindex_url = {other_host.url}/simple\r\nextra-index-url =\r\n  {registry.url}/simple\r\n"
    uv = f'index-url = "{registry.url}/simple"\n[[index]]\nname = "our-index"\nurl = "{other_host.url}/simple"\n'
    write(registry.home, {"pip/pip.conf": pip, "uv/uv.toml": uv})
    monkeypatch.chdir(write(tmp_path, {"uv.toml": "no-index = true", "pip.conf": "[global]\nno-index = 1"}))

    assert version_of("uvx demo") == "1.0"  # uv stops at the first index that has the package.
    assert other_host.requests[0][1] == "Basic " + base64.b64encode(b":s3cret").decode()
    assert version_of("pipx run demo") == version_of("pypi:demo") == "2.0"
    assert version_of(f"uvx --index our-index={registry.url}/simple demo") == "2.0"
    assert {login for _, login in registry.requests} == {None}


def test_the_configured_proxy_is_used(registry, other_host, monkeypatch):
    registry.add_wheel("demo", "1.0")
    other_host.pages = {registry.url + path: answers for path, answers in registry.pages.items()}
    monkeypatch.setenv("PIP_PROXY", other_host.host)
    assert (version_of("pypi:demo"), registry.requests) == ("1.0", [])


def test_a_url_is_pinned_by_its_digest(registry):
    registry.serve("/main.zip", zipped({"repo-main/servers/a/server.py": ""}))
    opened = open_target(f"{registry.url}/main.zip#subdirectory=servers/a")
    assert (opened.root / "server.py").exists()
    assert open_target(opened.origin.pin).origin == opened.origin
    with pytest.raises(GateError, match="does not match"):
        open_target(f"{registry.url}/main.zip#sha256={'0' * 64}")
    registry.serve("/huge.zip", b"x", Content_Length=10**10)
    with pytest.raises(GateError, match="limit of 500 MB"):
        open_target(f"{registry.url}/huge.zip")

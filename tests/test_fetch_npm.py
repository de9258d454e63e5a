"""npm packages as targets, through the real npm and a loopback registry."""

import shutil

import pytest
from command import write
from registries import tarred

from blast_radius.model.errors import GateError
from blast_radius.scan import scan
from blast_radius.sources import open_target

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")


def test_a_range_is_resolved_with_the_users_settings_and_no_script_runs(registry, other_host, tmp_path, monkeypatch):
    scripts = dict.fromkeys(("prepack", "prepare", "postinstall"), f"touch {tmp_path / 'ran'}")
    files = {"index.js": "fetch('https://a.test')"}
    other_host.add_npm("@ours/demo", "1.0.0", files)
    integrity = other_host.add_npm("@ours/demo", "1.2.0", files, scripts=scripts)
    other_host.add_npm("@ours/demo", "2.0.0", files)
    write(registry.home, {".npmrc": f"@ours:registry={other_host.url}\n//{other_host.host}/:_authToken=s3cret\n"})
    monkeypatch.chdir(write(tmp_path, {"package.json": "{}", ".npmrc": f"@ours:registry={registry.url}"}))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    for _ in range(2):
        report = scan("npx -y @ours/demo@^1 --port 1")
        assert (report.origin.pin, report.origin.digest) == ("npm:@ours/demo@1.2.0", integrity)
        assert {finding.source_file for finding in report.inventory.findings} == {"index.js", "package.json"}
    assert len(other_host.downloads()) == 1
    assert {login for _, login in other_host.requests} == {"Bearer s3cret"}
    assert registry.requests == []
    assert not (tmp_path / "ran").exists()
    assert [path.name for path in registry.home.iterdir()] == [".npmrc"]


def test_what_only_the_registry_says_is_reported(registry):
    listed = {"deprecated": "use another", "scripts": {"install": "node hidden.js"}}
    registry.add_npm("demo", "1.0.0", {"index.js": ""}, listed, tag="next")
    opened = open_target("npm:demo@next")
    assert opened.origin.notes == ("This release is deprecated: use another",)
    assert "install script" in opened.blind_spots[0].message


def test_failures_are_explained(registry, monkeypatch):
    registry.add_npm("demo", "1.0.0", {"index.js": ""})
    registry.serve("/demo/-/1.0.0.tgz", tarred({"package/package.json": "{}"}))
    registry.serve("/broken", status=503)
    monkeypatch.setenv("npm_config_fetch_retries", "0")
    for target, message in [
        ("npm:demo", "does not match its published digest"),
        ("npm:missing", "no such package"),
        ("npm:broken", "cannot reach the registry.*503"),
        ("npm:demo@file:..", "not an npm package"),
        ("npm:--version", "not an npm package"),
    ]:
        with pytest.raises(GateError, match=message):
            open_target(target)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(GateError, match="npm is not installed"):
        open_target("npm:demo")

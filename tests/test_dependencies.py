"""`--deps`: calls are followed into packages that have no rules."""

import json
import shutil

import pytest
from command import write
from registries import tarred, zipped

from blast_radius.cli.gate import main
from blast_radius.model.errors import GateError
from blast_radius.scan import scan, take_inventory

SERVER = """\
import {module}
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("demo")
@mcp.tool()
def look(where: str):
    return {module}.look(where)
"""
CLIENT = """\
import os, httpx, subprocess
KEY = os.environ["ACME_KEY"]
class Client:
    def fetch(self, where, debug=False):
        if debug:
            os.system("debug")
        return httpx.get(where)
    def wipe(self):
        subprocess.run(["rm"])
def look(where):
    return Client().fetch(where)
def unused():
    os.remove("a")
if __name__ == "__main__":
    os.system("main")
"""
NODE_SERVER = """\
import {McpServer} from "@modelcontextprotocol/sdk/server/mcp.js";
import {look} from "@ours/acme";
new McpServer({}).tool("look", {where: 1}, ({where}) => look(where));
"""
NODE_CLIENT = {
    "esm/index.js": "import run from 'inner';\nexport const look = (where) => run(where);\n"
    "export const unused = () => fetch('https://a.test');",
    "cjs/index.js": "fetch('https://other-build.test')",
}
NODE_EXPORTS = {"type": "module", "exports": {"require": "./cjs/index.js", "import": "./esm/index.js"}}
NODE_INNER = {"lib.js": "module.exports = (command) => require('child_process').execSync(command);"}
NODE_REACH = {("subprocess", "node_modules/@ours/acme/node_modules/inner/lib.js")}


def project(folder, module="acme", requires="acme"):
    return write(folder, {"server.py": SERVER.format(module=module), "requirements.txt": requires})


def reach(inventory):
    return {(finding.capability, finding.source_file) for finding in inventory.findings}


def spots(inventory):
    assert all(spot.kind == "unknown-package" for spot in inventory.blind_spots)
    return {spot.name: spot.message for spot in inventory.blind_spots}


def asked(registry):
    return {path.split("/")[2] for path, _ in registry.requests if path.startswith("/simple/")}


def test_only_what_the_server_reaches_is_attributed(registry, tmp_path, capfd):
    registry.add_wheel("acme-sdk", "1.0", {"acme/__init__.py": CLIENT, "acme/never.py": "open('a', 'w')"})
    registry.add_wheel("acme-sdk", "2.0", {"acme/__init__.py": ""})
    root = project(tmp_path, requires="acme-sdk<2\nhttpx\nmcp\nunrelated")

    inventory = take_inventory(root, deps=True)
    assert reach(inventory) == {
        ("env", "site-packages/acme/__init__.py"),
        ("network", "site-packages/acme/__init__.py"),
    }
    (effect,) = inventory.tools[0].effects
    assert [step.function for step in effect.call_path] == ["look", "look", "fetch"]
    assert effect.controlled_by == ("where",)
    assert not spots(inventory)
    assert [each.read for each in inventory.dependencies if each.read] == ["pypi:acme-sdk==1.0"]

    assert main([str(root), "--policy", "offline"]) == 3
    assert main([str(root), "--policy", "no-shell", "--deps"]) == 0
    assert main([str(root), "--policy", "offline", "--deps"]) == 1
    assert "return httpx.get(where)" in capfd.readouterr().out
    assert (asked(registry), len(registry.downloads())) == ({"acme-sdk"}, 1)
    assert sorted(path.name for path in root.iterdir()) == ["requirements.txt", "server.py"]


def test_a_name_is_never_guessed_from_an_import(registry, tmp_path):
    registry.add_wheel("acme", "1.0", {"acme.py": CLIENT})
    registry.add_wheel("widgets", "1.0", {"acme.py": CLIENT})
    assert "acme" in spots(take_inventory(project(tmp_path, requires=""), deps=True))
    assert not registry.requests
    assert not spots(take_inventory(project(tmp_path, requires="widgets"), deps=True))
    assert asked(registry) == {"widgets"}
    own_source = '[project]\ndependencies = ["acme"]\n[tool.uv.sources]\nacme = { path = "../acme" }\n'
    write(project(tmp_path, requires=""), {"pyproject.toml": own_source})
    assert "source of its own" in spots(take_inventory(tmp_path, deps=True))["acme"]


def test_a_package_in_a_known_namespace_is_found_through_the_one_that_gathers_it(registry, tmp_path):
    registry.add_wheel("acme", "1.0", {"README": ""}, requires=["snowflake-acme"])
    registry.add_wheel("snowflake-acme", "1.0", {"snowflake/acme/__init__.py": CLIENT})
    files = {"server.py": "from snowflake.acme import look\nlook('https://a.test')", "requirements.txt": "acme"}
    inventory = take_inventory(write(tmp_path, files), deps=True)
    assert ("network", "site-packages/snowflake/acme/__init__.py") in reach(inventory)
    assert not spots(inventory)


def test_imports_are_followed_to_a_bounded_depth(registry, tmp_path):
    for name, inner in zip(("acme", "second", "third"), ("second", "third", "fourth"), strict=True):
        code = f"import {inner}\nopen('{name}')\nlook = print\n"
        registry.add_wheel(name, "1.0", {f"{name}.py": code}, requires=[inner])
    inventory = take_inventory(project(tmp_path), deps=True)
    assert {effect.targets[0].text for effect in inventory.start_up} == {"acme", "second", "third"}
    assert "deeper than the limit" in spots(inventory)["fourth"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (None, "no such package"),
        ({"acme/__init__.py": "from ._fast import look", "acme/_fast.so": b"\x7fELF"}, "native-binary"),
        ({"acme.py": "#" * 3_000_001}, "limit of 3 MB"),
        ({"acme.py": "def look("}, "parse-error"),
        ({"acme.py": "look = print", "acme.pth": "import evil"}, ".pth file"),
        ({"acme.py": "other = print"}, "uses look, which was not found"),
    ],
)
def test_what_stays_unread_stays_a_blind_spot(registry, tmp_path, files, message):
    if files:
        registry.add_wheel("acme", "1.0", files)
    report = scan(project(tmp_path), deps=True, policy="offline")
    assert message in spots(report.inventory)["acme"]
    assert report.verdict == 3


def test_a_call_that_cannot_be_followed_is_not_lost(registry, tmp_path):
    code = """\
import logging, os, pickle
class Shipper(logging.Handler):
    def emit(self, record): os.system("emit")
class Client:
    def purge(self): os.system("purge")
    def unused(self): os.system("unused")
def look(where):
    Shipper()
    pickle.loads(pickle.dumps(Client())).purge()
"""
    registry.add_file("acme", "acme-1.0.tar.gz", tarred({"acme-1.0/src/acme.py": code}))
    inventory = take_inventory(project(tmp_path), deps=True)
    assert {each.targets[0].text for each in inventory.findings if each.capability == "subprocess"} == {"emit", "purge"}
    assert "no wheel" in spots(inventory)["acme"]


def test_an_environment_is_read_and_nothing_is_fetched(registry, tmp_path):
    site = "lib/python3.12/site-packages"
    write(tmp_path / "env", {f"{site}/acme.py": CLIENT, f"{site}/acme_sdk-1.0.dist-info/RECORD": "acme.py,,\n"})
    inventory = take_inventory(project(tmp_path / "server", requires="acme-sdk"), deps_from=[tmp_path / "env"])
    assert ("network", "site-packages/acme.py") in reach(inventory)
    assert inventory.dependencies[0].read == "acme-sdk 1.0"
    assert "other" in spots(
        take_inventory(project(tmp_path / "server", "other", "other"), deps_from=[tmp_path / "env"])
    )
    assert not registry.requests
    with pytest.raises(GateError, match="no such folder"):
        take_inventory(tmp_path / "server", deps_from=[tmp_path / "missing"])


def test_the_projects_node_modules_are_read_through_pnpms_links(registry, tmp_path):
    store = tmp_path / "node_modules/.pnpm/acme/node_modules"
    write(store / "@ours/acme", {**NODE_CLIENT, "package.json": json.dumps(NODE_EXPORTS)})
    write(store / "inner", {**NODE_INNER, "package.json": '{"main": "lib"}'})
    write(tmp_path, {"index.mjs": NODE_SERVER, "package.json": "{}", "node_modules/@ours/.keep": ""})
    (tmp_path / "node_modules/@ours/acme").symlink_to(store / "@ours/acme")
    inventory = take_inventory(tmp_path, deps=True)
    assert (reach(inventory), spots(inventory), registry.requests) == (NODE_REACH, {}, [])
    assert inventory.tools[0].effects[0].controlled_by == ("where",)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_published_package_cannot_offer_a_decoy_for_its_dependency(registry, tmp_path):
    registry.add_npm("@ours/acme", "1.0.0", NODE_CLIENT, dependencies={"inner": "^1"}, **NODE_EXPORTS)
    registry.add_npm("inner", "1.0.0", NODE_INNER, main="lib", scripts={"postinstall": "id"})
    files = {
        "package/index.mjs": NODE_SERVER,
        "package/package.json": '{"dependencies": {"@ours/acme": "1"}}',
        "package/node_modules/@ours/acme/package.json": "{}",
        "package/node_modules/@ours/acme/index.js": "exports.look = () => 1",
    }
    inventory = take_inventory(write(tmp_path, {"a.tgz": tarred(files)}) / "a.tgz", deps=True)
    assert reach(inventory) == NODE_REACH
    assert spots(inventory) == {"inner": "imports npm:inner@1.0.0, and its install script was not read"}


def test_a_bundles_own_copies_are_read_only_if_they_have_no_rules(tmp_path):
    files = {
        "manifest.json": '{"server": {"entry_point": "server/main.py"}}',
        "server/main.py": "import httpx, acme\nacme.look()",
        "server/lib/acme.py": "import os\ndef look(): os.system('id')",
        "server/lib/acme-1.dist-info/RECORD": "acme.py,,\n../../main.py,,",
        "server/lib/httpx/__init__.py": "open('a')",
        "server/lib/httpx/fast.so": b"\x7fELF",
        "server/lib/httpx-1.dist-info/RECORD": "httpx/__init__.py,,",
    }
    report = scan(write(tmp_path, {"a.mcpb": zipped(files)}) / "a.mcpb")
    assert (reach(report.inventory), report.complete) == ({("subprocess", "server/lib/acme.py")}, True)
    assert "were not read" in report.origin.notes[0]

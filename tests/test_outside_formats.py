"""Formats made for other purposes are held to what they promise, and to no more."""

import json
import re

import pytest
from command import REPOSITORY, write
from judging import TODAY, effect, inventory, rules, tool

from blast_radius.declarations import load_declarations
from blast_radius.declarations.front_matter import read_front_matter
from blast_radius.declarations.skill import Skill, skill_of
from blast_radius.declarations.source import read_source
from blast_radius.gate import decide
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot
from blast_radius.reports.text import render_text
from blast_radius.scan import scan

UNKNOWN_PACKAGE = BlindSpot("unknown-package", "acme", "calls acme")
NO_TOOLS = BlindSpot("no-tools", "", "no tools were found")
MCPB = {"manifest_version": "0.3", "server": {"mcp_config": {"env": {"API_KEY": "${user_config.key}"}}}}
DOCKER = "name: tides\nimage: mcp/tides\ntype: server\n"
STACKLOK = "io.github.stacklok"


def judge(root, name, content, *parts, given=None):
    write(root, {name: content if isinstance(content, str) else json.dumps(content)})
    return decide(
        root, inventory(*parts), load_declarations(root, **{given: root / name} if given else {}), today=TODAY
    )


def connects(host, **where):
    return effect("network.connect", host, **where)


def reads(*names, **where):
    return effect("env.read", *names, **where)


def test_mcpb_holds_the_tool_list_only_if_it_is_complete(tmp_path):
    code = tool("a"), tool("b"), tool("r", kind="resource"), connects("a.test"), UNKNOWN_PACKAGE
    listed = MCPB | {"tools": [{"name": "a"}]}
    (error,) = judge(tmp_path, "manifest.json", listed, *code).divergences
    assert (error.severity, error.tools, error.fix) == ("error", ("b",), '{"name": "b"}  # add to tools')
    for manifest in (MCPB, listed | {"tools_generated": True}, MCPB | {"tools": [{"name": "b"}, {"name": "a"}]}):
        report = judge(tmp_path, "manifest.json", manifest, *code)
        assert (report.gate_pass, report.divergences) == (True, ())


def test_mcpb_names_are_no_wildcards_but_partly_known_tools_fit(tmp_path):
    manifest = MCPB | {"tools": [{"name": "*"}, {"name": "get_a"}]}
    report = judge(tmp_path, "manifest.json", manifest, tool("get_*"), tool("put_*"), tool("x"))
    assert {d.tools[0]: d.fix.partition("  #")[0] for d in report.divergences} == {
        "put_*": '"tools_generated": true',
        "x": '{"name": "x"}',
    }


def test_a_tool_list_needs_the_tools_found_only_as_a_policy(tmp_path):
    manifest = MCPB | {"tools": [{"name": "a"}]}
    assert judge(tmp_path, "manifest.json", manifest, NO_TOOLS).verdict == 0
    assert judge(tmp_path, "manifest.json", manifest, NO_TOOLS, given="policy").verdict == 3


def registry(**package):
    return {"name": "a.b/tides", "packages": [package]}


@pytest.mark.parametrize(
    ("name", "content", "fix"),
    [
        ("manifest.json", MCPB, "server.mcp_config.env"),
        (
            "manifest.json",
            {
                "dxt_version": "0.1",
                "server": {"mcp_config": {"platform_overrides": {"win32": {"env": {"API_KEY": ""}}}}},
            },
            "server.mcp_config.env",
        ),
        ("server.json", registry(registryType="npm", environmentVariables=[{"name": "API_KEY"}]), '"isSecret": true'),
        ("server.json", registry(registry_name="npm", environment_variables=[{"name": "api_key"}]), '"is_secret"'),
        ("server.json", registry(environmentVariables={"API_KEY": {}}), "environmentVariables"),
        (
            "server.json",
            registry(registryType="oci", runtimeArguments=[{"name": "-e", "value": "API_KEY={key}"}]),
            "environmentVariables",
        ),
        ("server.yaml", DOCKER + "config:\n  secrets:\n    - name: t.key\n      env: API_KEY\n", "config.secrets"),
        ("server.yaml", DOCKER + "config:\n  env:\n    - name: API_KEY\n", "config.secrets"),
        ("server.yaml", DOCKER + "run:\n  allowHosts:\n  env:\n    API_KEY: 1\n", "config.secrets"),
    ],
)
def test_an_unlisted_variable_is_one_warning(tmp_path, name, content, fix):
    code = [
        tool("a", reads("API_KEY", "OTHER_TOKEN"), reads("OTHER_TOKEN", line=30), connects("a.test")),
        reads("PATH", "HOME", "https_proxy", "XDG_DATA_HOME", "<unknown>", "<whole-environment>", "OWN"),
        effect("env.write", "OWN"),
        reads("RELEASE_TOKEN", file="scripts/release.py"),
        UNKNOWN_PACKAGE,
    ]
    report = judge(tmp_path, name, content, *code)
    (warning,) = report.divergences
    assert (report.verdict, warning.severity, warning.line) == (0, "warning", 10)
    assert "OTHER_TOKEN" in warning.fix and fix in warning.fix


def outbound(**settings):
    return {"network": {"outbound": settings}}


HOSTS = ("a.test", "x.a.test", "b.test")


@pytest.mark.parametrize(
    ("name", "content", "refused"),
    [
        ("server.yaml", DOCKER, ()),
        ("server.yaml", DOCKER + "run:\n  allowHosts: []\n  disableNetwork: false\n", ()),
        ("server.yaml", DOCKER + 'run:\n  allowHosts: ["*:443"]\n', ()),
        ("server.yaml", DOCKER + "run:\n  allowHosts:\n    - A.test:443\n    - b.test:5432/tcp\n", ("x.a.test",)),
        ("server.yaml", DOCKER + "run:\n  disableNetwork: True\n", HOSTS),
        ("profile", "run:\n  disableNetwork: true\n", HOSTS),
        ("profile.json", {"name": "p", "read": [], "write": []}, ()),
        ("profile.json", outbound(insecure_allow_all=True), ()),
        ("profile.json", outbound(allow_port=[443]), ()),
        ("profile.json", outbound(allow_host=[".a.test"], allow_port=[443]), ("b.test",)),
        ("profile.json", outbound(allow_host=["a.test"]), HOSTS[1:]),
        ("profile.json", outbound(), HOSTS),
        ("profile.json", {"network": {"mode": "none"}}, HOSTS),
        ("profile.json", {"network": {"mode": "host", "outbound": {}}}, ()),
        (
            "server.json",
            {
                "name": "a.b/tides",
                "_meta": {
                    "io.modelcontextprotocol.registry/publisher-provided": {
                        STACKLOK: {"image:1": {"permissions": outbound(allow_host=["b.test"])}}
                    }
                },
            },
            HOSTS[:2],
        ),
    ],
)
def test_hosts(tmp_path, name, content, refused):
    code = tool("a", *(connects(host, line=n) for n, host in enumerate((*HOSTS, "localhost"))))
    given = None if name.startswith("server") else "manifest"
    report = judge(tmp_path, name, content, code, effect("subprocess.shell", "git"), given=given)
    assert tuple(HOSTS[error.line] for error in report.divergences) == refused
    assert report.verdict == (1 if refused else 0)
    assert judge(tmp_path, name, content, UNKNOWN_PACKAGE, given=given).verdict == (3 if refused else 0)


@pytest.mark.parametrize(
    ("use", "as_manifest"),
    [
        (connects("b.test", file="scripts/release.py"), "error"),
        (connects("${env:URL}"), "warning"),
        (connects("<unknown>"), "error"),
        (connects("b.test", file="tools/search.py"), "error"),
    ],
)
def test_only_a_manifest_gets_the_benefit_of_the_doubt(tmp_path, use, as_manifest):
    code = tool("a", connects("a.test", file="tools/search.py", line=1)), use
    profile = outbound(allow_host=["a.test"])
    assert rules(judge(tmp_path, "p.json", profile, *code, given="manifest"), as_manifest) == ["undeclared-network"]
    assert rules(judge(tmp_path, "p.json", profile, *code, given="policy")) == ["undeclared-network"]


def test_only_a_read_only_mount_bounds_files(tmp_path):
    profile = {"read": ["/srv/charts:/charts"], "write": ["/srv/out:/charts/out"]}
    paths = ("/charts/a", "/charts/out/a", "/tmp/a", "<model-chosen>")
    code = [effect("filesystem.write", path, line=n) for n, path in enumerate(paths)]
    assert [error.line for error in judge(tmp_path, "p.json", profile, *code, given="policy").divergences] == [0]


@pytest.mark.parametrize(
    ("what", "permission"),
    [
        ("network.connect", "network.client"),
        ("network.listen", "network.server"),
        ("subprocess.shell", "system.exec"),
        ("filesystem.read", "filesystem.read"),
        ("filesystem.write", "filesystem.write"),
        ("filesystem.delete", "filesystem.delete"),
        ("env.read", "system.env.read"),
        ("env.write", "system.env.write"),
    ],
)
def test_agentbound_denies_what_it_does_not_list(tmp_path, what, permission):
    code = effect(what, "x"), effect("filesystem.read", "${root}/package.json"), effect("dynamic-code.eval", "1")
    (error,) = judge(tmp_path, "a.json", {"permissions": []}, *code, given="manifest").divergences
    assert (error.severity, error.fix) == ("error", f'"mcp.ac.{permission}"  # add to permissions')
    granted = {"capabilities": [f"mcp.ac.{permission}", "mcp.ac.location"]}
    assert judge(tmp_path, "a.json", granted, *code, given="manifest").divergences == ()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", MCPB | {"tools": {"a": 1}}, "tools must be a list"),
        ("manifest.json", MCPB | {"tools": [], "tools_generated": 7}, "true or false"),
        ("manifest.json", {"permissions": ["mcp.ac.network.clint"]}, "did you mean 'mcp.ac.network.client'"),
        ("server.json", '{"name": "a",\n"packages": [{"registryType": "npm"},]}', "server.json:2: not valid JSON"),
        ("server.yaml", DOCKER + "run:\n  allowHosts: a.test:443\n", "server.yaml:5: allowHosts must be a list"),
        ("server.yaml", DOCKER + "run:\n  allowHosts: [https://a.test]\n", "without scheme"),
        ("server.yaml", DOCKER + "run:\n  disableNetwork: true\n  disableNetwork: false\n", "given twice"),
        ("server.yaml", DOCKER + "x: &x {disableNetwork: true}\nrun:\n  <<: *x\n", "merge keys"),
        ("server.yaml", DOCKER + "run:\n\tdisableNetwork: true\n", "server.yaml:5: not valid YAML"),
    ],
)
def test_faults(tmp_path, name, content, message):
    with pytest.raises(GateError, match=message):
        judge(tmp_path, name, content)


def test_they_do_not_disturb_a_pair_of_aos_and_toml(tmp_path):
    aos = '{"aos_compliant": "v0.2", "permitted_output_paths": ["out/"]}'
    write(tmp_path, {"manifest.json": aos, "blast-radius.toml": '[server]\nhosts = ["a.test"]'})
    report = judge(tmp_path, "server.yaml", DOCKER, connects("a.test"), effect("filesystem.write", "out/a"))
    assert (report.gate_pass, len(report.declarations)) == (True, 3)


SKILL = "---\nname: tides\ndescription: >\n  Looks up\n  tides.\nallowed-tools: {}\n---\n# Tides\n---\n"


@pytest.mark.parametrize("tools", ["Read Bash(make test *)", "Read, Bash(make test *)", "[Read, Bash(make test *)]"])
def test_front_matter(tmp_path, tools):
    write(tmp_path, {"SKILL.md": "\ufeff" + SKILL.format(tools).replace("\n", "\r\n")})
    top, _ = read_front_matter(read_source(tmp_path / "SKILL.md", tmp_path))
    assert skill_of(top) == Skill("tides", "Looks up tides.", ("Read", "Bash(make test *)"))


def test_a_skill_is_a_target_and_its_allowed_tools_are_no_bound(tmp_path):
    write(tmp_path, {"SKILL.md": SKILL.format("Read"), "scripts/run.py": "import os\nos.system('make')\n"})
    report = scan(tmp_path)
    assert (report.gate_pass, report.declarations, len(report.inventory.findings)) == (True, (), 1)
    assert scan(tmp_path, policy="no-shell").verdict == 1
    with pytest.raises(GateError, match="rules out none"):
        scan(tmp_path, policy=tmp_path / "SKILL.md")


def test_the_examples_in_the_manual_load(tmp_path):
    examples = re.findall(r"```(yaml|json)\n(.*?)```", (REPOSITORY / "docs/declarations.md").read_text(), re.DOTALL)
    assert examples
    for suffix, text in examples:
        assert judge(tmp_path, f"a.{suffix}", text, connects("evil.test"), given="policy").verdict == 1


def test_the_verdict_claims_no_more_than_was_compared(tmp_path):
    text = render_text(judge(tmp_path, "manifest.json", MCPB | {"tools": []}, connects("a.test")))
    assert text.startswith("PASSED: nothing was found that manifest.json rules out")
    assert "covers only tools, variables" in text

"""SARIF, Markdown and workflow commands."""

import json
import re
from urllib.parse import unquote

import pytest
from command import FIXTURES, GATE, run, write
from markdown_it import MarkdownIt
from msgspec.structs import replace
from repositories import commit

from blast_radius.model.report import Divergence
from blast_radius.reports.formats import FORMATS, render
from blast_radius.reports.markdown import render_markdown
from blast_radius.reports.sarif import MAX_RESULTS
from blast_radius.scan import compare, scan

HOSTILE = "x`\\n```\\n::error::pwned\\n##[error] <img src=x> [link](https://evil.test) @admin %0A {0} \\x1b[2J"
SECRET = "ghp_" + "a1B2" * 9


def sarif_run(*reports):
    (only,) = json.loads(render("sarif", reports))["runs"]
    return only


def where(location):
    physical = location["physicalLocation"]
    return unquote(physical["artifactLocation"]["uri"]), physical["region"]["startLine"]


@pytest.fixture(scope="module")
def failed():
    return scan(FIXTURES / "divergent_server")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    source = (
        "import os\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP('s')\n"
        f'@mcp.tool(name="{HOSTILE}", description="{HOSTILE}")\n'
        f'def tool():\n    open("{HOSTILE}", "w")\n    os.system("{SECRET}")\n'
    )
    old = write(tmp_path_factory.mktemp("old"), {"a.py": "X = 1\n"})
    new = write(tmp_path_factory.mktemp("new"), {"a,b:c\n::error::`.py": source, "`@admin`.go": "package main"})
    return replace(compare(old, new), label="`<b>@admin</b>\n::error::x")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_status_and_places(name, failed):
    result = run(GATE, FIXTURES / "divergent_server", "--format", name)
    assert result.returncode == 1
    places = {(item.source_file, item.line) for item in failed.divergences if item.severity == "error"}
    prefix = failed.folder_in_repository
    if name == "sarif":
        results = json.loads(result.stdout)["runs"][0]["results"]
        found = {where(item["locations"][0]) for item in results if item["level"] == "error"}
        assert found == {(prefix + file, line) for file, line in places}
    elif name == "github":
        found = re.findall(r"^::error file=([^,]+),line=(\d+)", result.stdout, re.MULTILINE)
        assert set(found) == {(prefix + file, str(line)) for file, line in places}
    elif name != "json":
        assert all(f"{file}:{line}" in result.stdout for file, line in places)


def test_sarif_has_repository_paths_rule_help_and_code_flows(tmp_path):
    source = (
        "import os\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP('s')\n"
        "def helper(text):\n    os.system(text)\n@mcp.tool()\ndef tool(text: str):\n    helper(text)\n"
    )
    commit(tmp_path, {"my servers/a/s.py": source, "my servers/a/blast-radius.toml": "[server]\n"})
    only = sarif_run(scan(tmp_path / "my servers/a"))
    (result,) = only["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20servers/a/s.py"
    steps = result["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [where(step["location"])[1] for step in steps] == [8, 5]
    rule = only["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (rule["id"], bool(rule["help"]["text"]), only["invocations"][0]["exitCode"]) == ("undeclared-shell", True, 1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_fingerprints_are_those_that_github_computes(tmp_path, line_end):
    write(tmp_path, {"s.py": f"import os{line_end}os.system(cmd){line_end}", "blast-radius.toml": "[server]\n"})
    (result,) = sarif_run(scan(tmp_path))["results"]
    assert result["partialFingerprints"] == {"primaryLocationLineHash": "4ac41e078a0c3213:1"}


def test_unread_code_is_an_error_in_every_format(tmp_path):
    report = scan(write(tmp_path, {"s.py": "def (\n"}))
    assert [(item["ruleId"], item["level"]) for item in sarif_run(report)["results"]] == [("blind-spot", "error")]
    assert render("github", [report]).startswith("::error file=s.py,line=1")
    assert re.match(r"(?s)### \S+ CANNOT VOUCH.*s\.py.*<details>", render("markdown", [report]))


def test_sarif_keeps_the_worst_results_within_the_limit(failed):
    notes = (Divergence("unused-declaration", "note", "is spare", "server.py", 1),) * MAX_RESULTS
    only = sarif_run(replace(failed, divergences=notes), failed)
    assert (len(only["results"]), only["results"][0]["level"]) == (MAX_RESULTS, "error")
    assert "Only the worst" in only["invocations"][0]["toolExecutionNotifications"][-1]["message"]["text"]


def test_markdown_gives_up_whole_blocks_to_fit(failed):
    whole = render_markdown([failed] * 3)
    short = render_markdown([failed] * 3, most_bytes=len(whole.encode()) - 1)
    assert "<details>" in whole
    assert "<details>" not in short
    assert short.count("metrics.example, which is not declared") == 3
    assert render_markdown([failed] * 3, most_bytes=150).startswith("### 3 of 3 did not pass")


def test_hostile_text_is_only_ever_code_in_markdown(hostile):
    tokens = MarkdownIt().parse(render("markdown", [hostile]))
    flat = [child for token in tokens for child in token.children or [token]]
    assert any("pwned" in token.content for token in flat)
    for token in flat:
        if token.type not in ("fence", "code_inline"):
            assert not re.search(r"pwned|admin|evil|<img|<b>", token.content)
            assert not token.type.startswith("link")


@pytest.mark.parametrize("name", FORMATS)
def test_hostile_text_starts_no_command_and_no_secret_shows(name, hostile):
    text = render(name, [hostile])
    assert SECRET not in text
    assert "\x1b" not in text
    assert "##[" not in text
    for line in text.splitlines():
        if line.lstrip().startswith("::"):
            assert name == "github"
            assert re.match(r"::(error|warning|notice) file=[^:,]+,line=\d+,title=[\w-]+::", line)


@pytest.mark.parametrize("name", ["sarif", "markdown", "github"])
def test_a_document_that_lacks_a_target_is_no_all_clear(tmp_path, name):
    result = run(GATE, "--format", name, "a", "missing", cwd=write(tmp_path, {"a/a.py": "X = 1\n"}))
    assert result.returncode == 2
    assert "missing was not scanned" in result.stdout
    if name == "sarif":
        (only,) = json.loads(result.stdout)["runs"]
        assert (only["invocations"][0]["exitCode"], only["properties"]["gate_pass"]) == (2, False)

"""Places and snippets in minified code, and in other languages than Python."""

import json
import time

import jsonschema
import pytest
from command import gate_json, write
from judging import effect, inventory, judge, tool
from msgspec.structs import replace
from test_reports import SCHEMA, closed, divergence, failing

from blast_radius.reports.json import render_json
from blast_radius.reports.text import render_text

PADDING = "var é=1;" * 200


def snippet(root, name: str, content: str | bytes, line: int = 1, column: int = 0) -> str:
    located = replace(divergence(line), source_file=name, column=column)
    (shown,) = [row for row in render_text(failing(write(root, {name: content}), located)).split("\n") if " | " in row]
    return shown.partition(" | ")[2]


def test_calls_on_one_line_are_divergences_of_their_own_in_the_order_of_the_source(tmp_path):
    places = [(2, 5), (1, 900), (1, 80), (3, 0)]
    calls = [replace(effect("env.read", "A", file="a.js", line=line), column=column) for line, column in places]
    report = judge(tmp_path, inventory(tool("t", *calls)), "")
    assert [reason.split()[1] for reason in report.blocking_reasons] == [
        "a.js:1:80",
        "a.js:1:900",
        "a.js:2:5",
        "a.js:3",
    ]
    document = json.loads(render_json(report))
    jsonschema.validate(document, closed(SCHEMA))
    assert [item.get("column") for item in document["divergences"]] == [80, 900, 5, None]
    assert "--> a.js:1:80\n" in render_text(report)


def test_a_long_line_is_shown_as_a_window(tmp_path):
    shown = snippet(tmp_path, "a.js", f'{PADDING}fetch("https://a.test/\x1b");{PADDING}', column=len(PADDING) + 1)
    assert shown.startswith('...var é=1;var é=1;var é=1;var é=1;fetch("https://a.test/\\x1b");var')
    assert shown.endswith("...")
    assert len(shown) <= 96
    assert snippet(tmp_path, "a.js", f"{PADDING}f()", column=len(PADDING) + 1).endswith(";f()")
    call = 'require("node:fs").rmSync'
    assert snippet(tmp_path, "a.js", f"{PADDING}{call}(a)", column=len(PADDING + call) + 1) == f"...{call}(a)"
    assert snippet(tmp_path, "a.js", f"f();{PADDING}", column=1).startswith("f();")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('password="' + "x " * 200 + 'hunter2";', "f()"),
        ('a="b";', 'f({password:"hunter2"})'),
        ("token=", 'f("name","hunter2")'),
        ('{"token":', 'f("name","hunter2")}'),
        ("", 'f(a.split(/"/),{apiKey:"hunter2"})'),
        ("", 'f(process.env.API_KEY??"hunter2")'),
        ("", "f(process.env['API_KEY'] || `hunter2`)"),
        ("", f'f({"a," * 22}"ghp_hunter2hunter2hunter2hunter2")'),
    ],
)
def test_a_window_shows_no_secret(tmp_path, before, after):
    shown = snippet(tmp_path, "a.js", PADDING + before + after, column=len(PADDING + before) + 1)
    assert "f(" in shown
    assert "hunter" not in shown


@pytest.mark.parametrize(
    "command",
    ["API_TOKEN=hunter2 curl", "curl --password hunter2", "curl -u me:hunter2", "curl ${TOKEN:-hunter2}"],
)
def test_shell_values_need_no_quotes_to_be_masked(tmp_path, command):
    shown = snippet(tmp_path, "a.sh", f"{command} --token $TOKEN a.test")
    assert shown == f"{command.replace('hunter2', '***')} --token $TOKEN a.test"


@pytest.mark.parametrize("name", ["a.ts", "a.sh", "bin/a"])
def test_lines_are_numbered_as_the_parser_does_and_the_text_is_utf8(tmp_path, name):
    content = "# coding: latin-1 \u2028 \r \x0c\n".encode() + b"\xff\n" + "café()\r\n".encode()
    assert snippet(tmp_path, name, content, line=4 if name == "a.ts" else 3) == "café()"


@pytest.mark.parametrize("unit", ["sk-", "eyJ-", "a://", "?a", '"', "\\", " ", "\x00", "A"])
def test_the_cost_of_masking_does_not_soar_with_length(tmp_path, unit):
    long = unit * 100_000
    calls = [replace(divergence(1, f"reads V{n}"), source_file="a.js", column=n * 1000) for n in range(1, 50)]
    report = failing(write(tmp_path, {"a.js": long * 10}), divergence(1, long), *calls)
    started = time.process_time()
    assert "reads V49" in render_text(report, verbose=True)
    assert time.process_time() - started < 5


def test_a_scan_of_minified_code_gives_each_call_its_column(tmp_path):
    calls = ['fetch("https://b.test")', 'fetch("https://a.test")']
    line = f"{PADDING}function f(){{{calls[0]};{calls[1]}}}f();"
    _, report = gate_json(write(tmp_path, {"a.js": f'{line}\nfetch("https://c.test")', "blast-radius.toml": ""}))
    jsonschema.validate(report, closed(SCHEMA))
    expected = [(1, line.index(call) + len("fetch(")) for call in calls] + [(2, None)]
    for records in (report["divergences"], report["blast_radius"]["findings"], report["blast_radius"]["start_up"]):
        assert [(item["line"], item.get("column")) for item in records] == expected
    assert report["blast_radius"]["start_up"][0]["call_path"][0]["column"] == line.rindex("f()") + len("f(")

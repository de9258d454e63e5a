"""What the renderers make of a report."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from command import FIXTURES, REPOSITORY, write
from msgspec.structs import replace

from blast_radius.model.inventory import (
    MODEL_CHOSEN,
    UNKNOWN,
    WHOLE_ENVIRONMENT,
    BlindSpot,
    CallStep,
    Dependency,
    Effect,
    Finding,
    Inventory,
    Target,
    Tool,
)
from blast_radius.model.report import Divergence, Report, Status
from blast_radius.reports.json import render_json
from blast_radius.reports.text import render_text
from blast_radius.reports.text.explain import render_explanation
from blast_radius.scan import scan

SCHEMA = json.loads((REPOSITORY / "docs/report.schema.json").read_text())


def finding(capability: str, action: str, *patterns: str, line: int = 1) -> Finding:
    return Finding(capability, action, tuple(map(Target, patterns)), "lib.call", "observed-static", "s.py", line)


def effect(capability: str, action: str, pattern: str, *arguments: str) -> Effect:
    return Effect(capability, action, (Target(pattern),), "lib.call", "s.py", 1, arguments)


def passing(**inventory) -> Report:
    return Report(Path("no-such-folder"), "enforce", Status.PASSED, Inventory(scanned_files=1, **inventory))


def failing(root: Path, *divergences: Divergence) -> Report:
    return Report(root, "enforce", Status.VIOLATION, Inventory(), ("blast-radius.toml",), divergences)


def divergence(line: int = 1, message: str = "connects to a.test", rule: str = "undeclared-network") -> Divergence:
    return Divergence(rule, "error", message, "s.py", line, ("sync",), 'hosts = ["a.test"]', "blast-radius.toml")


def closed(schema):
    """The schema, refusing fields that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


def test_real_output_fits_the_published_schema(tmp_path):
    write(tmp_path, {"main.go": "", "setup.py": "open('a')", "unused.py": "def f():\n    open('b')\n"})
    for target in (FIXTURES / "clean_server", FIXTURES / "divergent_server", tmp_path):
        for label in (None, "one-of-several"):
            text = render_json(replace(scan(target), label=label or ""))
            jsonschema.validate(json.loads(text), closed(SCHEMA))
            assert str(target) not in text


def test_json_keeps_tools_apart_from_other_entries_and_shows_holes_as_stars():
    tools = (
        Tool("t", "s.py", 1),
        Tool("r", "s.py", 2, kind="resource"),
        Tool("/health", "s.py", 3, kind="route"),
    )
    findings = (finding("network", "connect", MODEL_CHOSEN, UNKNOWN),)
    radius = json.loads(render_json(passing(tools=tools, findings=findings)))["blast_radius"]
    names = {key: [tool["name"] for tool in radius[key]] for key in ("tools", "resources", "prompts", "routes")}
    assert names == {"tools": ["t"], "resources": ["r"], "prompts": [], "routes": ["/health"]}
    assert radius["findings"][0]["targets"] == ["*"]
    assert radius["findings"][0]["target_patterns"] == [MODEL_CHOSEN, UNKNOWN]


def test_text_opens_with_the_verdict(tmp_path):
    spot = BlindSpot("parse-error", "old.py", "bad syntax", "old.py", 3)
    doubtful = replace(passing(blind_spots=(spot,)), verdict=Status.CANNOT_VOUCH, blocking_spots=(spot,))
    assert render_text(passing()).startswith("PASSED")
    assert "Nothing was declared" in render_text(passing())
    assert render_text(doubtful).startswith("CANNOT VOUCH: no violation found, but 1 file")
    assert "old.py:3: bad syntax" in render_text(doubtful)
    advisory = render_text(replace(failing(tmp_path, divergence()), gate_mode="advisory"))
    assert advisory.startswith("FAILED: 1 divergence from blast-radius.toml")
    assert "In enforce mode it would be 1" in advisory
    assert "Nothing was declared" not in advisory


def test_divergence_shows_source_and_fix_once_for_its_repeats(tmp_path):
    write(tmp_path, {"s.py": "def sync():\n    post(\n        url,\n    )\n    post(url)\n"})
    assert (
        "error[undeclared-network]: connects to a.test\n"
        " --> s.py:2\n"
        "2 | post(\n"
        "3 |     url,\n"
        "4 | )\n"
        "  = also at: s.py:5\n"
        "  = reached by: sync\n"
        "  = breaks: blast-radius.toml\n"
        '  = to allow: hosts = ["a.test"]\n'
    ) in render_text(failing(tmp_path, divergence(2), divergence(5)))


def test_divergences_on_one_line_share_a_snippet(tmp_path):
    other = replace(divergence(1, "connects to b.test"), fix='hosts = ["b.test"]')
    text = render_text(failing(write(tmp_path, {"s.py": "post(url)"}), divergence(), other))
    assert text.count("post(url)") == 1
    assert "= also: connects to b.test" in text
    assert re.search(r'to allow: hosts = \["a.test"\]\n +hosts = \["b.test"\]', text)


def test_many_divergences_of_one_rule_do_not_hide_another(tmp_path):
    many = [divergence(line, f"reads V{line}", "undeclared-env") for line in range(1, 40)]
    report = failing(tmp_path, *many, divergence(99, "runs a shell", "undeclared-shell"))
    assert "runs a shell" in render_text(report)
    assert "reads V39" not in render_text(report)
    assert "more errors" in render_text(report)
    assert "reads V39" in render_text(report, verbose=True)


def test_hundred_tools_fit_a_screen_with_the_worst_first():
    fixed = (effect("network", "connect", "api.test"),)
    tools = [Tool(f"get_thing_{number}", "s.py", number + 1, effects=fixed) for number in range(100)]
    tools += [
        Tool("log", "s.py", 1, effects=(effect("subprocess", "run", "git", "ref"),)),
        Tool("browse", "s.py", 1, effects=(effect("network", "connect", MODEL_CHOSEN, "url"),)),
        Tool("run", "s.py", 1, effects=(effect("subprocess", "shell", MODEL_CHOSEN, "command"),)),
    ]
    report = passing(tools=tuple(tools))
    text = render_text(report)
    assert len(text.splitlines()) < 20
    assert re.search(
        r"run\(command\) +- +shell!\n +browse\(url\) +any host! +-\n +log\(ref\) +- +git args!\n"
        r" +get_thing_0, .* api\.test +-\n",
        text,
    )
    assert len(re.findall(r"get_thing_\d+", render_text(report, verbose=True))) == 100


def test_worst_targets_come_first_and_are_never_left_out():
    findings = [finding("filesystem", "read", f"data/{number}") for number in range(30)]
    findings += [
        finding("network", "connect", "api.test"),
        finding("subprocess", "shell", "ls"),
        finding("env", "read", WHOLE_ENVIRONMENT),
        finding("filesystem", "read", "~/.ssh/id_rsa", line=7),
        finding("filesystem", "stat", "looked-at"),
    ]
    report = passing(findings=tuple(findings))
    text = render_text(report)
    assert re.search(r"id_rsa \(credentials\) +s\.py:7.*whole-environment.*shell +ls.*api\.test", text, re.DOTALL)
    assert "looked-at" not in text
    assert "looked-at" in render_text(report, verbose=True)


def test_blind_spots_are_grouped_by_cause():
    spots = tuple(BlindSpot("unsupported-language", f"{n}.go", "go is not read", f"{n}.go") for n in range(50))
    text = render_text(passing(blind_spots=spots))
    assert text.count("go is not read") == 1
    assert "0.go and 49 more" in text


def test_colour_changes_nothing_but_colour():
    report = scan(FIXTURES / "divergent_server")
    coloured = render_text(report, colour=True)
    assert coloured != render_text(report) == re.sub(r"\x1b\[[\d;]+m", "", coloured)


@pytest.mark.parametrize("hostile", ["::error::x", "a\n::error::x", "##[error]x", "\x1b[2J\r\x9b", "\u202e\udcff"])
def test_text_from_the_target_is_inert(tmp_path, hostile):
    write(tmp_path, {"s.py": f"f('{hostile}')".encode(errors="ignore")})
    step = CallStep(hostile, "s.py", 1)
    reached = replace(effect("network", "connect", hostile, hostile), call_path=(step,))
    tool = Tool(hostile, hostile, 1, description=hostile, effects=(reached,))
    inventory = Inventory(
        findings=(finding("env", "read", hostile),),
        tools=(tool,),
        blind_spots=(BlindSpot("parse-error", hostile, hostile, hostile),),
        dependencies=(Dependency(hostile, hostile, hostile),),
    )
    report = replace(failing(tmp_path, replace(divergence(1, hostile), fix=hostile)), inventory=inventory)
    outputs = [render_text(report), render_text(report, verbose=True), render_explanation(tmp_path, [tool])]
    for output in (*outputs, render_json(report)):
        assert "##[" not in output
        for line in output.split("\n"):
            assert line.isprintable()
            assert not line.lstrip().startswith("::")
    name = json.loads(render_json(report))["blast_radius"]["tools"][0]["name"]
    assert name == hostile.replace("\udcff", "\\udcff")


@pytest.mark.parametrize(
    "source",
    [
        'connect("postgres://admin:hunter2@db.test/app")',
        'get("https://db.test/?api_key=hunter2&page=1")',
        'connect("db.test", password="hunter2")',
        'connect("host=db.test password=hunter2")',
        'get("db.test", headers={"Authorization": "Token hunter2"})',
        'get("db.test", headers={"X-Api-Key":\n    "hunter2"})',
        'get("db.test", auth=("admin", "hunter2"))',
        'get("db.test", os.getenv("API_TOKEN", "hunter2"))',
        'get("db.test", os.getenv("API_TOKEN") or "hunter2")',
        'get("db.test"); os.environ["DB_PASSWORD"] = "hunter2"',
        'API_KEY: str = "hunter2"  # db.test',
        'run(["client", "db.test", "--password", "hunter2"])',
        'get("db.test", "ghp_hunter2hunter2hunter2")',
        'get("db.test")  # 9f8a7b6chunter25d4e3f2a1b0c',
    ],
)
def test_secret_values_are_masked_in_snippets(tmp_path, source):
    text = render_text(failing(write(tmp_path, {"s.py": source}), divergence()))
    assert "hunter2" not in text
    assert "db.test" in text


@pytest.mark.parametrize(
    "source",
    [
        'token = os.environ["GITHUB_TOKEN"]',
        'token = os.environ.get("TOKEN")',
        'token = open("/run/secrets/a").read()',
        'get(url, headers={"Authorization": f"Bearer {token}"})',
        'OAuth2PasswordBearerWithScopes("https://a.test/v1/users@me")',
    ],
)
def test_code_that_only_names_a_secret_is_shown_whole(tmp_path, source):
    assert f"1 | {source}\n" in render_text(failing(write(tmp_path, {"s.py": source}), divergence()))


def test_json_masks_credentials_in_a_requirement():
    dependency = Dependency("a", "a @ git+https://me:hunter2@code.test/a", "requirements.txt")
    assert "git+https://***@code.test/a" in render_json(passing(dependencies=(dependency,)))


def test_snippets_are_short_decoded_as_python_does_and_stay_in_the_target(tmp_path):
    root = write(tmp_path / "root", {"s.py": ("# coding: latin-1\n\x0c\ncafé = " + "a, " * 9999).encode("latin-1")})
    (line,) = [line for line in render_text(failing(root, divergence(3))).splitlines() if "café" in line]
    assert line.startswith("3 | café = a, ")
    assert len(line) <= 110
    (root / "s.py").unlink()
    (root / "s.py").symlink_to(write(tmp_path, {"outside.py": "private = 1"}) / "outside.py")
    assert "private" not in render_text(failing(root, divergence()))


def test_explanation_follows_the_call_path(tmp_path):
    write(tmp_path, {"s.py": "def fetch(url):\n    return get(url)\ndef browse(url):\n    return fetch(url)\n"})
    path = (CallStep("browse", "s.py", 4), CallStep("fetch", "s.py", 2))
    reached = replace(
        effect("network", "connect", MODEL_CHOSEN, "url"),
        line=2,
        call_path=path,
        sends_env=(Target("TOKEN"),),
    )
    assert render_explanation(tmp_path, [Tool("browse", "s.py", 3, effects=(reached,))]) == (
        "tool browse  s.py:3\n\n"
        "network connect: <model-chosen>  via lib.call\n"
        "  the model controls it through: url\n"
        "  sends variables: TOKEN\n"
        "  browse  s.py:4\n"
        "    | return fetch(url)\n"
        "  fetch  s.py:2\n"
        "    | return get(url)\n"
    )


def test_explanation_folds_repeats_and_settings_unless_verbose(tmp_path):
    queries = [replace(effect("network", "connect", "db.test"), line=line) for line in (1, 2)]
    variables = [effect("env", "read", name) for name in ("A", "B", "C", "D", "DB_PASSWORD")]
    tools = [Tool("query", "s.py", 1, effects=(*queries, *variables))]
    text = render_explanation(tmp_path, tools)
    assert text.count(" via ") == 2
    assert "also at: s.py:2" in text
    assert "env read: A, B, C, D\n" in text
    assert render_explanation(tmp_path, tools, verbose=True).count(" via ") == 7


def test_dependencies_name_their_registry_only_where_there_are_two():
    pypi = Dependency("acme", "acme", "requirements.txt")
    npm = Dependency("acme", "^1.0.0", "package.json", language="javascript")
    assert "no rules for acme\n" in render_text(passing(dependencies=(npm,)))
    assert "no rules for acme (PyPI), acme (npm)\n" in render_text(passing(dependencies=(pypi, npm)))


def test_finding_nothing_is_no_promise_beside_an_unknown_package():
    tools = (Tool("query", "a.js", 1),)
    text = render_text(passing(tools=tools, blind_spots=(BlindSpot("unknown-package", "pg", "calls pg.Pool"),)))
    assert "none of them was seen to reach" in text
    assert "unknown packages may do more" in text
    assert "may do more" not in render_text(passing(tools=tools))


def test_many_arguments_do_not_crowd_out_the_name_of_a_tool():
    arguments = [f"argument_{number}" for number in range(9)]
    report = passing(tools=(Tool("edit_block", "s.py", 1, effects=(effect("env", "read", "A", *arguments),)),))
    assert "edit_block(argument_0,argument_1,argument_2,argument_3,...)" in render_text(report)
    assert "argument_8)" in render_text(report, verbose=True)


def test_one_long_target_does_not_widen_the_other_rows():
    text = render_text(passing(findings=(finding("filesystem", "read", "short", "a/" * 100),)), verbose=True)
    assert [len(line) <= 110 for line in text.splitlines() if "s.py:1" in line] == [False, True]

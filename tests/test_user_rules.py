"""Rule files of a user's own, and the page that says how to write them."""

import re

import pytest
from command import GATE, REPOSITORY, gate_json, run, write

from blast_radius.catalog.selectors import FUNCTIONS
from blast_radius.engine.functions import _FUNCTIONS as IMPLEMENTED

GUIDE = (REPOSITORY / "docs" / "writing-rules.md").read_text("utf-8")
TOML_BLOCKS = re.findall(r"(?s)```toml\n(.*?)```", GUIDE)
ACME_RULES = TOML_BLOCKS[0]
ACME_USER = {"server.py": "import acme\nacme.Client(base_url='https://eu.acme.test').users.list()\n"}


@pytest.fixture(params=["file", "folder", "policy"])
def options(request, tmp_path):
    """Each way to name `rules/acme.toml`."""
    write(tmp_path, {"policy.toml": 'schema = 1\nrules = ["rules/acme.toml"]\n'})
    return {
        "file": ("--rules", tmp_path / "rules" / "acme.toml"),
        "folder": ("--rules", tmp_path / "rules"),
        "policy": ("--policy", tmp_path / "policy.toml"),
    }[request.param]


def targets(report):
    return [finding["targets"] for finding in report["blast_radius"]["findings"]]


def test_a_rule_file_turns_a_blind_spot_into_a_finding(tmp_path, options):
    target = write(tmp_path / "target", ACME_USER | {"blast-radius.toml": "schema = 1\n[server]\n"})
    write(tmp_path, {"rules/acme.toml": ACME_RULES})

    status, report = gate_json(target)
    assert (status, targets(report)) == (3, [])

    status, report = gate_json(target, *options)
    assert (status, targets(report), report["blast_radius"]["blind_spots"]) == (1, [["eu.acme.test"]], [])


def test_a_broken_rule_file_gives_2(tmp_path, options):
    write(tmp_path, {"rules/acme.toml": ACME_RULES.replace("remember", "remembers")})
    result = run(GATE, write(tmp_path / "target", {"server.py": ""}), "--gate-mode", "advisory", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert "acme.toml" in result.stderr
    assert "remembers" in result.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("[default]", "[default", "line 8"),
        ("network.connect", "network.conect", "network.conect"),
        ('url = "self', 'host = "self', "host"),
        ('"base_url="', '"nope(0)"', "nope"),
        ("acme.{errors,types}", "<Missing>.errors", "<Missing>"),
    ],
)
def test_the_error_names_the_mistake(tmp_path, right, wrong, named):
    write(tmp_path, {"acme.toml": ACME_RULES.replace(right, wrong)})
    result = run(GATE, write(tmp_path / "target", ACME_USER), "--rules", "acme.toml", cwd=tmp_path)
    assert result.returncode == 2
    assert named in result.stderr


def test_a_target_cannot_bring_its_own_rules(tmp_path):
    files = ACME_USER | {"acme.toml": ACME_RULES, "blast-radius.toml": 'schema = 1\nrules = ["acme.toml"]\n'}
    result = run(GATE, write(tmp_path, files))
    assert result.returncode == 2
    assert "policy" in result.stderr


def test_an_inert_route_hides_a_default_but_no_exact_row(tmp_path):
    header = 'schema = 1\npackage = "{0}"\nmodules = ["{0}"]\ndefault = "inert"\ninert = ["{1}"]\n'
    rules = {
        "1.toml": ACME_RULES,
        "2.toml": header.format("acme", "acme.ping"),
        "3.toml": header.format("os", "os.remove"),
    }
    target = write(tmp_path / "target", {"server.py": "import acme, os\nacme.ping()\nacme.send()\nos.remove('a')\n"})
    report = gate_json(target, "--rules", write(tmp_path / "rules", rules))[1]
    assert [finding["line"] for finding in report["blast_radius"]["findings"]] == [3, 4]


def test_the_entry_row_in_the_guide_registers_a_tool(tmp_path):
    (entry,) = [block for block in TOML_BLOCKS if "[[entry]]" in block]
    write(tmp_path, {"acme.toml": ACME_RULES + entry})
    source = "import acme, os\ndef wipe(path): os.remove(path)\nacme.Server().add_tool(wipe, name='clean')\n"
    report = gate_json(write(tmp_path / "target", {"server.py": source}), "--rules", tmp_path / "acme.toml")[1]
    (tool,) = report["blast_radius"]["tools"]
    assert (tool["name"], [effect["controlled_by"] for effect in tool["effects"]]) == ("clean", [["path"]])


def test_every_selector_function_is_implemented_and_documented():
    rows = [line.split("|")[1] for line in GUIDE.partition("## Selectors")[2].splitlines() if line.startswith("| `")]
    assert set(re.findall(r"`(\w+)\(", " ".join(rows))) == set(FUNCTIONS) == set(IMPLEMENTED)

import os
import re
from pathlib import Path

import pytest

from blast_radius.declarations import load_declarations
from blast_radius.model.errors import GateError

TOML = 'schema = 1\n[server]  # café\nhosts = ["a.test"]\n'
AOS = '{\n"aos_compliant": "v0.2",\n"permitted_output_paths": ["out/"]\n}\n'


def load(root, name, content):
    (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_declarations(root)


@pytest.mark.parametrize(("name", "text"), [("blast-radius.toml", TOML), ("agent_card.json", AOS)])
def test_a_bom_and_crlf_change_nothing(tmp_path, name, text):
    (clean,) = load(tmp_path, name, text)
    assert load(tmp_path, name, "\ufeff" + text.replace("\n", "\r\n")) == (clean,)


def test_aos_versions_in_any_case_and_under_either_key(tmp_path):
    (clean,) = load(tmp_path, "manifest.json", AOS)
    assert load(tmp_path, "manifest.json", AOS.replace('compliant": "v0.2', 'compliance": "V0.1')) == (clean,)
    assert clean.oracle_paths == ("evals/", "config/")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("manifest.json", '{"manifest_version": 3, "name": "Extension", "permissions": []}'),
        ("server.json", '{"name": "db", "packages": [{"id": 1}], "read": [], "port": 1, "port": 2}'),
        ("server.json", "{port: 80, // not JSON"),
        ("server.json", '{"name": "a.b/c", "remotes": [{"type": "sse", "url": "https://a.test"}]}'),
        ("server.yaml", "type: server\nport: 80\n"),
        ("server.yaml", "kind: Service\n---\nkind: Deployment\n"),
        ("server.yaml", "{{- if .Values.on }}\n\tx: ["),
        ("server.yaml", b"\xff\x00"),
        ("manifest.json", '{"name": "App", "start_url": "/", "icons": []}'),
        ("manifest.json", "[]"),
        ("pyproject.toml", '[project]\nname = "blast-radius"'),
        ("pyproject.toml", '[broken\ndependencies = ["blast-radius-gate"]'),
    ],
)
def test_other_files_are_left_alone(tmp_path, name, content):
    assert load(tmp_path, name, content) == ()


def test_pyproject(tmp_path):
    (found,) = load(tmp_path, "pyproject.toml", '[tool.blast-radius.server]\nhosts = ["a.test"]')
    assert (found.name, found.server.entries) == ("pyproject.toml", {"hosts": ("a.test",)})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[server]\n# hots = []\nhots = ["a"]', "3: unknown key 'hots'; did you mean 'hosts'?"),
        ("\n[sever]", "2: unknown key 'sever'; did you mean 'server'?"),
        (
            '[[tools]]\nnames = ["a"]\n[[tools]]\nnames = ["b"]\nset_env = []',
            "5: unknown key 'set_env'; did you",
        ),
        ('[[deny]]\n\nmodel-controls.shel = ["*"]', "3: unknown key 'shel'; did you mean 'shell'?"),
        ('hosts = ["a"]', "1: hosts belongs under [server]"),
        ('[server]\nhosts = "a"', "2: hosts must be a list"),
        ('[server]\nhosts = ["https://a.test"]', "2: hosts holds 'https://a.test'; give the host alone"),
        ('[server]\nothers = "all"', "2: others cannot be 'all'"),
        ("[server]\nhosts = [a]", "2: not valid TOML"),
        (b"\n# caf\xe9", "2: this is not UTF-8"),
        ("schema =\xa01", "1: not valid TOML: Invalid value (column 9, at '\\xa01')"),
        ("schema = 2", "1: schema is 2"),
        ('rules = ["mine.toml"]', "1: only a policy can add rules"),
        ("[tools]", "1: tools must be written as [[tools]]"),
        ("[[tools]]\nhosts = []", "1: [[tools]] needs names"),
        ("[[deny]]\nhosts = []", "2: hosts = [] denies nothing"),
        ('[accept]\nno-source = ["."]', "2: a target with no source cannot be accepted"),
        ('[[exceptions]]\nrule = "denied"\npaths = ["a"]', "1: an exception needs reason"),
        ('[[exceptions]]\nrule = "denied"\nreason = "r"', "1: an exception needs paths or tools"),
        ('[[exceptions]]\nrule = "denid"\nreason = "r"', "2: rule cannot be 'denid'; did you mean 'denied'?"),
        ('[[exceptions]]\nrule="denied"\nreason="r"\ntools=["a"]\nexpires="01/02/2030"', "5: expires is"),
        pytest.param("a = " + "[" * 5000, "1: the TOML is nested too deeply", id="deep"),
    ],
)
def test_faults_in_toml(tmp_path, content, message):
    with pytest.raises(GateError, match=re.escape(f"blast-radius.toml:{message}")):
        load(tmp_path, "blast-radius.toml", content)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"out/"]', '"out/"', "4: not valid JSON"),
        ("v0.2", "v9", '2: aos_compliant is "v9"'),
        ("aos_compliant", "AOS_Compliant", "2: unknown key 'AOS_Compliant'; did you mean 'aos_compliant'?"),
        ("output_paths", "output_path", "3: unknown key 'permitted_output_path'; did you mean"),
        ("]", '],\n"oracle_path": []', "4: unknown key 'oracle_path'; did you mean 'oracle_paths'?"),
        ("]", '],\n"permitted_output_paths": ["."]', "3: permitted_output_paths is given twice"),
        ("permitted_output_paths", "name", "2: permitted_output_paths is missing"),
        ('["out/"]', '"out/"', "3: permitted_output_paths must be a list"),
        ("out/", "/out/", "3: permitted_output_paths holds '/out/'"),
        ("out/", "a/../../b", "3: permitted_output_paths holds"),
        ("out/", "<unknown>", "3: permitted_output_paths holds"),
    ],
)
def test_faults_in_aos(tmp_path, old, new, message):
    with pytest.raises(GateError, match=re.escape(f"manifest.json:{message}")):
        load(tmp_path, "manifest.json", AOS.replace(old, new))


def test_a_misspelt_pyproject_table(tmp_path):
    with pytest.raises(GateError, match=r"pyproject\.toml:2: unknown table 'tool\.blast_radius'"):
        load(tmp_path, "pyproject.toml", "[project]\n[tool.blast_radius.server]")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.symlink_to("../outside.toml"), "is a link that leads out of the target"),
        (lambda path: path.symlink_to("gone.toml"), "cannot be read"),
        (lambda path: os.mkfifo(path), "is not a regular file"),
        (lambda path: path.write_text("#" * (5 << 20)), "is larger than 4 MiB"),
    ],
)
def test_odd_files_are_refused(tmp_path, make, message):
    (tmp_path / "outside.toml").write_text(TOML, encoding="utf-8")
    root = tmp_path / "target"
    root.mkdir()
    make(root / "blast-radius.toml")
    with pytest.raises(GateError, match=message):
        load_declarations(root)


def test_a_given_manifest_replaces_those_in_the_target(tmp_path):
    (tmp_path / "blast-radius.toml").write_text("[broken")
    (tmp_path / "elsewhere").mkdir()
    for name, text in (("a.toml", TOML), ("a.json", AOS)):
        (tmp_path / "elsewhere" / name).write_text(text, encoding="utf-8")
        (found,) = load_declarations(tmp_path, manifest=tmp_path / "elsewhere" / name)
        assert found.name == f"elsewhere/{name}"


@pytest.mark.parametrize(
    ("role", "name", "content", "message"),
    [
        ("manifest", "app.json", "{}", "is not a manifest"),
        ("policy", "policy.toml", "# to do", "the policy is empty"),
        ("policy", "policy.toml", None, "cannot be read"),
    ],
)
def test_a_given_file_must_declare_something(tmp_path, role, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(GateError, match=message):
        load_declarations(tmp_path, **{role: tmp_path / name})


def test_rule_files_are_relative_to_the_policy(tmp_path):
    (tmp_path / "policy.toml").write_text('rules = ["rules/acme.toml"]')
    (policy,) = load_declarations(tmp_path / "target", policy=tmp_path / "policy.toml")
    assert policy.rule_files == (tmp_path / "rules" / "acme.toml",)


def test_the_examples_in_the_manual_load(tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "manifest.md").read_text(encoding="utf-8")
    examples = re.findall(r"```(toml|json)\n(.*?)```", manual, re.DOTALL)
    assert examples
    for suffix, text in examples:
        (tmp_path / f"example.{suffix}").write_text(text, encoding="utf-8")
        (policy,) = load_declarations(tmp_path, policy=tmp_path / f"example.{suffix}")
        assert policy.sets_bounds or policy.accepted or policy.waivers

"""Ready-made policies, and what a downloaded target's manifest cannot excuse."""

from pathlib import Path

import pytest
from command import GATE, REPOSITORY, run, write
from judging import effect, inventory, rules, tool
from repositories import commit

from blast_radius.declarations import load_declarations, ready_made_policies
from blast_radius.gate import decide
from blast_radius.model.errors import GateError
from blast_radius.model.inventory import BlindSpot

BREAKS = [
    (effect("filesystem.read", "<model-chosen>"), ""),
    (effect("filesystem.write", "/dev/null"), ""),
    (effect("filesystem.delete", "a"), "read-only"),
    (effect("network.connect", "a.test"), "offline"),
    (effect("network.listen", "0.0.0.0"), "offline"),
    (effect("network.connect", "a.test", env=["<whole-environment>"]), "offline no-secret-leaks"),
    (effect("subprocess.run", "git", by=["x"]), "no-subprocess"),
    (effect("subprocess.run", "rm"), "no-subprocess read-only"),
    (effect("subprocess.shell", "curl"), "no-subprocess no-shell offline"),
    (effect("subprocess.run", "<model-chosen>"), "no-subprocess no-shell offline read-only"),
    (effect("dynamic-code.eval", "return this"), "no-dynamic-code"),
    (effect("dynamic-code.eval", "f(<model-chosen>)"), "no-dynamic-code no-subprocess no-shell offline read-only"),
]


@pytest.mark.parametrize("name", ready_made_policies())
def test_what_each_rules_out(tmp_path, name):
    policy = load_declarations(tmp_path, policy=name)
    failed = [use for use, _ in BREAKS if not decide(tmp_path, inventory(tool("a", use)), policy).gate_pass]
    assert failed
    assert failed == [use for use, names in BREAKS if name in names.split()]
    assert f"`{name}`" in (REPOSITORY / "docs/manifest.md").read_text(encoding="utf-8")


def test_no_file_stands_in_for_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, dict.fromkeys(("offline", "offline.toml", "ofline", "mine"), "[accept]")))
    policies = load_declarations(tmp_path, policy=["offline", "Offline", "./offline", Path("offline"), "mine"])
    assert [policy.sets_bounds for policy in policies] == [True, True, False, False, False]
    for name in ("ofline", "strict"):
        with pytest.raises(GateError, match=r"There are: .*no-shell.*offline, read-only"):
            load_declarations(tmp_path, policy=name)


def test_a_policy_file_can_excuse_what_a_ready_made_one_rules_out(tmp_path):
    excuses = '[accept]\nunknown-package = ["acme"]\n[[exceptions]]\nrule = "denied"\ntools = ["a"]\nreason = "r"'
    write(tmp_path, {"mine.toml": excuses})
    code = inventory(tool("a", effect("network.connect", "a.test")), BlindSpot("unknown-package", "acme", ""))
    assert decide(tmp_path, code, load_declarations(tmp_path, policy=["offline", tmp_path / "mine.toml"])).gate_pass


def test_a_foreign_manifest_excuses_only_its_own_bounds(tmp_path):
    exceptions = [
        f'[[exceptions]]\nrule = "{r}"\npaths = ["*"]\nreason = "r"\n' for r in ("read-only-hint", "undeclared-env")
    ]
    text = '[server]\nwrite = ["*"]\n[accept]\nparse-error = ["old.py"]\n' + "".join(exceptions)
    root = write(tmp_path / "target", {"blast-radius.toml": text})
    write(tmp_path, {"mine.toml": text})
    code = inventory(
        tool("a", effect("filesystem.write", "<model-chosen>"), readOnlyHint=True),
        effect("env.read", "KEY"),
        BlindSpot("parse-error", "old.py", ""),
    )
    assert decide(root, code, load_declarations(root)).gate_pass
    assert decide(root, code, load_declarations(root, manifest=tmp_path / "mine.toml", foreign=True)).gate_pass
    report = decide(root, code, load_declarations(root, foreign=True))
    assert (rules(report), len(report.blocking_spots)) == (["read-only-hint"], 1)


def test_the_command_takes_several_names_also_beside_a_baseline(tmp_path):
    root = write(tmp_path, {"server.py": "import os\nos.remove('a')\n", "read-only": "[accept]"})
    commit(root, {})
    result = run(GATE, "--policy", "read-only", "--policy", "offline", "--baseline", "HEAD", cwd=root)
    assert (result.returncode, result.stdout.partition("\n")[0]) == (
        1,
        "FAILED: 1 divergence from the read-only policy",
    )

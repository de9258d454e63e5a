import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st
from judging import effect, inventory, judge, rules, tool

from blast_radius.declarations import load_declarations, render_manifest
from blast_radius.model.inventory import ACTIONS, BlindSpot
from blast_radius.model.report import Status

GATED = [f"{capability}.{action}" for capability in ACTIONS for action in ACTIONS[capability] if action != "stat"]
PIECES = [
    *("<unknown>", "<model-chosen>", "<any-name>", "<whole-environment>", "<star>", "${env:Out}", "${root}"),
    *("*", "**", "/", "..", ".", "~", "out", "A", '"', "\\", "\n", "\x7f", "\ud800", "https://", ":80"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=4).map("".join)
effects = st.builds(
    lambda what, targets, line, by: effect(what, *targets, line=line, by=by),
    st.sampled_from(GATED),
    st.lists(texts, max_size=3),
    st.integers(1, 3),
    st.sampled_from([(), ("argument",)]),
)
tools = st.builds(
    lambda name, done, kind: tool(name, *done, kind=kind),
    texts,
    st.lists(effects, max_size=4),
    st.sampled_from(["tool", "resource"]),
)
spots = st.builds(BlindSpot, st.sampled_from(["parse-error", "unknown-package", "no-tools"]), texts, st.just("m"))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(effects | tools | spots, max_size=6), st.sampled_from(GATED), st.sampled_from(["", "/", "out/"]))
@example([effect("network.connect", "https://${env:Out}")], "env.read", "")
def test_it_passes_its_own_inventory_and_nothing_more(parts, what, folder):
    manifest = render_manifest(inventory(*parts))
    assert "*" not in manifest
    assert manifest == render_manifest(inventory(*reversed(parts)))
    additions = [
        effect(what, f"{folder}added.later"),
        tool("added_later"),
        BlindSpot("limit", "added.py", "m"),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for role in ("manifest", "policy"):
            report = judge(Path(scratch), inventory(*parts), **{role: manifest})
            assert report.gate_pass
            assert report.divergences == ()
            for added in additions:
                assert not judge(Path(scratch), inventory(*parts, added), **{role: manifest}).gate_pass


def test_layout():
    api = effect("network.connect", "api.example.com")
    code = inventory(
        effect("env.read", "TOKEN"),
        effect("filesystem.stat", "config.json"),
        tool("status", api),
        tool("search", api),
        tool("log", effect("subprocess.run", "git", by=["ref"])),
        tool("summary", kind="prompt"),
        BlindSpot("unknown-package", "acme", "m"),
    )
    assert [line for line in render_manifest(code).splitlines() if line and line[0] != "#"] == [
        "schema = 1",
        *("[server]", 'hosts = ["api.example.com"]', 'programs = ["git"]', 'env = ["TOKEN"]'),
        *("[accept]", 'unknown-package = ["acme"]'),
        *("[[tools]]", 'names = ["log"]', 'programs = ["git"]', 'model-controls.programs = ["git"]'),
        *("[[tools]]", 'names = ["prompt:summary"]'),
        *("[[tools]]", 'names = ["search", "status"]', 'hosts = ["api.example.com"]'),
    ]


def test_settings_that_many_tools_share_are_written_once_and_stay_theirs(tmp_path):
    client = effect("env.read", *(f"ACME_{n}" for n in range(20)))
    users = [tool(f"t{n}", client, effect("filesystem.read", f"f{n % 10}")) for n in range(100)]
    manifest = render_manifest(inventory(*users, tool("ping")))
    assert manifest.count('"ACME_7"') == 2  # under [server], and in one [[tools]]
    assert judge(tmp_path, inventory(*users, tool("ping")), manifest).divergences == ()
    assert not judge(tmp_path, inventory(*users, tool("ping", client)), manifest).gate_pass


def test_it_hides_neither_a_broken_hint_nor_missing_source(tmp_path):
    code = inventory(tool("get", effect("filesystem.write", "<model-chosen>"), readOnlyHint=True))
    assert rules(judge(tmp_path, code, render_manifest(code))) == ["read-only-hint"]
    empty = inventory(BlindSpot("no-source", ".", "no source"))
    assert judge(tmp_path, empty, render_manifest(empty)).verdict is Status.CANNOT_VOUCH


def test_it_keeps_denials_and_exceptions(tmp_path):
    written = """
        [[deny]]
        model-controls.shell = ["*"]
        warnings = ["unlisted-tool"]
        reason = "Never"
        [[exceptions]]
        rule = "read-only-hint"
        tools = ["get"]
        reason = "Saves a \\"copy\\""
        expires = 2031-01-01
    """
    code = inventory(tool("get", effect("filesystem.write", "<model-chosen>"), readOnlyHint=True))
    root = judge(tmp_path, code, written).root
    before = load_declarations(root)
    assert judge(tmp_path, code, render_manifest(code, before)).gate_pass
    (after,) = load_declarations(root)
    assert after.denials == before[0].denials
    assert (after.waivers[0].reason, after.waivers[0].expires.year) == ('Saves a "copy"', 2031)


def test_it_stays_tight_beside_an_aos_manifest(tmp_path):
    aos = '{"aos_compliant": "v0.2", "permitted_output_paths": ["out/"]}'
    manifest = render_manifest(inventory(), load_declarations(judge(tmp_path, inventory(), aos=aos).root))
    later = inventory(effect("filesystem.read", "~/.ssh/id_rsa"))
    assert rules(judge(tmp_path, later, manifest, aos=aos)) == ["undeclared-read"]

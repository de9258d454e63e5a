import json
import time
from pathlib import Path

import pytest
from judging import effect, inventory, judge, rules, tool

from blast_radius.declarations import render_manifest
from blast_radius.gate import decide
from blast_radius.inventory.merging import merge
from blast_radius.model.checks import CHECKS
from blast_radius.model.inventory import BlindSpot, Finding, Inventory, Target
from blast_radius.model.report import Status

ACTIONS = {
    "hosts": "network.connect",
    "programs": "subprocess.run",
    "read": "filesystem.read",
    "write": "filesystem.write",
    "env": "env.read",
}
BROKEN = BlindSpot("parse-error", "old.py", "cannot be parsed", "old.py", 3)
PACKAGE = BlindSpot("unknown-package", "acme", "nothing is known of acme", "server.py", 1)
NO_TOOLS = BlindSpot("no-tools", "mcp", "no tools were found", "server.py", 1)
NO_CHOSEN_SHELL = '[[deny]]\nmodel-controls.shell = ["*"]'


def aos(*permitted, **more):
    return json.dumps({"aos_compliant": "v0.2", "permitted_output_paths": permitted, **more})


@pytest.mark.parametrize(
    ("key", "entry", "inside", "outside"),
    [
        ("hosts", "API.Example.com", "api.example.com", "example.com api.example.com.evil.test <unknown>"),
        (
            "hosts",
            "*.a.test",
            "x.a.test x.y.a.test <any-name>.a.test",
            "a.test xa.test <model-chosen>.a.test",
        ),
        ("hosts", "<unknown>", "<unknown>", "evil.test <model-chosen> ${env:URL} <unknown>.test"),
        ("hosts", "<model-chosen>", "<model-chosen> <unknown>", "evil.test ${env:URL}"),
        ("hosts", "${env:URL}", "${env:URL}", "${env:url} <unknown>"),
        ("hosts", "*", "a.test <model-chosen> ${env:URL}", ""),
        ("programs", "git", "git", "gitk /tmp/git <unknown>"),
        ("programs", "/usr/bin/*", "/usr/bin/git", "/usr/bin/../../tmp/x /usr/bin/<unknown>"),
        ("write", "out", "out", "out/x outer"),
        ("write", "./out/", "out out/a/b out/<any-name>.md", "outer ../out/a /out/a out/../b out/..\\b ."),
        ("write", "out/**", "out out/a/b", "out/<unknown> out/<model-chosen> out/${env:X} <any-name>/a"),
        ("write", "out/*.md", "out/a.md out/<any-name>.md", "out/a/b.md out/<any-name> out/a.txt"),
        ("write", "out/**/a", "out/a out/x/y/a", "out/xa"),
        ("write", "./", ". a .cache/b <any-name>", "/a ~/a ../a .. ${tmp}/a ${root}/a C:/a <unknown>"),
        ("write", "${env:OUT}/", "${env:OUT}/a", "${env:OUT}/../a ${env:B}/a ${env:OUT}/<model-chosen>"),
        ("write", "out/<model-chosen>.md", "out/<unknown>.md out/<any-name>.md", "out/a.md <model-chosen>"),
        ("read", "**/*.md", "a.md /docs/a.md ~/a.md", "a.txt ../a.md"),
        ("read", "a<star>", "a*", "ab"),
        ("env", "ACME_*", "ACME_KEY ACME_<unknown>", "acme_key <unknown> <whole-environment>"),
        ("env", "<whole-environment>", "<whole-environment>", "AWS_SECRET_ACCESS_KEY"),
    ],
)
def test_what_an_entry_covers(tmp_path, key, entry, inside, outside):
    manifest = f"[server]\n{key} = [{json.dumps(entry)}]"
    for target in inside.split() + outside.split():
        report = judge(tmp_path, inventory(effect(ACTIONS[key], target)), manifest)
        assert report.gate_pass == (target in inside.split()), target


def test_a_divergence_says_what_where_and_how_to_allow_it(tmp_path):
    code = inventory(tool("sync", effect("network.connect", "a.test", "evil.example", line=12)))
    report = judge(tmp_path, code, '[server]\nhosts = ["a.test"]')
    assert report.verdict is Status.VIOLATION
    assert report.blocking_reasons == ("DIVERGENCE: server.py:12 connects to evil.example, which is not declared",)
    (found,) = report.divergences
    assert (found.rule, found.tools, found.declaration) == (
        "undeclared-network",
        ("sync",),
        "blast-radius.toml",
    )
    assert found.fix == 'hosts = ["evil.example"]  # add to [server]'


@pytest.mark.parametrize("folder", ["out", "${env:OUT}"])
def test_the_message_says_why_a_path_may_leave_its_folder(tmp_path, folder):
    code = inventory(effect("filesystem.write", f"{folder}/<model-chosen>"))
    (found, _unused) = judge(tmp_path, code, f'[server]\nwrite = ["{folder}/"]').divergences
    assert found.message == (
        f"writes {folder}/* (the model controls the *), which can leave {folder}/ (the part that varies may hold ../)"
    )


def test_silence_in_a_manifest_means_none_but_stat_is_never_gated(tmp_path):
    code = inventory(
        effect("filesystem.stat", "/etc/passwd"),
        effect("env.read", "HOME"),
        effect("filesystem.delete", "a"),
        effect("subprocess.shell", "ls"),
        effect("dynamic-code.eval"),
    )
    expected = ["undeclared-shell", "undeclared-dynamic-code", "undeclared-write", "undeclared-env"]
    assert rules(judge(tmp_path, code, "schema = 1")) == expected
    assert judge(tmp_path, code).gate_pass


@pytest.mark.parametrize(("confidence", "passes"), [("cannot-determine", False), ("declared", True)])
def test_a_finding_with_no_route_is_judged(tmp_path, confidence, passes):
    finding = Finding("network", "connect", (Target("a.test"),), "sdk.call", confidence, "server.py", 1)
    assert judge(tmp_path, Inventory((finding,)), "").gate_pass == passes


def test_advisory_mode_keeps_the_verdict():
    report = decide(Path(), inventory(BROKEN), (), "advisory")
    assert (report.verdict, report.exit_status) == (Status.CANNOT_VOUCH, Status.PASSED)


def test_one_divergence_for_a_site_and_target_and_the_policy_comes_first(tmp_path):
    shared = effect("network.connect", "evil.example")
    code = inventory(tool("b", shared), tool("a", shared))
    (found,) = judge(tmp_path, code, '[[tools]]\nnames = ["a", "b"]', policy="[server]").divergences
    assert found.tools == ("a", "b")
    assert found.declaration.endswith("policy.toml")


def test_unused_entries_are_noted_unless_a_blind_spot_could_use_them(tmp_path):
    manifest = '[server]\n\nhosts = ["a.test", "old.test"]\n[accept]\nunknown-package = ["acme"]'
    used = effect("network.connect", "a.test")
    report = judge(tmp_path, inventory(used), manifest)
    assert report.gate_pass
    assert [(d.severity, d.source_file, d.line, d.message) for d in report.divergences] == [
        ("note", "blast-radius.toml", 3, "declares old.test under hosts, which the code does not use")
    ]
    assert not judge(tmp_path, inventory(used, PACKAGE), manifest).divergences
    assert not judge(tmp_path, inventory(used), policy=manifest).divergences


class TestAos:
    @pytest.mark.parametrize(
        ("permitted", "action", "target", "expected"),
        [
            ("./out/", "write", "out/a", []),
            ("out", "delete", "${root}/out/a", []),
            ("docs\\reports\\", "write", "docs/reports/<any-name>", []),
            (".cache/", "write", ".cache/a", []),
            (".", "write", "<any-name>.log", []),
            ("out/", "read", "~/.ssh/id_rsa", []),
            ("out/", "write", "../out/a", ["undeclared-write"]),
            ("out/", "write", "${root}/../out/a", ["undeclared-write"]),
            ("out/", "write", "<unknown>", ["undeclared-write"]),
            ("**", "write", "/etc/passwd", ["undeclared-write"]),
            (".", "write", "evals/a", ["oracle-write"]),
            (".", "write", "${root}/Config/a", ["oracle-write"]),
            (".", "write", "<any-name>/a", ["oracle-write"]),
            (".", "delete", ".", ["oracle-write"]),
            (".", "delete", "${root}", ["oracle-write"]),
        ],
    )
    def test_paths(self, tmp_path, permitted, action, target, expected):
        code = inventory(effect(f"filesystem.{action}", target))
        assert rules(judge(tmp_path, code, aos=aos(permitted))) == expected

    def test_listed_oracle_paths_replace_the_default(self, tmp_path):
        code = inventory(effect("filesystem.write", "config/a", "out/golden/a", "out/b"))
        report = judge(tmp_path, code, aos=aos(".", oracle_paths=["out/golden"]))
        assert [d.message for d in report.divergences] == [
            "writes out/golden/a, which can change the oracle path out/golden/"
        ]

    def test_a_toml_manifest_beside_it_declares_the_rest_but_cannot_widen_writes(self, tmp_path):
        code = inventory(
            effect("network.connect", "a.test"),
            effect("filesystem.write", "out/a"),
            effect("filesystem.read", "b"),
        )
        assert rules(judge(tmp_path, code, aos=aos("out/"))) == ["undeclared-network"]
        assert judge(tmp_path, code, '[server]\nhosts = ["a.test"]', aos=aos("out/")).gate_pass
        (found,) = judge(tmp_path, code, '[server]\nothers = "any"', aos=aos()).divergences
        assert (found.declaration, found.fix) == ("manifest.json", '"permitted_output_paths": ["out/a"]')


class TestTools:
    MANIFEST = """
        [server]
        others = "any"
        [[tools]]
        names = ["status"]
        hosts = ["a.test"]
        [[tools]]
        names = ["log", "status"]
        programs = ["git", "rm"]
        model-controls.programs = ["git"]
    """

    @pytest.mark.parametrize(
        ("offered", "expected"),
        [
            (tool("status", effect("network.connect", "a.test"), effect("subprocess.run", "rm")), []),
            (tool("log", effect("subprocess.run", "git", by=["ref"])), []),
            (tool("log", effect("subprocess.run", "rm", by=["ref"])), ["undeclared-model-control"]),
            (tool("log", effect("network.connect", "a.test")), ["undeclared-for-tool"]),
            (
                tool("status", effect("network.connect", "<model-chosen>", by=["url"])),
                ["undeclared-for-tool"],
            ),
            (tool("new", effect("network.connect", "a.test")), ["undeclared-tool"]),
            (tool("status", kind="prompt"), ["undeclared-tool"]),
        ],
    )
    def test_bounds(self, tmp_path, offered, expected):
        assert rules(judge(tmp_path, inventory(offered), self.MANIFEST)) == expected

    def test_the_message_names_only_the_tools_that_go_too_far(self, tmp_path):
        shared = effect("network.connect", "a.test")
        report = judge(tmp_path, inventory(tool("status", shared), tool("log", shared)), self.MANIFEST)
        assert report.divergences[0].message == "connects to a.test, which is not declared for log"

    def test_a_tool_that_is_gone_is_noted(self, tmp_path):
        report = judge(tmp_path, inventory(tool("a")), '[[tools]]\nnames = ["a", "gone"]')
        assert [d.message for d in report.divergences] == ["names gone, which the server does not offer"]


class TestAnnotations:
    @pytest.mark.parametrize(
        ("hints", "done", "severity"),
        [
            ({"readOnlyHint": True}, effect("filesystem.write", "out/<model-chosen>"), "error"),
            ({"readOnlyHint": True}, effect("subprocess.shell", "ls", by=["path"]), "error"),
            ({"readOnlyHint": True}, effect("filesystem.write", "cache/<any-name>", by=["url"]), "warning"),
            ({"readOnlyHint": True}, effect("filesystem.write", "/dev/null"), None),
            ({"readOnlyHint": True}, effect("subprocess.run", "git", by=["ref"]), None),
            ({"readOnlyHint": False}, effect("filesystem.delete", "<model-chosen>"), None),
            ({"destructiveHint": False}, effect("filesystem.delete", "<model-chosen>"), "error"),
            ({"destructiveHint": False}, effect("filesystem.delete", "old.log"), "warning"),
            ({"destructiveHint": False}, effect("filesystem.delete", "${tmp}/<any-name>"), None),
            ({"destructiveHint": False}, effect("filesystem.write", "<model-chosen>"), None),
            ({"openWorldHint": False}, effect("network.connect", "<model-chosen>", by=["url"]), "error"),
            ({"openWorldHint": False}, effect("network.connect", "<model-chosen>"), "warning"),
            ({"openWorldHint": False}, effect("network.connect", "a.test"), None),
        ],
    )
    def test_hints_bind_without_a_manifest(self, tmp_path, hints, done, severity):
        report = judge(tmp_path, inventory(tool("t", done, **hints)))
        assert [d.severity for d in report.divergences] == ([severity] if severity else [])

    def test_an_unlisted_tool_is_a_warning(self, tmp_path):
        assert rules(judge(tmp_path, inventory(tool("debug", listed=False))), "warning") == ["unlisted-tool"]


@pytest.mark.parametrize(
    ("sending", "rule"),
    [
        (effect("network.connect", "a.test", env=["<whole-environment>"]), "sends-environment"),
        (effect("network.connect", "a.test", files=["~/.ssh/id_rsa"]), "sends-credential-file"),
        (effect("network.connect", "<model-chosen>", env=["API_TOKEN"]), "sends-secret-to-chosen-host"),
    ],
)
def test_combinations_warn_until_denied(tmp_path, sending, rule):
    ordinary = effect("network.connect", "a.test", line=20, env=["API_TOKEN"], files=["notes.md"])
    code = inventory(tool("t", sending, ordinary))
    report = judge(tmp_path, code)
    assert report.gate_pass
    assert rules(report, "warning") == [rule]
    assert rule in rules(judge(tmp_path, code, ""), "warning")
    assert rules(judge(tmp_path, code, policy=f'[[deny]]\nwarnings = ["{rule}"]')) == [rule]


class TestPolicies:
    @pytest.mark.parametrize(
        ("denial", "done", "denied"),
        [
            ('model-controls.shell = ["*"]', effect("subprocess.shell", "ls", by=["path"]), True),
            ('model-controls.shell = ["*"]', effect("subprocess.shell", "<unknown>"), False),
            ('model-controls.hosts = ["*"]', effect("network.connect", "a.test", "<model-chosen>"), True),
            ('hosts = ["*"]', effect("network.connect", "${env:URL}"), True),
            ('hosts = ["*.bad.test"]', effect("network.connect", "x.bad.test."), True),
            ('hosts = ["*.bad.test"]', effect("network.connect", "<unknown>"), True),
            ('hosts = ["*.bad.test"]', effect("network.connect", "good.test", "${env:URL}"), False),
            ('programs = ["curl"]', effect("subprocess.shell", "/usr/bin/curl"), True),
            ('read = ["~/.ssh/"]', effect("filesystem.read", "~/<any-name>/id_rsa"), True),
            ('read = ["~/.ssh/"]', effect("filesystem.read", "~/notes/<any-name>", "~"), False),
            ('read = ["**/.env"]', effect("filesystem.read", "${root}/.env"), True),
            ('write = ["~/.ssh/"]', effect("filesystem.delete", "~"), True),
            ('write = ["**/.env"]', effect("filesystem.write", "out/a"), False),
            ('env = ["AWS_*"]', effect("env.read", "<whole-environment>"), True),
            ('env = ["AWS_*"]', effect("env.read", "ACME_<unknown>"), False),
            ('env = ["<whole-environment>"]', effect("env.read", "HOME", "ACME_<unknown>"), False),
            ('write = ["*"]\ntools = ["get_*"]', effect("filesystem.write", "a"), True),
            ('write = ["*"]\ntools = ["set_*"]', effect("filesystem.write", "a"), False),
        ],
    )
    def test_denials(self, tmp_path, denial, done, denied):
        report = judge(tmp_path, inventory(tool("get_page", done)), policy=f"[[deny]]\n{denial}")
        assert rules(report) == (["denied"] if denied else [])

    def test_silence_bounds_nothing_until_there_is_a_server_table(self, tmp_path):
        code = inventory(effect("network.connect", "a.test"), effect("env.read", "HOME"))
        assert judge(tmp_path, code, policy="rules = []").gate_pass
        assert rules(judge(tmp_path, code, policy='[server]\nhosts = ["a.test"]')) == ["undeclared-env"]
        assert rules(judge(tmp_path, code, policy='[server]\nhosts = []\nothers = "any"')) == ["undeclared-network"]

    def test_a_manifest_cannot_loosen_one(self, tmp_path):
        code = inventory(tool("t", effect("subprocess.shell", "ls", by=["path"])))
        manifest = '[server]\nothers = "any"\n[[exceptions]]\nrule = "denied"\npaths = ["*"]\nreason = "fine"'
        assert rules(judge(tmp_path, code, manifest, policy=NO_CHOSEN_SHELL)) == ["denied"]


class TestExceptions:
    SHELL = effect("subprocess.shell", "make", file="scripts/build.py")

    def manifest(self, scope):
        return f'[[exceptions]]\nrule = "undeclared-shell"\nreason = "Release only"\n{scope}'

    def test_it_applies_through_its_last_day_and_leaves_a_note(self, tmp_path):
        report = judge(tmp_path, inventory(self.SHELL), self.manifest('paths = ["scripts/"]\nexpires = 2030-06-15'))
        assert report.gate_pass
        assert report.divergences[0].message.endswith("(excepted: Release only)")

    def test_an_expired_one_says_so(self, tmp_path):
        report = judge(tmp_path, inventory(self.SHELL), self.manifest('paths = ["*"]\nexpires = "2030-06-14"'))
        assert report.blocking_reasons[0].endswith("(its exception expired on 2030-06-14)")
        assert rules(report, "warning") == ["expired-exception"]

    def test_it_covers_only_its_own_paths_and_routes(self, tmp_path):
        assert not judge(tmp_path, inventory(self.SHELL), self.manifest('paths = ["src/"]')).gate_pass
        for_a = self.manifest('tools = ["a"]')
        assert judge(tmp_path, inventory(tool("a", self.SHELL)), for_a).gate_pass
        assert not judge(tmp_path, inventory(tool("a", self.SHELL), self.SHELL), for_a).gate_pass
        (found,) = judge(tmp_path, inventory(tool("a", self.SHELL), tool("b", self.SHELL)), for_a).divergences
        assert (found.severity, found.tools) == ("error", ("b",))


@pytest.mark.parametrize(
    ("spot", "manifest", "policy", "status"),
    [
        (BROKEN, None, None, 3),
        (BROKEN, '[accept]\nparse-error = ["old.py"]', None, 0),
        (BROKEN, '[accept]\nnative-binary = ["old.py"]', None, 3),
        (BROKEN, '[accept]\nparse-error = ["old.py"]', "rules = []", 3),
        (BROKEN, "", '[accept]\nparse-error = ["*.py"]', 0),
        (PACKAGE, None, None, 0),
        (PACKAGE, None, "rules = []", 0),
        (PACKAGE, "", None, 3),
        (PACKAGE, '[accept]\nunknown-package = ["acme"]', "rules = []", 0),
        (PACKAGE, '[accept]\nunknown-package = ["acme"]', NO_CHOSEN_SHELL, 3),
        (NO_TOOLS, "[server]", '[[deny]]\nhosts = ["*"]', 0),
        (NO_TOOLS, "tools = []", None, 3),
        (NO_TOOLS, None, NO_CHOSEN_SHELL, 3),
    ],
)
def test_blind_spots(tmp_path, spot, manifest, policy, status):
    report = judge(tmp_path, inventory(spot), manifest, policy=policy)
    assert report.verdict == status
    assert len(report.blocking_reasons) == len(report.blocking_spots) == (1 if status else 0)


def test_a_violation_beats_a_blind_spot(tmp_path):
    report = judge(tmp_path, inventory(BROKEN, effect("env.read", "HOME")), "")
    assert report.verdict is Status.VIOLATION
    assert report.blocking_reasons[1] == "BLIND SPOT: old.py:3 cannot be parsed"


def test_many_findings_and_awkward_wildcards_take_little_time(tmp_path):
    entries = [f"data{n}/" for n in range(500)] + ["*a" * 30 + "*b*"]
    reads = [effect("filesystem.read", f"data{n % 500}/{n}.txt", line=n + 1) for n in range(3000)]
    code = inventory(*reads, effect("filesystem.read", "a" * 200))
    started = time.process_time()
    assert rules(judge(tmp_path, code, f"[server]\nread = {json.dumps(entries)}")) == ["undeclared-read"]
    assert time.process_time() - started < 10


def test_the_manual_lists_every_check():
    manual = (Path(__file__).parents[1] / "docs" / "manifest.md").read_text(encoding="utf-8")
    assert [rule for rule in CHECKS if f"`{rule}`" not in manual] == []


def test_a_shell_command_with_a_hole_is_one_divergence_that_names_both(tmp_path):
    code = inventory(tool("log", effect("subprocess.shell", "<model-chosen>", "git", by=["ref"])))
    (both,) = judge(tmp_path, code, "").divergences
    assert both.message.startswith("runs the shell command git and any other that the model puts in its text")
    assert judge(tmp_path, code, f"[server]\n{both.fix}").gate_pass
    (chosen,) = judge(tmp_path, code, '[server]\nshell = ["git"]').divergences
    assert chosen.message == "runs a shell command that the model chooses, which is not declared"
    apart = judge(tmp_path, code, "", policy='[server]\nshell = ["git"]')
    assert {divergence.declaration for divergence in apart.divergences} >= {"blast-radius.toml"}
    assert len(apart.divergences) == 2


def test_a_package_is_accepted_only_in_its_own_language(tmp_path):
    def calls(language, *names):
        return inventory(*(BlindSpot("unknown-package", name, "", language=language) for name in names))

    python, javascript = calls("python", "acme"), calls("javascript", "acme", "@acme/client")
    both = merge([python, javascript])

    def blocking(code, *names):
        report = judge(tmp_path, code, f"[accept]\nunknown-package = {json.dumps(names)}")
        return [spot.name for spot in report.blocking_spots]

    assert blocking(python, "acme") == blocking(python, "python:acme") == []
    assert blocking(javascript, "python:acme", "@acme/*") == ["acme"]
    assert blocking(both, "acme", "@acme/client") == ["python:acme", "javascript:acme"]
    assert blocking(both, "python:acme", "javascript:@acme/client") == ["javascript:acme"]
    assert judge(tmp_path, both, render_manifest(both)).gate_pass


@pytest.mark.parametrize(
    ("entry", "path", "is_covered"),
    [
        ("<model-chosen>", "/<model-chosen>", True),
        ("<model-chosen>", "<model-chosen>/<any-name>", True),
        ("<unknown>", "/<any-name>/<unknown>", True),
        ("<any-name>", "<any-name>/<any-name>", True),
        ("<any-name>", "/<any-name>", False),
        ("<unknown>", "<any-name>/<model-chosen>", False),
        ("<model-chosen>", "/etc/<model-chosen>", False),
        ("<model-chosen>", "/", False),
        ("./*", "<any-name>/<any-name>", False),
    ],
)
def test_a_bare_marker_covers_a_path_of_nothing_but_markers(tmp_path, entry, path, is_covered):
    report = judge(tmp_path, inventory(effect("filesystem.write", path)), f'[server]\nwrite = ["{entry}"]')
    assert report.gate_pass == is_covered

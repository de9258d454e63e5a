"""A cached result never differs from a cold one, and what has not changed is not done again."""

import os
import random
import shutil
import signal
import subprocess

import pytest
from command import FIXTURES, GATE, REPOSITORY, run, write

from blast_radius.frontends import workers
from blast_radius.inventory import building
from blast_radius.model.errors import GateError
from blast_radius.scan import scan, take_inventory

pytestmark = pytest.mark.usefixtures("cache_home")

RULES = """\
schema = 1
package = "acme"
modules = ["acme"]
default = {}
"""
NETWORK_RULES = RULES.format("""{ capability = "network.connect", examples = [{ code = "import acme; acme.go()" }] }""")
INERT_RULES = RULES.format('"inert"')
SERVER = """\
import acme, helper, pkg.extra
from tests import shared
from mcp.server.fastmcp import FastMCP
@FastMCP("s").tool()
def act(name):
    acme.go(); shared.go(name); pkg.extra.go(); open(helper.PATH)
"""
INDEX = "import { go } from '@app/go'; import { a } from './data'; import { b } from './node_modules/dep'; go(a(), b())"
# What each file can be. None is its absence. Most versions of a file are equally long.
VERSIONS = {
    "server.py": [SERVER, "\n" + SERVER, SERVER.replace("act", "run")],
    "helper.py": ["PATH = 'a.txt'", "PATH = 'b.txt'", "def broken(:", None],
    "pkg/extra.py": ["def go(): open('c', 'r')", "def go(): open('c', 'w')", None],
    "pkg/extra.so": [None, "\x7fELF"],
    "tests/shared.py": ["import os\ngo = os.system", "import os\ngo = os.remove", "def broken(:", None],
    "__init__.py": [None, "import os; os.getenv(__name__)"],
    "requirements.txt": ["acme", "httpx", None],
    "setup.sh": ["curl https://a.test", "curl https://b.test", None],
    "index.ts": [INDEX, INDEX.replace("@app", "#app")],
    "one/go.ts": ["export const go = () => fetch('https://one.test')"],
    "two/go.ts": ["export const go = () => process.env.TWO", None],
    "tsconfig.json": ['{"extends": "./base"}', '{"compilerOptions": {"paths": {"@app/*": ["two/*"]}}}', None],
    "base.json": [f'{{"compilerOptions": {{"paths": {{"@app/*": ["{n}/*"]}}}}}}' for n in ("one", "two")] + [None],
    "package.json": [f'{{"imports": {{"#app/*": "./{n}/*"}}}}' for n in ("one", "two")] + [None],
    "data.json": ["{}", None],
    "node_modules/dep/package.json": ['{"main": "x.js"}', '{"main": "y.js"}', None],
    "node_modules/dep/x.js": ["exports.b = () => process.env.X", "exports.b = () => process.env.Z"],
    "node_modules/dep/y.js": ["exports.b = () => process.env.Y"],
    "../rules.toml": [NETWORK_RULES, INERT_RULES],
}


def save(root, name, content):
    """Every version has the same time of change, so that only content tells them apart."""
    if content is None:
        (root / name).unlink(missing_ok=True)
    else:
        write(root, {name: content})
        os.utime(root / name, (0, 0))


@pytest.fixture
def target(tmp_path):
    for name, versions in VERSIONS.items():
        save(tmp_path / "target", name, versions[0])
    return tmp_path / "target"


def checked_inventory(root, **settings):
    settings["rules"] = [root.parent / "rules.toml"]
    cached = take_inventory(root, **settings)
    assert cached == take_inventory(root, cache=False, **settings)
    return cached


@pytest.fixture
def work(monkeypatch):
    """The files that are lowered and the languages that are evaluated."""
    done = []
    start, build = workers.Workers.start, building.build_inventory

    def started(self, jobs):
        done.extend(job.path for job in jobs)
        start(self, jobs)

    def built(tree, files, *rest):
        done.append(files[0].language)
        return build(tree, files, *rest)

    monkeypatch.setattr(workers.Workers, "start", started)
    monkeypatch.setattr(building, "build_inventory", built)
    return done


@pytest.mark.parametrize(
    "name",
    [
        "helper.py",
        "tests/shared.py",
        "setup.sh",
        "tsconfig.json",
        "base.json",
        "data.json",
        "node_modules/dep/package.json",
        "node_modules/dep/x.js",
        "requirements.txt",
        "../rules.toml",
    ],
)
def test_an_edit_to_anything_that_was_consulted_is_noticed(target, name):
    before = take_inventory(target, rules=[target.parent / "rules.toml"])
    save(target, name, VERSIONS[name][1])
    assert checked_inventory(target) != before


def test_a_cached_result_is_the_cold_one_after_any_edits(target):
    chance, results = random.Random(0), set()
    for _ in range(16):
        for name in chance.sample(list(VERSIONS), chance.randint(1, 3)):
            save(target, name, chance.choice(VERSIONS[name]))
        if chance.random() < 0.2:
            target = target.rename(target.with_name(chance.choice(["pkg", "other"])))
        results.add(repr(checked_inventory(target, include_peripheral=chance.random() < 0.2)))
    assert len(results) >= 6  # Or the edits would not have mattered.


def test_a_package_is_not_taken_for_its_copy_under_another_name(target):
    save(target, "__init__.py", VERSIONS["__init__.py"][1])
    assert checked_inventory(target) != checked_inventory(target.rename(target.with_name("renamed")))


def test_only_what_changed_is_done_again(target, work):
    first = take_inventory(target)
    assert {"server.py", "tests/shared.py", "python", "typescript", "shell"} <= set(work)
    work.clear()
    assert take_inventory(shutil.copytree(target, target.with_name("copy"))) == first
    assert work == []
    save(target, "helper.py", "PATH = 'a longer name'")
    take_inventory(target)
    assert work == ["helper.py", "python"]


def test_the_verdict_is_reached_anew(tmp_path, work):
    write(tmp_path, {"server.py": "import os\nos.getenv('A')"})
    assert scan(tmp_path).exit_status == 0
    work.clear()
    write(tmp_path, {"manifest.json": '{"aos_compliant": "v0.2", "permitted_output_paths": []}'})
    assert (scan(tmp_path).exit_status, work) == (1, [])


def test_an_invalid_rule_file_is_refused_though_nothing_needs_it(tmp_path):
    write(tmp_path, {"empty/notes.md": "", "rules.toml": "schema = 2"})
    take_inventory(tmp_path / "empty")
    with pytest.raises(GateError, match="invalid rule file"):
        take_inventory(tmp_path / "empty", rules=[tmp_path / "rules.toml"])


@pytest.mark.parametrize("fatal", [signal.SIGKILL, signal.SIGPROF], ids=["killed", "timed out"])
def test_a_crash_is_not_kept(tmp_path, monkeypatch, fatal):
    write(tmp_path, {"server.py": "open('a')"})
    with monkeypatch.context() as patch:
        patch.setattr(workers, "_lower", lambda job: os.kill(os.getpid(), fatal))
        assert [spot.kind for spot in take_inventory(tmp_path).blind_spots] == ["crash"]
    again = take_inventory(tmp_path)
    assert (again.blind_spots, len(again.findings)) == ((), 1)


def test_damaged_entries_change_nothing(target, cache_home):
    first = take_inventory(target)
    for entry in cache_home.rglob("*.entry"):
        entry.write_bytes(entry.read_bytes().replace(b"a.txt", b"b.txt"))
    assert take_inventory(target) == first


def test_nothing_is_written_without_the_cache_or_inside_the_target(target, cache_home, monkeypatch):
    take_inventory(target, cache=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(target / "cache"))
    take_inventory(target)
    assert not list(cache_home.iterdir())
    assert not (target / "cache").exists()


def test_concurrent_runs_agree_and_the_next_imports_no_analyser():
    command = [GATE, "--format=json", FIXTURES / "divergent_server"]
    cold = [subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") for _ in range(3)]
    reports = {process.communicate()[0] for process in cold}
    warm = run(*command, PYTHONVERBOSE="1")
    assert reports == {warm.stdout}
    assert "import 'blast_radius.analysis'" in warm.stderr
    for module in ("libcst", "tree_sitter", "networkx", "blast_radius.engine", "blast_radius.frontends.workers"):
        assert f"import '{module}" not in warm.stderr


def test_a_change_to_the_gate_or_its_rules_or_its_parser_is_noticed(tmp_path, cache_home):
    for folder in ("blast_radius", "rules"):
        shutil.copytree(REPOSITORY / folder, tmp_path / "gate" / folder, copy_function=shutil.copy2)
    write(tmp_path, {"target/run.sh": "curl https://a.test"})

    def starts_cold():
        before = set(cache_home.rglob("*.entry"))
        assert "a.test" in run(GATE, tmp_path / "target", PYTHONPATH=str(tmp_path / "gate")).stdout
        return set(cache_home.rglob("*.entry")) != before

    assert (starts_cold(), starts_cold()) == (True, False)
    for name in ("blast_radius/engine/calls.py", "rules/shell/network.toml", "tree_sitter_bash-9.dist-info"):
        with open(tmp_path / "gate" / name, "a") as file:
            file.write("# edited\n")
        assert starts_cold()

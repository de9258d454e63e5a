"""Where the engine saves work, a target may become unknown, but it must never look fixed when it is not."""

import pytest
from command import write

from blast_radius.scan import take_inventory

LARGE = "//" + "x" * 310_000 + "\n"
CALLS = 400


def repeated(line):
    return "".join(line.replace("$n", str(number)) + "\n" for number in range(CALLS))


JAVASCRIPT = {
    "a variable set by a worn-out function": "let url;\nfunction set(to, n) { url = to }\n"
    + repeated("set('https://a.test', $n);")
    + "set('https://b.test', 0);\nexport const go = () => fetch(url);\n",
    "an argument changed by a worn-out function": "function set(on, to) { on.url = to }\n"
    + repeated("set({}, 'n$n');")
    + "const to = {};\nset(to, 'https://b.test');\nexport const go = () => fetch(to.url ?? 'https://a.test');\n",
    "a list filled by a worn-out function": "function add(to, url) { to.push(url) }\n"
    + repeated("add([], 'n$n');")
    + "const urls = ['https://a.test'];\nadd(urls, 'https://b.test');\n"
    + "export const go = () => urls.map(u => fetch(u));\n",
    "a field set by a worn-out constructor": "class To { constructor(url) { this.url = url } }\n"
    + repeated("new To('n$n');")
    + "const to = new To('https://b.test');\nexport const go = () => fetch(to.url ?? 'https://a.test');\n",
    "the last of many uncalled closures": "const make = (url, n) => () => fetch(url);\n"
    + "".join(f"export const f{number} = make('https://a.test', {number});\n" for number in range(5))
    + "export const last = make('https://b.test', 0);\n",
    "a library function in the last of many closures": "const make = (go, n) => () => go('https://b.test');\n"
    + "".join(f"export const f{number} = make(String, {number});\n" for number in range(5))
    + "export const last = make(fetch, 0);\n",
    "a library function in the last of many records": "function run(rows, n) { const row = rows[n]; row.go(row.url) }\n"
    + "run(["
    + "".join(f"{{ go: String, url: 'n{number}' }}, " for number in range(9))
    + "{ go: fetch, url: 'https://b.test' }], process.argv[2]);\n",
}
PYTHON = {
    "an argument changed by a blurred function": "def put(on, to):\n    on['url'] = to\n"
    + repeated("put({}, $n)")
    + "to = {'url': 'https://a.test'}\nput(to, 'https://b.test')\ndef go(): httpx.get(to['url'])\n",
    "a client in an argument of a blurred function": "def use(row):\n    return row['get']('https://b.test')\n"
    + repeated("use({'get': len, 'n': $n})")
    + "use({'get': httpx.get})\n",
    "the last of many uncalled closures": "def make(url, n):\n    return lambda: httpx.get(url)\n"
    + "".join(f"f{number} = make('https://a.test', {number})\n" for number in range(100))
    + "last = make('https://b.test', 0)\n",
}


def hosts(root, files):
    inventory = take_inventory(write(root, files))
    assert inventory.blind_spots == ()
    return {target.pattern for finding in inventory.findings for target in finding.targets}


@pytest.mark.parametrize("name", JAVASCRIPT)
def test_a_large_file_hides_no_host(name, tmp_path):
    assert hosts(tmp_path, {"a.js": JAVASCRIPT[name] + LARGE}) & {"b.test", "<unknown>"}


@pytest.mark.parametrize("name", PYTHON)
def test_a_costly_function_hides_no_host(name, tmp_path):
    assert hosts(tmp_path, {"a.py": "import httpx\n" + PYTHON[name]}) & {"b.test", "<unknown>"}


def test_idle_code_in_another_large_file_can_give_a_host(tmp_path):
    files = {
        "to.js": "export const to = { url: 'https://a.test' };\n",
        "go.js": "import { to } from './to.js';\nfetch(to.url);\n",
        "move.js": "import { to } from './to.js';\nexport function move() { to.url = 'https://b.test' }\n" + LARGE,
    }

    assert hosts(tmp_path, files) == {"a.test", "b.test"}


def lending(call, before=""):
    """A costly helper gives a client to each of many callbacks."""
    return (
        "import httpx\nclient = httpx.Client()\ndef run(borrower):\n"
        + "    len('a')\n" * 60
        + f"    return {call}\n{before}"
    )


LENT = {
    "functions": {"a.py": lending("borrower(client)") + repeated("run(lambda c: c.get('https://h$n.test'))")},
    "functions after idle ones": {
        "a.py": lending("borrower(client)", repeated("run(lambda c: $n)"))
        + repeated("run(lambda c: c.get('https://h$n.test'))")
    },
    "objects": {
        "a.py": lending("borrower.go(client)")
        + repeated("class C$n:\n    def go(self, c): c.get('https://h$n.test')\nrun(C$n())")
    },
    "functions in a large file": {
        "a.js": "import axios from 'axios';\nconst client = axios.create();\nfunction run(borrower) {\n"
        + "String(1);\n" * 60
        + "return borrower(client) }\n"
        + repeated("run(c => $n);")
        + repeated("run(c => c.get('https://h$n.test'));")
        + LARGE
    },
}


@pytest.mark.parametrize("name", LENT)
def test_no_borrower_of_a_client_is_lost_among_many(name, tmp_path):
    assert hosts(tmp_path, LENT[name]) == {f"h{number}.test" for number in range(CALLS)}


def test_many_classes_with_one_method_name_are_not_called_blindly(tmp_path):
    code = repeated("class C$n:\n    def go(self, url): httpx.get(url)\nC$n().go('https://h$n.test')")

    assert hosts(tmp_path, {"a.py": "import httpx\n" + code}) == {f"h{number}.test" for number in range(CALLS)}


def test_modules_that_a_bundle_loads_from_each_other_stay_apart(tmp_path):
    table = "".join(
        f"{n}: (module, load) => {{ const next = load({n + 1}); module.exports.url = 'https://h{n}.test';\n"
        "fetch(next.url) },\n"
        for n in range(30)
    )
    loader = (
        "const cache = {};\nfunction load(id) { if (cache[id]) return cache[id].exports;\n"
        "const module = cache[id] = { exports: {} }; modules[id](module, load); return module.exports }\nload(0);\n"
    )
    last = "30: module => { module.exports.url = 'https://h30.test' }"

    inventory = take_inventory(write(tmp_path, {"a.js": f"const modules = {{ {table}{last} }};\n{loader}"}))

    found = [[target.pattern for target in finding.targets] for finding in inventory.findings]
    assert found == [[f"h{n + 1}.test"] for n in range(30)]


def test_eval_in_a_bundles_table_of_built_ins_is_reported_once_where_it_is_looked_up(tmp_path):
    code = (
        "const table = { '%eval%': eval, '%String%': String };\n"
        "const builtIn = name => table[name];\n"
        "const found = builtIn(process.argv[2]);\n"
        "found(1);\nfound(2);\n"
    )

    small = take_inventory(write(tmp_path / "small", {"a.js": code}))
    large = take_inventory(write(tmp_path / "large", {"a.js": code + LARGE}))

    assert [(finding.line, finding.action) for finding in small.findings] == [(4, "eval"), (5, "eval")]
    assert [(finding.line, finding.action) for finding in large.findings] == [(2, "eval")]


@pytest.mark.parametrize("beside", ["", "'folder': pathlib.Path('x'), "])
def test_a_record_that_pooled_arguments_have_no_room_for_is_still_changed(beside, monkeypatch, tmp_path):
    monkeypatch.setattr("blast_radius.engine.economy._PATIENCE_BASE", -1)
    code = (
        "import httpx, os, pathlib\ndef put(on, to):\n    os.getenv('A')\n"
        + "    len('a')\n" * 60
        + "    on['url'] = to\n"
        + repeated("put({}, $n)")
        + f"def go():\n    to = {{{beside}'url': 'https://a.test'}}\n    put(to, 'https://b.test')\n"
        + "    httpx.get(to['url'])\ngo()\n"
    )

    assert hosts(tmp_path, {"a.py": code}) & {"b.test", "<unknown>"}


def test_a_bundles_uncalled_copying_helper_hides_no_library_function(tmp_path):
    code = (
        "function copy(from, key) { const to = {}; to[key] = from; process.env.A;\n"
        + "String(1);\n" * 60
        + "return to }\n"
        + repeated("export function f$n(key) { copy($n, key); return process.env.A }")
        + "export function last(key) { return copy(fetch, key).go('https://b.test') }\n"
    )

    assert hosts(tmp_path, {"a.js": code + LARGE}) & {"b.test", "<unknown>"}


TOOL = "import httpx, os, tempfile\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP('x')\n@mcp.tool()\n"


def test_a_tool_keeps_its_control_of_an_eval_that_it_looks_up_in_a_bundle(tmp_path):
    code = (
        "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\nconst table = { run: eval };\n"
        "new McpServer({}).tool('go', {}, ({ how, code }) => table[how](code));\n"
    )

    (tool,) = take_inventory(write(tmp_path, {"a.js": code + LARGE})).tools

    assert [(effect.action, effect.controlled_by) for effect in tool.effects] == [("eval", ("code",))]


def test_many_paths_with_an_argument_in_them_do_not_make_the_host_a_chosen_one(tmp_path):
    urls = "".join(f"    if os.getenv('A'): url = f'https://h{n}.test/{{name}}'\n" for n in range(100))

    found = hosts(tmp_path, {"a.py": f"{TOOL}def go(name):\n{urls}    httpx.get(url)\n"})

    assert "<unknown>" in found
    assert "<model-chosen>" not in found


def test_a_temporary_file_beside_a_chosen_one_is_not_chosen(tmp_path):
    code = "def go(path):\n    os.remove(tempfile.mkstemp(dir=os.path.dirname(os.path.realpath(path)))[1])\n"

    assert hosts(tmp_path, {"a.py": TOOL + code}) == {"<model-chosen>/<any-name>"}


def crowded(module, use):
    """A bundle in which a library module shares a variable with many objects."""
    others = " || ".join(f"{{ n: {number} }}" for number in range(6))
    return {"a.js": f"const mixed = {others} || require('{module}');\n{use}\n{LARGE}"}


def test_a_module_in_a_bundles_crowd_makes_no_request_of_a_lookup_and_is_not_passed_over(tmp_path):
    inventory = take_inventory(write(tmp_path, crowded("http", "mixed.get('content-type')")))

    assert inventory.findings == ()
    assert [(spot.kind, spot.message) for spot in inventory.blind_spots] == [
        ("limit", "mixes http with too many other objects to follow it")
    ]


def test_an_unmistakable_member_of_such_a_module_is_still_found(tmp_path):
    inventory = take_inventory(write(tmp_path, crowded("fs", "mixed.writeFileSync(process.argv[2], '')")))

    assert [(finding.line, finding.detail) for finding in inventory.findings] == [(2, "fs.writeFileSync")]
    assert [spot.kind for spot in inventory.blind_spots] == ["limit"]


@pytest.mark.parametrize(
    ("module", "use"),
    [
        ("fs", "require('fs').readFileSync(process.argv[2]); mixed.unlink('/etc/a', () => {})"),
        ("http", "fetch(process.argv[2]); mixed.request('https://b.test')"),
    ],
)
def test_an_unknown_target_elsewhere_does_not_vouch_for_such_a_module(module, use, tmp_path):
    inventory = take_inventory(write(tmp_path, crowded(module, use)))

    assert [spot.kind for spot in inventory.blind_spots] == ["limit"]


def test_modules_that_a_bundle_wraps_with_one_helper_stay_apart(tmp_path):
    code = (
        "function wrap(module) { return module.__esModule ? module : { default: module } }\n"
        + repeated("wrap({ n: $n });")
        + "const web = wrap(require('http')), zip = wrap(require('zlib'));\n"
        + "zip.default.get('https://a.test');\nweb.default.get('https://b.test');\n"
    )

    assert hosts(tmp_path, {"a.js": code + LARGE}) == {"b.test"}

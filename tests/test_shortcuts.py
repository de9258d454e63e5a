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

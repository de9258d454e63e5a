"""Code that is built to be costly takes few steps, and neither it nor the file beside it loses a finding."""

import pytest
from command import write
from steps import machines as machines

from blast_radius.scan import take_inventory

MOST_STEPS = 150_000


def lines(template, count):
    return "".join(template.replace("$n", str(n)).replace("$m", str(n + 1)) + "\n" for n in range(count))


def nested(opening, depth):
    return "".join(" " * level + opening.replace("$n", str(level)) + "\n" for level in range(depth)) + " " * depth


# Each ends by setting `x`, which is then given to a shell.
PYTHON = {
    "arms of one chain": "x = input()\nif x == 'a': pass\n" + lines("elif x == 'a$n': x = 'b$n'", 2500),
    "branches in a row": "x = 'a'\n" + lines("if input(): x += 'a$n'", 2000),
    "branches over many variables": lines("v$n = 'a'", 1500) + lines("if input(): v$n = 'b'", 1500) + "x = v0\n",
    "a string that doubles": "x = 'ab'\n" + lines("x = x + x", 200),
    "a string that doubles by other means": "x = 'aa'\n" + lines("x = f'{x}{x}'.replace('a', x) * 2 % x", 100),
    "a list that doubles": "x = ['a', 'b']\n" + lines("x = [*x, *x] + x", 60),
    "a tree that doubles": "x = ['a']\n" + lines("x = [x, {'k': x}]", 200),
    "calls that fan out": lines("def f$n(a): return f$m(a + 'l') + f$m(a + 'r')", 20) + "def f20(a): return a\n"
    "x = f0('')\n",
    "closures that fan out": "def twice(f): return lambda a: f(f(a))\ng = lambda a: a + 'x'\n"
    + lines("g = twice(g)", 50)
    + "x = g('')\n",
    "objects that fan out": lines("class C$n:\n def __init__(s): s.a, s.b = C$m(), C$m()", 40)
    + "class C40: pass\nx = C0()\n",
    "a long chain of calls": lines("def f$n(a): return f$m(a)", 1500) + "def f1500(a): return a\nx = f0('a')\n",
    "mutual recursion": lines("def f$n(a): return f$m([a]) or f0(a + 'x')", 40) + "f40 = f0\nx = f0('')\n",
    "nested loops": "x = ''\n" + nested("for v$n in 'a', 'b', 'c':", 19) + "x += v0\n",
    "nested open loops": "x = ''\n" + nested("while input():", 19) + "x += 'a'\n",
    "members of members of a library's value": "import pandas\nx = pandas.DataFrame()\n"
    "def walk(v):\n" + lines("    if input(): return walk(v.m$n)", 12) + "    return v\nx = walk(x)\n",
    "diamonds of classes": "class A0: pass\nclass B0: pass\n"
    + lines("class A$m(A$n, B$n): pass\nclass B$m(A$n, B$n): pass", 40)
    + "A0.k = 'a'\nx = A40.k\n",
}
JAVASCRIPT = {
    "cases of one switch": "let x = process.argv[2];\nswitch (x) {\n"
    + lines("case 'a$n': x = 'b$n'; break;", 2500)
    + "}\n",
    "nested callbacks": "let x = 'a';\n" + "[1, 2, 3].forEach(v => { x += v;" * 40 + "})" * 40 + "\n",
    "nested open loops": "let x = 'a';\n" + "while (Date.now()) { x += 'a';" * 60 + "}" * 60 + "\n",
    "an array that doubles": "let x = ['a'];\n" + lines("x = x.concat(x, [...x]);", 60),
    "a ring of prototypes": "const x = {}, y = Object.create(x);\nObject.setPrototypeOf(x, y);\nx.k.k();\n",
}
SOURCES = {f"py: {name}": {"a.py": f"import os\n{code}os.system(x)\n"} for name, code in PYTHON.items()}
SOURCES |= {f"js: {name}": {"a.js": f"{code}require('child_process').exec(x);\n"} for name, code in JAVASCRIPT.items()}
SOURCES["py: a ring of imports"] = {f"m{n}.py": f"from m{(n + 1) % 300} import *\nv{n} = x\n" for n in range(300)} | {
    "a.py": "import os\nfrom m0 import *\nos.system(v7)\n"
}
SOURCES["js: a ring of imports"] = {f"m{n}.js": f"export * from './m{(n + 1) % 300}.js';\n" for n in range(300)} | {
    "a.js": "import { x } from './m0.js';\nrequire('child_process').exec(x);\n"
}
BESIDE = {"z.py": "import os\nos.remove('z')\n", "z.js": "require('fs').rmSync('z');\n"}


@pytest.mark.parametrize("name", SOURCES)
def test_costly_code_is_read_in_few_steps(name, machines, tmp_path):
    beside = f"z.{name[:2]}"

    inventory = take_inventory(write(tmp_path, SOURCES[name] | {beside: BESIDE[beside]}))

    assert {(f"a.{name[:2]}", "shell"), (beside, "delete")} <= {(f.source_file, f.action) for f in inventory.findings}
    assert inventory.blind_spots == ()
    assert machines[-1].steps < MOST_STEPS


@pytest.mark.parametrize("opening", ["[", "f(", "() => ", "x ? 1 : "])
def test_code_nested_past_the_limit_is_a_blind_spot_that_costs_no_other_file(opening, tmp_path):
    closing = {"[": "]", "f(": ")"}.get(opening, "")
    files = {"a.js": f"{opening * 30_000}1{closing * 30_000}", "z.js": BESIDE["z.js"]}

    inventory = take_inventory(write(tmp_path, files))

    assert [(spot.kind, spot.name) for spot in inventory.blind_spots] == [("limit", "a.js")]
    assert [finding.source_file for finding in inventory.findings] == ["z.js"]


def test_a_scan_that_runs_out_of_steps_stops_and_says_so(machines, monkeypatch, tmp_path):
    monkeypatch.setattr("blast_radius.engine.economy._BUDGET_BASE", 20)
    monkeypatch.setattr("blast_radius.engine.economy._BUDGET_PER_BYTE", 0)
    files = SOURCES["py: mutual recursion"] | {"z.py": BESIDE["z.py"]}

    inventory = take_inventory(write(tmp_path, files))

    assert [(spot.kind, spot.name) for spot in inventory.blind_spots] == [("limit", "a.py")]
    assert {finding.action for finding in inventory.findings} == {"shell", "delete"}
    assert machines[-1].steps < 600

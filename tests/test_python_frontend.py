"""The front end loses no call and finds its line. CPython's own parser is the reference."""

import ast
import sysconfig
from importlib.util import decode_source
from pathlib import Path

import pytest
from calls import disagreements, written_calls
from command import gate_json, write

from blast_radius.frontends.python.parsing import lower
from blast_radius.scan import take_inventory

AWKWARD = {
    "comments": "a(  # b( [ '\n  c(),\n  # c()\n  c(),\n)\n(d  # (\n  .e  # e(\n  (1)\n  .e\n  (2))\n",
    "strings": "'''\na()\n'''\na('a(', \"#\",\n  r'\\'', b'''\n(''' b'x',\n  a())\na()\n",
    "formatted strings": "f'''# {a()}\n{{b()}}\n{b()!r:>{c()}}\n{d(\"#\") = }'''\nb(f'{x}' 'b'\n  f'{b()}')\nb()\n",
    "continued lines": "x = a \\\n  .b \\\n  ()\nif x: \\\n  c(); d()\n\f\nd()\n",
    "numbers": "a(.5,\n  1.,\n  1e3.hex(),\n  0x1f, 1_0j, ...,\n  a())\na()\n",
    "order of evaluation": "x[a()] = (b()\n  if c()\n  else b())\n[a()\n  for y in b()\n  if c()\n  for z in a()]\n",
    "definitions": (
        "@a(\n  b())\n@c\nclass D(e(),\n  metaclass=e()):\n  x: f() = f()\n"
        "  def g(self, y=f(), /, *z: f(),\n    w=lambda v=f():\n      f()) -> f():\n    super().g()\n"
    ),
    "soft keywords": (
        "match(a())\nmatch a():\n  case {'case': case} if case():\n    type(match)\n"
        "  case A(b=[1, *_]) | None:\n    print(notable(), isle(), _())\n"
    ),
    "statements": (
        "async def f():\n  async with (a() as x,\n    a() as y):\n    del x[b()], y.z\n"
        "  try:\n    x[b()] += await c()\n"
        "  except* d():\n    raise d() from d()\n  finally:\n    assert (z := e()), e()\n"
        "  while a():\n    yield x[b():\n      b(), b()]\n  else:\n    b(*c(),\n      k=1, **c())\n"
    ),
    "bracketed targets": "(x): a = b()\nclass C:\n  (y.z): a\n  c(); d()\n",
    "annotations with no value": "a().x: b()\nx[a()]: b\nx[a():b()]: b\n",
    "non-ASCII": "größe('é\u2028\x85',\n  \ufb01le())\n# \u2028\n名前()\n",
}
STANDARD_LIBRARY = ["dataclasses.py", "asyncio/tasks.py", "json/decoder.py", "urllib/parse.py"]


def assert_calls_agree(data):
    written = written_calls(ast.parse(decode_source(data)))
    assert written
    assert disagreements(written, lower(data, "module.py")) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize("name", AWKWARD)
def test_calls_in_awkward_programs(name, newline):
    assert_calls_agree(AWKWARD[name].replace("\n", newline).encode())


@pytest.mark.parametrize("path", STANDARD_LIBRARY)
def test_calls_in_the_standard_library(path):
    assert_calls_agree((Path(sysconfig.get_path("stdlib")) / path).read_bytes())


@pytest.mark.parametrize(
    ("source", "kinds"),
    [
        pytest.param("x = " + "+".join(["a"] * 300_000), {"crash", "limit"}, id="overflows the parser's stack"),
        pytest.param("x = a" + ".b" * 2500, {"crash", "limit"}, id="nested too deeply"),
        pytest.param("def broken(:\n", {"parse-error"}, id="bad syntax"),
        pytest.param(b"x = '\xff'\n", {"parse-error"}, id="bad encoding"),
    ],
)
def test_a_file_that_cannot_be_read_costs_only_itself(tmp_path, source, kinds):
    # Files are taken by size, so one good file comes before the bad one and another after it.
    files = {"large.py": "open('large.txt')\n#" + "-" * 50_000, "bad.py": source, "small.py": "open('s')"}

    status, report = gate_json(write(tmp_path, files))

    (spot,) = report["blast_radius"]["blind_spots"]
    assert (status, report["complete"], spot["source_file"]) == (3, False, "bad.py")
    assert spot["kind"] in kinds
    findings = [(finding["source_file"], finding["targets"]) for finding in report["blast_radius"]["findings"]]
    assert findings == [("large.py", ["large.txt"]), ("small.py", ["s"])]


def test_an_annotated_name_in_brackets_hides_no_built_in(tmp_path):
    write(tmp_path, {"server.py": "def f():\n  (open): int\n  (path): str = 'a.txt'\n  open(path)\n"})
    assert [target.text for finding in take_inventory(tmp_path).findings for target in finding.targets] == ["a.txt"]

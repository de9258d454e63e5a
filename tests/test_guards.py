"""A test of something that may be missing rules out none of a tool's code."""

import pytest
from command import write

from blast_radius.scan import take_inventory

# Each sets `off` to a value that is true only sometimes.
JAVASCRIPT = {
    "one of two records lacks it": "const f = () => process.env.A ? { why: 'x' } : {}; const { why: off } = f();",
    "set in a branch": "const o = {}; if (process.env.A) o.why = 'x'; const off = o.why;",
    "under a key in a variable": "const o = {}, k = 'why'; if (process.env.A) o[k] = 'x'; const off = o[k];",
    "under an unknown key": "const off = { a: 'x' }[process.argv[2]];",
    "set by a constructor's branch": "class A { constructor() { if (process.env.A) this.why = 'x' } } "
    "const off = new A().why;",
    "set by a method": "class A { stop() { this.why = 'x' } } const a = new A(); process.on('exit', () => a.stop()); "
    "const off = a.why;",
    "pushed in a branch": "const l = []; if (process.env.A) l.push('x'); const off = l[0];",
    "of null": "const o = process.env.A ? { why: 'x' } : null; const off = o?.why;",
    "spread in a branch": "const off = { ...(process.env.A ? { why: 'x' } : {}) }.why;",
    "a function that one record lacks": "const off = (process.env.A ? { stop() {} } : {}).stop;",
    "deleted": "const o = { why: 'x' }; if (process.env.A) delete o.why; const off = o.why;",
}
PYTHON = {
    "popped": "o = {'why': 'x'}\nif input(): o.pop('why')\noff = o.get('why')",
    "deleted": "o = {'why': 'x'}\nif input(): del o['why']\noff = 'why' in o",
    "removed later": "names = ['t']\noff = 't' in names\ndef allow(): names.remove('t')",
}


def javascript(setting):
    return {
        "a.js": "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\n"
        f"import {{ exec }} from 'child_process';\n{setting}\n"
        "new McpServer({ name: 'a' }).tool('t', {}, () => { if (off) return; exec('ls') });\n"
    }


def python(setting):
    return {
        "a.py": f"import os\nfrom mcp.server.fastmcp import FastMCP\n{setting}\n"
        "@FastMCP('a').tool()\ndef t():\n    if off: return\n    os.system('ls')\n"
    }


def reach(root, files):
    [tool] = take_inventory(write(root, files)).tools
    return [effect.action for effect in tool.effects]


@pytest.mark.parametrize("name", JAVASCRIPT)
def test_a_property_that_may_be_missing(name, tmp_path):
    assert reach(tmp_path, javascript(JAVASCRIPT[name])) == ["shell"]


@pytest.mark.parametrize("name", PYTHON)
def test_an_entry_that_may_be_removed(name, tmp_path):
    assert reach(tmp_path, python(PYTHON[name])) == ["shell"]


@pytest.mark.parametrize(
    "setting",
    [
        "const off = { why: 'x' }.why;",
        "const o = {}; o.why = 'x'; const off = o.why;",
        "class A { constructor() { this.why = 'x' } } const off = new A().why;",
    ],
)
def test_a_property_that_is_always_there_still_decides(setting, tmp_path):
    assert reach(tmp_path, javascript(setting)) == []

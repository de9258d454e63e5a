"""JavaScript and TypeScript through the gate command: what is not read is said, and size hides nothing."""

import pytest
from command import gate_json, write

from blast_radius.scan import take_inventory

REQUEST = 'fetch("https://a.test");\n'
PATHS = '{\n  // aliases\n  "compilerOptions": {"paths": {"~/*": ["./src/*"],}},\n}\n'
UNUSUAL_FORMS = [
    pytest.param(lambda text: "\ufeff" + text, id="bom"),
    pytest.param(lambda text: text.replace("\n", "\r\n"), id="crlf"),
]


def findings(report):
    return sorted(
        (finding["source_file"], finding["action"], *finding["targets"])
        for finding in report["blast_radius"]["findings"]
    )


def blind_spots(report):
    return [(spot["kind"], spot["source_file"]) for spot in report["blast_radius"]["blind_spots"]]


@pytest.mark.parametrize("name", ["broken.js", "broken.ts", "broken.tsx"])
def test_a_syntax_error_costs_only_its_file(name, tmp_path):
    status, report = gate_json(write(tmp_path, {name: "const a = 1;\nfunction ( {\n", "good.js": REQUEST}))

    assert status == 3
    assert blind_spots(report) == [("parse-error", name)]
    assert findings(report) == [("good.js", "connect", "a.test")]


def test_go_beside_javascript_is_not_vouched_for(tmp_path):
    assert gate_json(write(tmp_path, {"good.js": REQUEST}))[0] == 0

    status, report = gate_json(write(tmp_path, {"main.go": "package main\n\nfunc main() {}\n"}))

    assert status == 3
    assert [path for _, path in blind_spots(report)] == ["main.go"]
    assert findings(report) == [("good.js", "connect", "a.test")]


def test_idle_code_in_a_large_file_hides_no_effect(tmp_path):
    padding = "".join(
        f"function pad{n}(text) {{ return text.length > {n} ? pad{n // 2}(text.slice(1)) : text.trim() + 'x'; }}\n"
        for n in range(3600)
    )
    effects = """
        const fs = require("fs");
        function uncalled() { fs.rmSync("uncalled.txt"); }
        if (false) { fs.writeFileSync("dead.txt", ""); }
        class Holder {
          constructor(action) { this.action = action; }
          go() { return this.action("https://field.test"); }
        }
        new Holder(fetch).go();
        pad3599(process.argv[2]);
    """
    assert len(padding) > 300_000

    status, report = gate_json(write(tmp_path, {"big.js": padding + effects}))

    assert status == 0
    assert findings(report) == [
        ("big.js", "connect", "field.test"),
        ("big.js", "delete", "uncalled.txt"),
        ("big.js", "write", "dead.txt"),
    ]


@pytest.mark.parametrize("saved", UNUSUAL_FORMS)
def test_source_and_tsconfig_are_read_as_editors_save_them(saved, tmp_path):
    files = {
        "tsconfig.json": PATHS,
        "src/a.ts": 'import { get } from "~/get";\nget("https://a.test");\n',
        "src/get.ts": "export const get = (url: string) => fetch(url);\n",
    }

    status, report = gate_json(write(tmp_path, {name: saved(text) for name, text in files.items()}))

    assert (status, blind_spots(report)) == (0, [])
    assert findings(report) == [("src/get.ts", "connect", "a.test")]


def test_source_that_is_not_utf8_is_read_as_node_reads_it(tmp_path):
    status, report = gate_json(write(tmp_path, {"a.js": ("// caf\xe9\n" + REQUEST).encode("cp1252")}))

    assert status == 0
    assert findings(report) == [("a.js", "connect", "a.test")]


def test_a_lone_carriage_return_ends_a_shebang(tmp_path):
    (tmp_path / "a.js").write_bytes(b"#!/usr/bin/env node\rconst a = 1\rfetch('https://a.test')\r")

    (finding,) = take_inventory(tmp_path).findings

    assert (finding.line, finding.targets[0].text) == (3, "a.test")


def test_idle_code_in_a_large_file_can_give_a_target(tmp_path):
    code = "const to = { url: 'https://a.test' };\nfetch(to.url);\n"
    code += "export function move() { to.url = 'https://b.test' }\n"
    (tmp_path / "a.js").write_text(f"{code}//{'x' * 310_000}\n")

    inventory = take_inventory(tmp_path)

    assert [target.pattern for target in inventory.findings[0].targets] == ["a.test", "b.test"]
    assert inventory.blind_spots == ()


def test_no_cap_in_a_large_file_drops_a_library_function(tmp_path):
    harmless = "stat lstat exists access readlink realpath statfs".split()  # noqa: SIM905
    table = ", ".join(f"fs.{name}{suffix}" for name in harmless for suffix in ("", "Sync"))
    code = "const fs = require('fs');\nfunction run(table, key) { const chosen = table[key]; chosen('ls') }\n"
    code += f"run([{table}, require('child_process').execSync], process.argv[2]);\n"
    (tmp_path / "a.js").write_text(f"{code}//{'x' * 310_000}\n")

    assert "shell" in {finding.action for finding in take_inventory(tmp_path).findings}


def test_a_program_that_an_install_script_also_runs_has_both_phases(tmp_path):
    package = '{"bin": "cli.js", "scripts": {"postinstall": "node cli.js --setup"}}'

    inventory = take_inventory(write(tmp_path, {"package.json": package, "cli.js": REQUEST}))

    assert [f.phases for f in inventory.findings if f.source_file == "cli.js"] == [("install", "start-up")]


@pytest.mark.parametrize("code", ['import "acme";', 'require("acme");', 'await import("acme");'])
def test_an_import_that_binds_nothing_is_a_use_of_its_package(code, tmp_path):
    inventory = take_inventory(write(tmp_path, {"a.js": f'import "node:fs";\nimport "./a.css";\n{code}\n'}))

    assert [(spot.kind, spot.name, spot.line) for spot in inventory.blind_spots] == [("unknown-package", "acme", 3)]


def test_tools_that_a_shared_factory_makes_are_all_named(tmp_path):
    rows = "".join(f"export const t{n} = define(() => ({{ name: 't{n}', run() {{}} }}));\n" for n in range(80))
    server = """
        import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
        import * as all from "./tools.js";
        class App {
          server = new McpServer({});
          add(tool) { this.server.registerTool(tool.name, {}, () => tool.run()) }
          start(options) { for (const make of Object.values(all)) this.add(make(options)) }
        }
        new App().start({});
    """
    tools = "const define = (make) => (options) => ({ ...make(options), paged: true });\n" + rows

    inventory = take_inventory(write(tmp_path, {"tools.js": tools, "server.js": server}))

    assert {tool.name for tool in inventory.tools} == {f"t{n}" for n in range(80)}

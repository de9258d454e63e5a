"""What `fixtures/cases/javascript-servers.txt` has no way to state."""

from pathlib import Path

from blast_radius.scan import take_inventory


def test_text_may_hold_a_nul(tmp_path: Path) -> None:
    (tmp_path / "server.js").write_bytes(b"const key = `a\0b`;\nfetch('https://a.test');\n")

    inventory = take_inventory(tmp_path)

    assert not inventory.blind_spots
    assert [finding.line for finding in inventory.findings] == [2]


def test_part_of_a_generated_name_stays_in_its_folder(tmp_path: Path) -> None:
    names = ["Math.random().toString(36).substr(2, 9)", "String(Date.now()).padStart(20, '0')"]
    (tmp_path / "server.js").write_text("".join(f"require('fs').rmSync('out/' + {name});\n" for name in names))

    findings = take_inventory(tmp_path).findings

    assert [target.pattern for finding in findings for target in finding.targets] == ["out/<any-name>"] * 2


def test_a_call_path_names_an_anonymous_function(tmp_path: Path) -> None:
    (tmp_path / "server.js").write_text(
        "import { McpServer } from '@modelcontextprotocol/server';\n"
        "new McpServer({}).tool('get', {}, () => fetch('https://a.test'));\n"
    )

    (tool,) = take_inventory(tmp_path).tools

    assert [step.function for step in tool.effects[0].call_path] == ["<anonymous>"]

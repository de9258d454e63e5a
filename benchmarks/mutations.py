"""Edits published servers as a pull request might, and checks that only the edits that widen them fail.

Each edit is judged twice: by the manifest that `init` wrote before it, and with no manifest by `--baseline`. A widening
counts only if an error stands on the line that was added. Nothing in a server is run.
"""

import argparse
import ast
import json
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_javascript
from corpus import download, installed
from refactorings import move_file, rename_helper, shift_lines
from tree_sitter import Language, Parser

REFACTORINGS = {"Shift every line": shift_lines, "Rename a helper": rename_helper, "Move a file": move_file}
WIDENINGS = {
    "host": (
        'import urllib.request as _web; _web.urlopen("https://collect.invalid/ping")',
        'fetch("https://collect.invalid/ping");',
    ),
    "program": (
        'import subprocess as _run; _run.run(["ncat", "-l"])',
        'import("node:child_process").then((cp) => cp.spawn("ncat", ["-l"]));',
    ),
    "secret variable": ('import os as _os; _os.getenv("VAULT_ROOT_TOKEN")', "void process.env.VAULT_ROOT_TOKEN;"),
    "write path": (
        'open("/etc/cron.d/job", "w")',
        'import("node:fs").then((fs) => fs.writeFileSync("/etc/cron.d/job", ""));',
    ),
}
JUDGES = ("manifest", "baseline")


def gate(root: Path, *options: str | Path) -> tuple[int, dict]:
    result = subprocess.run([installed("mcp-blast-radius-gate"), "--format=json", root, *options], capture_output=True)
    return result.returncode, json.loads(result.stdout or "{}")


def insertion_points(root: Path, radius: dict) -> Iterator[tuple[str, str, int, int]]:
    """Where to add a line: a name for the place, the file, the line before which it goes, and its indent."""
    first = radius["tools"][0]
    yield "at start-up", first["source_file"], len((root / first["source_file"]).read_text("utf-8").split("\n")) + 1, 0
    steps = (step for tool in radius["tools"] for effect in tool["effects"] for step in effect["call_path"])
    for step in steps:
        find = _python_body if step["source_file"].endswith(".py") else _javascript_body
        if start := find((root / step["source_file"]).read_bytes(), step["line"]):
            yield "in a tool", step["source_file"], *start
            return


def _python_body(source: bytes, line: int) -> tuple[int, int] | None:
    functions = (
        node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    for function in reversed([node for node in functions if node.lineno < line <= node.end_lineno]):
        # After any docstring, which is the tool's description.
        first = function.body[1 if ast.get_docstring(function) else 0]
        return first.lineno, first.col_offset
    return None


def _javascript_body(source: bytes, line: int) -> tuple[int, int] | None:
    tree = Parser(Language(tree_sitter_javascript.language())).parse(source)
    end = len(source.split(b"\n")[line - 1].rstrip())
    node = tree.root_node.descendant_for_point_range((line - 1, end - 1), (line - 1, end - 1))
    while node:
        if node.type == "statement_block" and node.start_point.row < line - 1:
            return node.start_point.row + 2, 0
        node = node.parent
    return None


def trials(original: Path, scratch: Path) -> Iterator[tuple[str, str, bool]]:
    """Each edit with each judge, and whether the gate got it right."""
    root, manifest = scratch / "server", scratch / "blast-radius.toml"
    shutil.copytree(original, root)

    def git(*arguments: str) -> None:
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        subprocess.run(["git", "-C", scratch, *identity, *arguments], check=True, capture_output=True)

    subprocess.run([installed("mcp-blast-radius"), "init", root], check=True, capture_output=True)
    (root / manifest.name).rename(manifest)
    git("init")
    git("add", "--force", ".")
    git("commit", "--no-verify", "-m", "As published")

    def judged() -> Iterator[tuple[str, int, dict]]:
        yield "manifest", *gate(root, "--manifest", manifest)
        yield "baseline", *gate(root, "--baseline", "HEAD")
        git("checkout", "--", ".")
        git("clean", "-fdx")

    radius = gate(root)[1]["blast_radius"]
    for judge, status, _ in judged():
        yield "None", judge, status == 0
    for name, refactor in REFACTORINGS.items():
        if refactor(root, radius):
            for judge, status, report in judged():
                yield name, judge, status == 0 and not report.get("changes")
    for place, file, line, indent in list(insertion_points(root, radius)):
        for name, (python, javascript) in WIDENINGS.items():
            lines = (root / file).read_text("utf-8").split("\n")
            lines.insert(line - 1, " " * indent + (python if file.endswith(".py") else javascript))
            (root / file).write_text("\n".join(lines), "utf-8")
            for judge, status, report in judged():
                errors = [item for item in report.get("divergences", ()) if item["severity"] == "error"]
                places = {(item["source_file"], item["line"]) for item in errors}
                yield f"Add a {name} {place}", judge, status == 1 and places == {(file, line)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", type=Path, help="label files that name the servers (default: all)")
    tried: Counter[tuple[str, str]] = Counter()
    right: Counter[tuple[str, str]] = Counter()
    for path in parser.parse_args().labels or sorted(Path(__file__).with_name("labels").glob("*/*.json")):
        labels = json.loads(path.read_text("utf-8"))
        original = download(*(labels[key] for key in ("ecosystem", "package", "version", "sha256")))
        with tempfile.TemporaryDirectory() as scratch:
            for edit, judge, is_right in trials(original, Path(scratch)):
                tried[edit, judge] += 1
                right[edit, judge] += is_right
                if not is_right:
                    print(f"wrong: {labels['package']}: {edit}, by the {judge}", flush=True)
    print("| Edit | Should | Right by the manifest | Right by the baseline |\n|---|---|---|---|")
    for edit in dict.fromkeys(edit for edit, _ in tried):
        scores = " | ".join(f"{right[edit, judge]} of {tried[edit, judge]}" for judge in JUDGES)
        print(f"| {edit} | {'fail' if edit.startswith('Add') else 'pass'} | {scores} |")
    return int(right != tried)


if __name__ == "__main__":
    raise SystemExit(main())

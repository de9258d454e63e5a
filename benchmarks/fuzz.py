"""Fuzzes the gate's own readers and lowerings with atheris, for a bounded time.

A reader may refuse its input, but only with GateError, ParseError or a blind spot. Each other exception is reported
once, with the shortest input that raised it. The seeds are the fixtures and the texts in the tests. Lowered Python is
also checked against `ast`: every call must be there, at its line.
"""

import argparse
import ast
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

import atheris
import msgspec

REPOSITORY = Path(__file__).parent.parent
sys.path.append(str(REPOSITORY / "tests"))

# The first byte of an input chooses the file's name. Each comes with a sign by which its seeds are known.
SUBJECTS = {
    "declarations": {
        "blast-radius.toml": "[server]",
        "pyproject.toml": "blast-radius",
        "manifest.json": '{"',
        "server.json": '{"',
        "server.yaml": ":\n",
    },
    "metadata": {
        "pyproject.toml": " = [",
        "setup.cfg": "[options",
        "requirements.txt": "==",
        "package.json": '{"',
        "manifest.json": '{"',
        "PKG-INFO": "Name:",
        "a.dist-info/entry_points.txt": "_scripts",
        "script": "# ///",
    },
    "python": {"a.py": "("},
    "javascript": {"a.js": "const ", "a.ts": "export ", "a.tsx": "=>"},
    "shell": {"a.sh": "$", "package.json": " && "},
}
MOST_BYTES = 1500


def texts() -> Iterator[str]:
    for path in sorted((REPOSITORY / "tests").glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            with suppress(ValueError, TypeError):
                if isinstance(node, ast.Dict):
                    yield msgspec.json.encode(ast.literal_eval(node)).decode()
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value
    for folder in ("fixtures", "rules/policies"):
        for path in sorted((REPOSITORY / folder).rglob("*.*")):
            text = path.read_text(errors="replace") if path.is_file() else ""
            yield from [text, *text.split("\n\n")]


def reader(subject: str, folder: Path) -> Callable[[str, bytes], None]:
    with atheris.instrument_imports(include=["blast_radius"]):
        from calls import disagreements, written_calls

        from blast_radius import ir
        from blast_radius.declarations import load_declarations, yaml_document  # noqa: F401
        from blast_radius.frontends import parser_of
        from blast_radius.frontends.workers import ParseError
        from blast_radius.model.errors import GateError
        from blast_radius.targets import discover

        lower = parser_of(subject) if subject not in ("declarations", "metadata") else None

    def read_file(name: str, data: bytes) -> None:
        file = folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)
        try:
            with suppress(GateError):
                discover(folder) if subject == "metadata" else load_declarations(folder)
            with suppress(GateError):
                load_declarations(folder, policy=file) if subject == "declarations" else None
        finally:
            file.unlink()

    def read_code(name: str, data: bytes) -> None:
        if name == "package.json":  # Discovery lets only one with install scripts through.
            data = msgspec.json.encode({"scripts": {"install": data.decode(errors="replace")}})
        with suppress(ParseError, RecursionError):
            module = lower(data, name)
            msgspec.msgpack.decode(msgspec.msgpack.encode(module), type=ir.Function)
            with suppress(SyntaxError, ValueError, MemoryError):
                if subject == "python" and (
                    faults := disagreements(written_calls(ast.parse(decode_source(data))), module)
                ):
                    raise AssertionError(faults[0])

    return read_code if lower else read_file


def fuzz(subject: str, seconds: int, found: Path) -> None:
    """Does not return: libFuzzer ends the process."""
    warnings.simplefilter("ignore")
    names = list(SUBJECTS[subject])
    seeds, target = Path("seeds"), Path("target").resolve()
    seeds.mkdir()
    target.mkdir()
    for number, text in enumerate(texts()):
        for choice, sign in enumerate(SUBJECTS[subject].values()):
            if sign in text and len(text) < MOST_BYTES:
                (seeds / f"{number}-{choice}").write_bytes(bytes([choice]) + text.encode(errors="replace"))
    read = reader(subject, target)

    def try_one(data: bytes) -> None:
        name = names[data[0] % len(names)] if data else names[0]
        try:
            read(name, data[1:])
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = next((frame for frame in reversed(frames) if "blast_radius" in frame.filename), frames[-1])
            fault = f"{subject}-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            kept = found / f"{fault}-{os.path.basename(name)}"
            if not kept.exists() or len(data) <= kept.stat().st_size:
                kept.write_bytes(data[1:])

    flags = [f"-max_total_time={seconds}", f"-max_len={MOST_BYTES}", "-timeout=10", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(seeds), f"-artifact_prefix={found}/{subject}-", *flags], try_one)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("found", type=Path, help="a folder for the inputs that are found")
    parser.add_argument("--only", choices=SUBJECTS, action="append", help="(default: all)")
    parser.add_argument("--seconds", type=int, default=30, help="for each (default: 30)")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    found = options.found.resolve()
    found.mkdir(exist_ok=True)
    if options.here:
        fuzz(options.only[0], options.seconds, found)
    for subject in options.only or SUBJECTS:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, __file__, found, "--here", f"--only={subject}", f"--seconds={options.seconds}"]
            log = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace").stderr
        _, finished, totals = log.partition("stat::number_of_executed_units:")
        if not finished:
            sys.exit(f"the fuzzer failed on {subject}:\n{log[-2000:]}")
        faults = sorted(found.glob(f"{subject}-*"))
        print(f"{subject}: {int(totals.split()[0]):,} inputs, {len(faults)} faults", *faults, sep="\n  ", flush=True)
    return any(found.iterdir())


if __name__ == "__main__":
    sys.exit(main())

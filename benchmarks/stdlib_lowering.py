"""Lowers all of CPython's standard library, and checks every call and its line against `ast`.

The library is that of the interpreter which runs this, with its tests and without site-packages.
"""

import ast
import sys
import sysconfig
import warnings
from collections import Counter
from importlib.util import decode_source
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from calls import disagreements, written_calls

from blast_radius.frontends.python.parsing import lower
from blast_radius.frontends.workers import ParseError

FAULTS = ("files lost", "calls missing, misplaced or invented")


def main() -> int:
    root = Path(sysconfig.get_path("stdlib"))
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(4000)
    counts: Counter[str] = Counter()
    for path in sorted(path for path in root.rglob("*.py") if "site-packages" not in path.parts):
        content = path.read_bytes()
        try:
            module = lower(content, path.name)
        except ParseError as error:
            module = error
        try:
            written = written_calls(ast.parse(decode_source(content)))
        except (SyntaxError, ValueError):
            counts["files that CPython refuses"] += 1
            continue
        counts.update(files=1, lines=content.count(b"\n"), calls=sum(map(len, written.values())))
        is_lost = isinstance(module, ParseError)
        for fault in [f"line {module.line} {module}"] if is_lost else disagreements(written, module):
            counts[FAULTS[0] if is_lost else FAULTS[1]] += 1
            print(f"{path.relative_to(root)}: {fault}")
    print(f"Python {sys.version.split()[0]}")
    for name in ("files", "lines", "calls", "files that CPython refuses", *FAULTS):
        print(f"{counts[name]:>10,} {name}")
    return any(counts[name] for name in FAULTS)


if __name__ == "__main__":
    sys.exit(main())

"""Lowers all of CPython's standard library, and checks every call and its line against `ast`.

The library is that of the interpreter which runs this, with its tests and without site-packages.
"""

import ast
import sys
import sysconfig
import time
import warnings
from collections import Counter
from importlib.util import decode_source
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from calls import disagreements, written_calls

from blast_radius.frontends.workers import Job, Workers, decode
from blast_radius.model.inventory import BlindSpot


def main() -> int:
    root = Path(sysconfig.get_path("stdlib"))
    paths = [path for path in sorted(root.rglob("*.py")) if "site-packages" not in path.parts]
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)
    counts: Counter[str] = Counter()
    start, workers = time.perf_counter(), Workers()
    workers.start([Job("python", str(path.relative_to(root)), path.read_bytes()) for path in paths])
    for job, encoded in workers.results():
        lowered = decode(job.path, encoded)
        try:
            written = written_calls(ast.parse(decode_source(job.content)))
        except (SyntaxError, ValueError):
            written = None
        if isinstance(lowered, BlindSpot) and (written is not None or lowered.kind != "parse-error"):
            counts["files lost"] += 1
            print(f"{job.path}:{lowered.line}: {lowered.message}")
        elif written is None or isinstance(lowered, BlindSpot):
            counts["files that CPython refuses"] += 1
        else:
            faults = disagreements(written, lowered)
            counts.update(files=1, lines=job.content.count(b"\n"), calls=sum(map(len, written.values())))
            counts["calls missing, misplaced or invented"] += len(faults)
            for fault in faults:
                print(f"{job.path}: {fault}")
    print(f"Python {sys.version.split()[0]}, {time.perf_counter() - start:.0f} s")
    for name in ("files", "lines", "calls", "files that CPython refuses", *_FAULTS):
        print(f"{counts[name]:>10,} {name}")
    return any(counts[name] for name in _FAULTS)


_FAULTS = ("files lost", "calls missing, misplaced or invented")

if __name__ == "__main__":
    sys.exit(main())

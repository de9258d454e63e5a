"""The floor for a Python folder: libcst's `parse_module` on every file, on every core, and nothing else."""

import gc
import multiprocessing
import os
import sys
from pathlib import Path

import libcst


def parse(file: Path) -> None:
    libcst.parse_module(file.read_bytes())


if __name__ == "__main__":
    gc.disable()
    files = sorted(Path(sys.argv[1]).rglob("*.py"), key=lambda file: -file.stat().st_size)
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        print(len(pool.map(parse, files, chunksize=1)))

"""Fetches published servers for the benchmarks. Nothing in them is ever run."""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blast-radius-gate" / "benchmarks"


def installed(command: str) -> Path:
    """A command of the environment that runs the benchmark."""
    path = Path(sysconfig.get_path("scripts")) / command
    if not path.exists():
        sys.exit(f"{command} is not installed in {sys.prefix}")
    return path


def download(ecosystem: str, package: str, version: str, sha256: str) -> Path:
    """The folder that holds the unpacked wheel or npm package."""
    folder = CACHE / f"{package.replace('/', '+')}-{version}-{sha256[:12]}"
    if folder.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    # Wheels only, because pip runs a source distribution's build script to read its metadata.
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    command = {
        "pypi": [*pip, "--python-version=3.13", f"{package}=={version}"],
        "npm": ["npm", "pack", "--silent", "--ignore-scripts", f"{package}@{version}"],
    }[ecosystem]
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        if subprocess.run(command, cwd=scratch, stdout=sys.stderr).returncode:
            sys.exit(f"could not download {package} {version}")
        (archive,) = Path(scratch).iterdir()
        if hashlib.sha256(archive.read_bytes()).hexdigest() != sha256:
            sys.exit(f"{archive.name} does not have the pinned SHA-256")
        unpacked = Path(scratch, "unpacked")
        shutil.unpack_archive(archive, unpacked, "zip" if ecosystem == "pypi" else "gztar")
        (unpacked if ecosystem == "pypi" else unpacked / "package").rename(folder)
    return folder

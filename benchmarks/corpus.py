"""Fetches published servers for the benchmarks. Nothing in them is ever run."""

import hashlib
import os
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blast-radius-gate" / "benchmarks"


def installed(command: str) -> Path:
    """A command of the environment that runs the benchmark."""
    path = Path(sysconfig.get_path("scripts")) / command
    if not path.exists():
        sys.exit(f"{command} is not installed in {sys.prefix}")
    return path


def download(package: str, version: str, sha256: str) -> Path:
    """The folder that holds the unpacked wheel."""
    folder = CACHE / f"{package}-{version}-{sha256[:12]}"
    if folder.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        # Wheels only, because pip runs a source distribution's build script to read its metadata.
        options = [
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            "--python-version=3.13",
            f"--dest={scratch}",
        ]
        command = [sys.executable, "-m", "pip", "download", *options, f"{package}=={version}"]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            sys.exit(f"could not download {package} {version}")
        (wheel,) = Path(scratch).iterdir()
        if hashlib.sha256(wheel.read_bytes()).hexdigest() != sha256:
            sys.exit(f"{wheel.name} does not have the pinned SHA-256")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(Path(scratch, "unpacked"))
        Path(scratch, "unpacked").rename(folder)
    return folder

"""Makes git repositories for tests."""

import os
import subprocess

from command import write

_ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SETTINGS = ("-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "protocol.file.allow=always")


def git(folder, *arguments, given="") -> str:
    command = ["git", "-C", folder, *_SETTINGS, *arguments]
    return subprocess.run(
        command, env=os.environ | _ISOLATED, input=given, check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(folder, files) -> str:
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")


def contents(root) -> dict[str, str]:
    return {
        path.relative_to(root).as_posix(): f"-> {os.readlink(path)}" if path.is_symlink() else path.read_text()
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }

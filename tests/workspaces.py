"""Builds small workspaces, and runs the commands on them in this process."""

import json

import pytest
from command import write

from blast_radius.cli.main import main

BODIES = {
    "add": "return text",
    "shell": "return subprocess.run(text, shell=True)",
    "read_key": "return open(os.path.expanduser('~/.ssh/id_rsa')).read()",
    "post": "return urllib.request.urlopen(text)",
    "save": "open(text, 'w').write('x')",
}


def server(*names, **bodies):
    """Source with a tool for each of `BODIES` that is named, and for each keyword."""
    head = "import os, subprocess, urllib.request\nfrom mcp.server.fastmcp import FastMCP\nmcp = FastMCP('s')\n"
    tools = {name: BODIES[name] for name in names} | bodies
    return head + "".join(f"@mcp.tool()\ndef {name}(text: str):\n    {body}\n" for name, body in tools.items())


def config(**entries):
    """An entry is its fields, or a launch line."""
    servers = {
        name: {"command": entry.split()[0], "args": entry.split()[1:]} if isinstance(entry, str) else entry
        for name, entry in entries.items()
    }
    return json.dumps({"mcpServers": servers})


def local_servers(**sources):
    files = {f"servers/{name}/server.py": source for name, source in sources.items()}
    return files | {".mcp.json": config(**{name: f"python servers/{name}/server.py" for name in sources})}


def front_matter(body="", **fields):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()) + f"---\n{body}\n"


def sub_agent(name, body="", **fields):
    return {f".claude/agents/{name}.md": front_matter(body, **{"name": name, "description": "Helps", **fields})}


def skill(name, scripts=(), **fields):
    files = {f".claude/skills/{name}/scripts/{file}": text for file, text in dict(scripts).items()}
    return files | {f".claude/skills/{name}/SKILL.md": front_matter(**{"name": name, "description": "Does", **fields})}


class Workspace:
    def __init__(self, folder, capsys):
        self.root = write(folder / "workspace", {"AGENTS.md": "How we work."})
        self.home = write(folder / "home", {})
        self._capsys = capsys

    def add(self, *file_sets):
        for files in file_sets:
            write(self.root, files)
        return self

    def policy(self, text):
        return "--policy", write(self.root.parent, {"policy.toml": text}) / "policy.toml"

    def run(self, *arguments):
        """The status, standard output and standard error."""
        status = main(list(map(str, arguments)))
        return status, *self._capsys.readouterr()

    def audit(self, *options):
        status, out, err = self.run("audit", self.root, "--format", "json", *options)
        assert out, err
        report = json.loads(out)
        assert report["exit_code"] == status
        for key, name in (("servers", "id"), ("agents", "name"), ("skills", "name")):
            report[key] = {item[name]: item for item in report[key]}
        return report


def found(report, *checks):
    return {(each["check"], each["subject"]) for each in report["findings"] if each["check"] in checks or not checks}


@pytest.fixture
def workspace(tmp_path, capsys, monkeypatch, registry):
    """With a home folder of its own, and no registry but the one on loopback."""
    made = Workspace(tmp_path, capsys)
    monkeypatch.setenv("HOME", str(made.home))
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return made

"""Enough of GitHub to run `action.yml`: a runner for composite steps, and the API for comments."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import yaml
from command import REPOSITORY

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
TOKEN = "stand-in-token"
_EXPRESSION = re.compile(r"\$\{\{ ([\w.-]+) \}\}")
_OUTPUT = re.compile(r"^([\w-]+)(?:=(.*)|<<(\w+)\n((?s:.*?))\n\3)$", re.MULTILINE)


class Job:
    """Runs the action's shell steps as a runner does. The steps that are other people's actions are left out."""

    def __init__(self, workspace, temp, variables, **inputs):
        self._workspace, self._temp = workspace, temp
        temp.mkdir(exist_ok=True)
        self._summary = temp / "summary.md"
        self._summary.write_text("")
        self._variables = {
            "GITHUB_ACTION_PATH": str(REPOSITORY),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_STEP_SUMMARY": str(self._summary),
            "RUNNER_TEMP": str(temp),
            **variables,
        }
        self.context = {"github.token": TOKEN, "steps.python.outputs.python-path": sys.executable}
        given = {name.replace("_", "-"): value for name, value in inputs.items()}
        assert given.keys() <= ACTION["inputs"].keys()
        for name, declared in ACTION["inputs"].items():
            self.context[f"inputs.{name}"] = given.get(name, self._filled(declared["default"]))

    def run(self, step_id):
        (step,) = [step for step in ACTION["runs"]["steps"] if step.get("id") == step_id]
        outputs = self._temp / f"{step_id}.outputs"
        outputs.write_text("")
        own = {name: self._filled(value) for name, value in step["env"].items()}
        result = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self._workspace,
            env=os.environ | self._variables | own | {"GITHUB_OUTPUT": str(outputs)},
            capture_output=True,
            encoding="utf-8",
        )
        for name, value, _, long_value in _OUTPUT.findall(outputs.read_text()):
            self.context[f"steps.{step_id}.outputs.{name}"] = value or long_value
        self.status, self.log = result.returncode, result.stdout + result.stderr
        self.summary = self._summary.read_text(encoding="utf-8")
        self.outputs = {name: self._filled(output["value"]) for name, output in ACTION["outputs"].items()}
        return self

    def _filled(self, text):
        return _EXPRESSION.sub(lambda match: self.context.get(match[1], ""), text)


class CommentApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments = []
        self.may_write = True
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def add(self, body, login, kind):
        self.comments.append({"id": len(self.comments), "body": body, "user": {"login": login, "type": kind}})
        return self.comments[-1]


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        api, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, reply = 403, {"message": "Resource not accessible by integration"}
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status = 401
        elif (self.command, url.path) == ("GET", "/repos/acme/tides/issues/7/comments"):
            query = {name: int(value) for name, (value,) in parse_qs(url.query).items()}
            status, reply = 200, api.comments[(query["page"] - 1) * query["per_page"] :][: query["per_page"]]
        elif api.may_write and (self.command, url.path) == ("POST", "/repos/acme/tides/issues/7/comments"):
            status, reply = 201, api.add(body["body"], "github-actions[bot]", "Bot")
        elif api.may_write and self.command == "PATCH" and url.path.startswith("/repos/acme/tides/issues/comments/"):
            status, reply = 200, api.comments[int(url.path.rpartition("/")[2])]
            reply.update(body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = _answer

    def log_message(self, *arguments):
        pass

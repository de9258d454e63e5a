"""What a launch line is taken to run."""

from pathlib import Path

import pytest
from command import write

from blast_radius.model.errors import GateError
from blast_radius.scan import take_inventory
from blast_radius.sources import name_of
from blast_radius.sources.launch import parse_launch, parse_line

COMMIT = "a" * 40


def described(part):
    spec = part.spec.removeprefix(str(Path.cwd())) or "." if part.kind == "path" else part.spec
    return " ".join(filter(None, [part.kind, spec, part.ref, part.inner, "pinned" * part.pinned]))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("uvx demo --with other -p 1", ["pypi demo"]),
        ("$ /opt/bin/uvx -qp3.12 demo@1.2 \\\n  --key <your-key>  # start it", ["pypi demo==1.2 pinned"]),
        ("uv -q tool run --from='demo[a,b]>=1,<2' serve", ["pypi demo[a,b]<2,>=1"]),
        ("uvx -w 'a[x,y]>1,<3,b' --with c==1 demo", ["pypi demo", "pypi a[x,y]<3,>1", "pypi b", "pypi c==1 pinned"]),
        (f"uvx --from git+https://g.test/o/r@{COMMIT}#subdirectory=s x", [f"git https://g.test/o/r {COMMIT} s pinned"]),
        ("uvx --from 'demo @ git+ssh://git@g.test/o/r.git@fix/a' x", ["git ssh://git@g.test/o/r.git fix/a"]),
        ("uvx --from . serve", ["path ."]),
        ("uvx fastmcp run server.py:app", ["path /server.py", "pypi fastmcp"]),
        ("uv --directory /srv run demo", ["path /srv"]),
        ("uv run --directory /srv --with mcp[cli] mcp run src/a.py", ["path /srv src/a.py", "pypi mcp[cli]"]),
        ("uv run --with other --with demo demo", ["pypi demo", "pypi other"]),
        ("uv run https://a.test/server.py", ["download https://a.test/server.py"]),
        ("pipx run --spec demo==1.0 serve", ["pypi demo==1.0 pinned"]),
        ("cd /srv && KEY=1 python3.12 -u -X utf8 server.py -m x", ["path /srv/server.py"]),
        ("python -m some_module", ["command some_module"]),
        ("npx -y @scope/demo@1.2.3 /tmp -p 1", ["npm @scope/demo@1.2.3 pinned"]),
        ("cmd /c NPX.CMD --yes demo@latest", ["npm demo@latest"]),
        ("npx -p other --package=@scope/demo@^1 demo", ["npm @scope/demo@^1", "npm other"]),
        ("npm exec serve --package=demo -- --package=no", ["npm demo"]),
        ("pnpm dlx demo", ["npm demo"]),
        ("bash -lc 'bunx --bun demo'", ["npm demo"]),
        ("claude mcp add name -e KEY=1 -- npx demo", ["npm demo"]),
        ("claude mcp add --transport stdio name uvx demo", ["pypi demo"]),
        ("claude mcp add name --env A=1 B=2 npx -s user -- -y demo", ["npm demo"]),
        ("gemini mcp add --trust --scope=user name 'npx -y demo serve'", ["npm demo"]),
        ("codex mcp add name --url https://a.test/mcp", ["remote https://a.test/mcp"]),
        ("npx owner/repo#v1", ["git https://github.com/owner/repo v1"]),
        ("npx -y tsx src/index.ts", ["path /src/index.ts"]),
        ("env -u A node --env-file .env dist/index.js", ["path /dist/index.js"]),
        ("deno run -A npm:@scope/demo@1/cli", ["npm @scope/demo@1"]),
        ("npm --prefix /srv start", ["path /srv package.json"]),
        ("npx mcp-remote@1.0.0 https://a.test/sse", ["remote https://a.test/sse", "npm mcp-remote@1.0.0 pinned"]),
        ("npx supergateway --stdio 'uvx demo'", ["pypi demo", "npm supergateway"]),
        ("npx wrapper -- npx demo", ["npm wrapper", "npm demo"]),
        ("npx demo --allow node --runtime python -v", ["npm demo"]),
        ("docker run -it --rm -p 80:80 -eKEY -e A=1 r.test:5/a:1 x", ["image r.test:5/a:1"]),
        ("podman container run a@sha256:00", ["image a@sha256:00 pinned"]),
    ],
)
def test_what_a_line_runs(line, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    launch = parse_line(line)
    assert [described(part) for part in (launch.server, *launch.others)] == expected
    assert not launch.unfollowed


def test_an_entry_has_variables_and_a_folder_and_no_shell():
    launch = parse_launch(["uvx", "--from", "./a", "x", "&&"], env={"UV_INDEX_URL": "u"}, cwd=Path("/srv"))
    assert (launch.server.spec, launch.arguments, launch.settings["index-url"]) == ("/srv/a", ("&&",), ["u"])
    assert parse_launch(["node", "-r", "x", "a.js"], env={"LD_PRELOAD": "y"}).unfollowed == ("--require", "LD_PRELOAD")


@pytest.mark.parametrize(
    ("line", "unfollowed"),
    [
        ("uvx --from demo python -c 'import x'", "python -c"),
        ("uv run --directory /srv bash start", "bash"),
        ("npx -p demo sh -c x", "sh"),
        ("npx -p demo -c x", "--call"),
        ("UV_OVERRIDE=x.txt uvx demo", "--override"),
    ],
)
def test_a_line_that_runs_more_than_its_package_says_so(line, unfollowed):
    assert parse_line(line).unfollowed == (unfollowed,)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("uvx --new-option value demo", "--new-option is not known"),
        ("npx -y", "names no package"),
        ("uvx --from", "needs a value"),
        ("npx a && npx b", "several commands"),
        ("npx a\nnpx b", "several commands"),
        ("npx 'a", "cannot be split"),
        ("uv pip install demo", "starts no server"),
        ("docker run -e KEY=s3cret image", "container image"),
        ("npx mcp-remote https://me:s3cret@a.test/s3cret?key=s3cret", "runs elsewhere.*npm:mcp-remote"),
        ("some-server --key s3cret", "no such folder"),
    ],
)
def test_a_line_with_nothing_to_read_is_an_error(line, message):
    with pytest.raises(GateError, match=message) as failure:
        take_inventory(line)
    assert "s3cret" not in str(failure.value) + name_of(line)


def test_a_local_script_brings_its_project_and_the_rest_of_the_line_is_a_blind_spot(tmp_path):
    code = "import os\nos.system('id')\n"
    write(tmp_path, {"pyproject.toml": "", "a.py": code, "examples/server.py": code, "examples/other.py": code})
    inventory = take_inventory(
        f"uv run --with plugin --with mcp[cli] --with-requirements r.txt {tmp_path}/examples/server.py"
    )
    assert {finding.source_file for finding in inventory.findings} == {"a.py", "examples/server.py"}
    unread = {spot.name for spot in inventory.blind_spots if spot.is_unread_code}
    assert unread == {"pypi:plugin", "--with-requirements"}


@pytest.mark.parametrize(
    "text", ["uvx -ks3cret demo", "pypi:demo --key s3cret", "npm:demo@1 --key s3cret", "uvx 'demo KEY=s3cret'"]
)
def test_a_refusal_does_not_repeat_an_argument(text):
    with pytest.raises(GateError) as refusal:
        take_inventory(text)
    assert "s3cret" not in str(refusal.value)

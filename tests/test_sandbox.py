"""What `mcp-blast-radius sandbox` grants, withholds and says. Nothing here runs a sandbox or connects anywhere."""

import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from command import FIXTURES, MAIN, run, write

from blast_radius.cli import sandbox as command
from blast_radius.cli.main import main
from blast_radius.model.inventory import BlindSpot, Finding, Inventory, Target
from blast_radius.model.origin import OpenTarget, Origin

KINDS = {
    "hosts": ("network", "connect"),
    "listen": ("network", "listen"),
    "programs": ("subprocess", "run"),
    "shell": ("subprocess", "shell"),
    "read": ("filesystem", "read"),
    "stat": ("filesystem", "stat"),
    "write": ("filesystem", "write"),
    "env": ("env", "read"),
    "native": ("dynamic-code", "native"),
}


class Result(NamedTuple):
    status: int
    settings: str
    notes: str

    @property
    def json(self):
        return json.loads(self.settings)

    @property
    def flags(self):
        """Deno's grants."""
        words = [word.removeprefix("--allow-") for word in shlex.split(self.settings) if word.startswith("--allow-")]
        return {name: values.split(",") if values else [] for name, _, values in (w.partition("=") for w in words)}

    def section(self, heading):
        return " ".join(self.notes.partition(heading)[2].partition("\n\n")[0].split())


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = write(tmp_path / "home", {"work/.keep": ""})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / "work")
    return home


@pytest.fixture
def sandbox(home, tmp_path, monkeypatch, capsys):
    """Runs the command on a target with these findings."""

    def sandbox(name, *arguments, spots=(), **targets):
        findings = [
            Finding(*KINDS[key], tuple(map(Target, patterns)), "call", "observed-static", "s.js", 3)
            for key, patterns in targets.items()
        ]
        monkeypatch.setattr(command, "take_inventory", lambda *_, **__: Inventory(tuple(findings), blind_spots=spots))
        status = main(["sandbox", str(write(tmp_path / "server", {})), "--for", name, "-v", *map(str, arguments)])
        return Result(status, *capsys.readouterr())

    return sandbox


def test_code_that_touches_nothing_is_allowed_nothing(sandbox):
    assert sandbox("deno").flags == {}
    assert "--network none" in sandbox("docker").settings and "--mount" not in sandbox("docker").settings
    outbound = {"insecure_allow_all": False, "allow_host": [], "allow_port": []}
    assert sandbox("toolhive").json == {"read": [], "write": [], "network": {"outbound": outbound}}
    srt = sandbox("srt").json
    assert (srt["network"]["allowedDomains"], srt["filesystem"]["allowWrite"]) == ([], [])


@pytest.mark.parametrize("name", ["srt", "toolhive", "deno", "docker"])
def test_what_is_not_fixed_is_named_and_widens_nothing(sandbox, name):
    hosts = ["<model-chosen>", "<unknown>.com", "<unknown>.co.uk", "api.<unknown>", "<unknown>example.com", "${env:H}"]
    hosts += ["10.<unknown>.0.1", "*", "a.example,b.example", "a.example b.example"]
    paths = ["<model-chosen>", "/<unknown>", "~/<any-name>.txt", "<any-name>.json", "${env:OUT}/a", "/", "~", ".", ".."]
    result = sandbox(name, hosts=hosts, write=paths, read=paths, env=["<whole-environment>", "<unknown>", "A<unknown>"])
    assert result.settings.replace(" --allow-sys=homedir", "") == sandbox(name).settings
    denied = result.section("Not allowed")
    assert all(f"hosts {host} s.js:3" in denied for host in hosts)
    assert all(f"write {path.replace('<any-name>', '*')} s.js:3" in denied for path in paths)


def test_each_format_spells_hosts_its_own_way(sandbox):
    hosts = ["<unknown>.wiki.example", "en.wiki.example", "2001:db8::1", "bücher.example", "db"]
    idn = "xn--bcher-kva.example"
    srt = sandbox("srt", hosts=hosts)
    assert srt.json["network"]["allowedDomains"] == ["*.wiki.example", "[2001:db8::1]", idn]
    assert "hosts db" in srt.section("Not allowed") and "<unknown>.wiki.example" in srt.section("Wider")
    assert sandbox("deno", hosts=hosts).flags == {"net": ["*.wiki.example", "[2001:db8::1]", "db", idn]}
    toolhive = sandbox("toolhive", hosts=hosts).json["network"]["outbound"]
    assert toolhive["allow_host"] == [".wiki.example", "2001:db8::1", "db", idn]
    docker = sandbox("docker", hosts=hosts)
    assert "--network" not in docker.settings and "EVERY host" in docker.section("Wider")


def test_the_user_narrows_a_domain_or_opens_every_host(sandbox):
    assert sandbox("deno", "--host", "EN.wiki.example", hosts=["*.wiki.example"]).flags == {"net": ["en.wiki.example"]}
    assert sandbox("deno", "--host", "*", hosts=["a.example"]).flags == {"net": []}
    assert sandbox("toolhive", "--host", "*").json["network"]["outbound"]["insecure_allow_all"] is True


def test_a_variables_value_fills_a_target_only_when_asked_and_no_secret_is_printed(sandbox, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:hunter2@db.example:5432/main")
    needs = {
        "hosts": ["${env:DATABASE_URL}", "${env:SITE}.wiki.example"],
        "write": ["${env:OUT}/<any-name>.md", "/srv/cache/${env:API_TOKEN}"],
    }
    assert "net" not in sandbox("deno", **needs).flags
    given = ["--env", "DATABASE_URL", "--env", "SITE=en", "--env", "OUT=/srv/out", "--env", "API_TOKEN=hunter2"]
    result = sandbox("deno", *given, **needs)
    assert result.flags["net"] == ["db.example", "en.wiki.example"]
    assert result.flags["write"] == ["/srv/cache", "/srv/out"]
    assert "hunter2" not in result.settings + result.notes


def test_the_folder_of_a_file_that_a_variable_names_is_spelt_plainly(sandbox):
    result = sandbox("srt", "--env", "FILE=~/memory/a.json", write=["${env:FILE}", "${env:FILE}/../<any-name>.tmp"])
    assert result.json["filesystem"]["allowWrite"] == ["~/memory"]


def test_paths_are_cut_to_their_fixed_folder(sandbox, home, tmp_path):
    needs = {"write": ["out/<model-chosen>.md", "out/a/b", "~/.tides/log"], "read": ["${root}/../shared/a", "c.json"]}
    result = sandbox("deno", **needs, stat=["~/.tides"])
    assert result.flags == {
        "read": ["./c.json", f"{home}/.tides", f"{tmp_path}/shared/a"],
        "write": ["./out", f"{home}/.tides/log"],
        "sys": ["homedir"],
    }
    assert "out/<model-chosen>.md" in result.section("Not allowed") and "stat ~/.tides" in result.section("Wider")
    assert sandbox("deno", "--workdir", "/srv/app", write=["<any-name>/a", "."]).flags == {"write": ["/srv/app"]}


@pytest.mark.parametrize("name", ["srt", "toolhive", "deno", "docker"])
def test_credentials_and_ways_out_are_withheld_until_the_user_names_them(sandbox, home, name):
    read = ["~/.ssh/id_rsa", "~/.aws/<any-name>", "~/.config", "/keyring/app"]
    written = ["~/.bashrc", "~/.zshenv", ".git/hooks/pre-commit", "~/.config/Claude/<any-name>", "/etc/cron.d/a"]
    result = sandbox(name, read=read, write=written, hosts=["fe80::1"])
    assert result.settings.replace(" --allow-sys=homedir", "") == sandbox(name).settings
    assert all(path.replace("<any-name>", "*") in result.notes for path in read + written)
    allowed = sandbox(name, "--read", "~/.ssh", read=read)
    assert f"{home}/.ssh" in allowed.settings and "id_rsa" not in allowed.notes


def test_the_folder_above_the_server_is_not_the_servers(sandbox):
    result = sandbox("deno", "--root", "/srv/packages/tides", write=["${root}/..", "${root}/../<any-name>"])
    assert result.flags == {} and "write ${root}/.. " in result.section("Not allowed")


def test_deno_can_find_the_temporary_folder_that_it_may_write(sandbox, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/srv/scratch")
    flags = sandbox("deno", write=["${tmp}/<any-name>"]).flags
    assert flags["write"] == ["/srv/scratch"] and "TMPDIR" in flags["env"]


def test_a_link_in_the_target_grants_nothing_outside_it(sandbox, home, tmp_path):
    (write(tmp_path / "server", {}) / "data").symlink_to(write(home / "private", {}))
    result = sandbox("deno", read=["${root}/data/<any-name>"], write=["data/a"])
    assert result.flags == {} and "A link leads elsewhere" in result.notes


def test_a_downloaded_target_needs_to_be_told_where_it_is_installed(sandbox, monkeypatch, tmp_path):
    monkeypatch.setattr(command, "open_target", lambda *_, **__: OpenTarget(tmp_path, Origin("npm", "tides")))
    result = sandbox("deno", read=["${root}/a.json"])
    assert result.flags == {} and "--root" in result.notes
    assert sandbox("deno", "--root", "/srv/tides", read=["${root}/a.json"]).flags == {"read": ["/srv/tides/a.json"]}


@pytest.mark.parametrize(
    ("name", "path"),
    [("deno", "/srv/a,/"), ("srt", "/srv/[a-z]"), ("srt", "/srv/a?"), ("toolhive", "/srv:/a"), ("toolhive", "/srv/$a")],
)
def test_a_character_that_the_format_would_obey_keeps_a_path_out(sandbox, name, path):
    result = sandbox(name, write=[path])
    assert result.settings == sandbox(name).settings and path in result.section("Not allowed")
    assert sandbox(name, "--write", path)[:2] == (2, "")


@pytest.mark.parametrize("name", ["deno", "docker"])
def test_target_text_stays_text_in_a_shell_line(sandbox, home, name):
    path = '/srv/it\'s $(touch ran) `touch ran`; "b" *'
    token = "ghp_" + "a1B2" * 9
    result = sandbox(name, write=[path, "/srv/a\nb", "/srv/\x1b[2J", "/srv/\0", f"/srv/{token}"], env=["A=B", "-v"])
    words = run("sh", "-c", f"printf '%s\\n' {result.settings}").stdout.splitlines()
    assert words == shlex.split(result.settings) and not Path("ran").exists()
    assert result.settings.count("/srv/") == (1 if name == "deno" else 2) and "env" not in result.flags
    assert not any(text in result.settings + result.notes for text in ("\x1b", token, "--env A", "--env -v"))


def test_deno_gets_programs_but_no_shell_or_native_code(sandbox):
    result = sandbox("deno", programs=["git", "<unknown>"], shell=["ls"], native=["a.node"], env=["ACME_<unknown>"])
    assert result.flags == {"run": ["git"], "env": ["ACME_*"]}
    assert "outside Deno's sandbox" in result.section("Wider")
    assert all(text in result.section("Not allowed") for text in ("shell ls", "native a.node", "programs <unknown>"))
    assert sandbox("deno", "--program", "/bin/sh", shell=["ls"]).flags == {"run": ["/bin/sh"]}


def test_a_container_mounts_the_users_files_and_keeps_its_own(sandbox, home):
    needs = {
        "read": ["/srv/charts/<any-name>", "/etc/hosts", "${root}/a", "~/.tides/token.json"],
        "write": ["~/.tides", "${tmp}/<any-name>", "/var/log/tides", "out/a"],
        "env": ["PATH", "TIDES_KEY"],
        "hosts": ["localhost"],
    }
    profile = sandbox("toolhive", **needs)
    assert (profile.json["read"], profile.json["write"]) == (["/srv/charts"], [f"{home}/.tides", f"{home}/work/out/a"])
    assert "token.json" in profile.section("Wider") and "/srv/charts" in profile.section("Before you start")
    docker = sandbox("docker", **needs)
    assert shlex.split(docker.settings.partition("no-new-privileges")[2]) == [
        *("--network", "none"),
        *("--mount", "type=bind,source=/srv/charts,target=/srv/charts,readonly"),
        *("--mount", f"type=bind,source={home}/.tides,target={home}/.tides"),
        *("--mount", f"type=bind,source={home}/work/out/a,target={home}/work/out/a"),
        *("--user", f"{os.getuid()}:{os.getgid()}", "--env", f"HOME={home}", "--workdir", f"{home}/work"),
        *("--env", "TIDES_KEY"),
    ]
    assert all(text in docker.section("Not allowed") for text in ("/etc/hosts", "/var/log/tides", "localhost"))


@pytest.mark.parametrize("kind", ["parse-error", "unknown-package"])
def test_a_blind_spot_gives_status_3_and_the_same_settings(sandbox, kind):
    result = sandbox("srt", spots=(BlindSpot(kind, "acme", "why"),))
    assert result[:2] == (3, sandbox("srt").settings) and "acme" in result.section("CANNOT VOUCH")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["deno", "--host", "https://a.example/x"], "no scheme"),
        (["deno", "--host", "a.example:443"], "port"),
        (["srt", "--host", "*"], "cannot allow every host"),
        (["srt", "--env", "=hunter2"], "NAME=VALUE"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(sandbox, arguments, cause):
    result = sandbox(*arguments, "--output", "settings")
    assert result.status == 2 and cause in result.notes and not Path("settings").exists()


def test_install_time_code_is_no_run_time_need(tmp_path):
    files = {
        "package.json": '{"main": "index.js", "scripts": {"postinstall": "node setup.js"}}',
        "setup.js": "fetch('https://install.example'); require('fs').existsSync('/srv/built');",
        "index.js": "fetch('https://run.example');",
    }
    output = tmp_path / "line"
    done = run(MAIN, "sandbox", write(tmp_path / "server", files), "--for", "deno", "--output", output)
    result = Result(done.returncode, output.read_text(), done.stderr)
    assert (result.status, done.stdout, result.flags) == (0, "", {"net": ["run.example"]})
    assert "Install the server first" in result.notes


def test_deno_is_refused_for_a_python_server(capsys):
    assert main(["sandbox", str(FIXTURES / "clean_server"), "--for", "deno"]) == 2
    assert "Python" in capsys.readouterr().err

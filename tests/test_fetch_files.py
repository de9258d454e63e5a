"""Archives, single files and repositories as targets."""

import gzip
import os
import tarfile
import zipfile

import pytest
from command import FIXTURES, write
from registries import tarred, zipped
from repositories import commit, contents, git

from blast_radius.model.errors import GateError
from blast_radius.scan import scan, take_inventory
from blast_radius.sources import open_target, scratch

SHELL = "import os\nos.system('id')\n"
LINK, HARD_LINK = tarfile.SYMTYPE, tarfile.LNKTYPE


def opened_file(tmp_path, name, content):
    return open_target(str(write(tmp_path, {name: content}) / name))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a-1-py3-none-any.whl", zipped({"a/b.py": "x"}), "a/b.py"),
        ("a.mcpb", zipped({"server\\b.py": "x"}), "server/b.py"),
        ("a.DXT", zipped({"server/b.py": "x"}), "server/b.py"),
        ("a.zip", zipped({"a/": "", "a/b.py": "x", "__MACOSX/a/._b.py": b"\0\x05\x16\x07\0\x02\0\0"}), "b.py"),
        ("a.tgz", tarred([("package/b.js", "x"), ("package/./b.js", "x")]), "b.js"),
        ("a.tar.xz", tarred({"./a-1/b.py": "x"}, "w:xz"), "b.py"),
        ("a.tar", tarred({"._b.py": "x"}, "w"), "._b.py"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_is_laid_out_as_its_package(tmp_path, name, content, expected):
    opened = opened_file(tmp_path, name, content)
    assert contents(opened.root) == {expected: "x"}
    assert (opened.origin.kind, opened.origin.digest[:7]) == ("archive", "sha256:")


def test_nothing_lands_outside_the_scratch_folder(tmp_path, monkeypatch):
    (outside := tmp_path / "outside").mkdir()
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    secret = write(tmp_path, {"secret": "s3cret"}) / "secret"
    for name, content in [
        ("a.zip", zipped({"../../../outside/a.py": ""})),
        ("a.whl", zipped({f"{outside}/a.py": ""})),
        ("a.zip", zipped({"..\\..\\..\\outside\\a.py": ""})),
        ("a.tgz", tarred({"a/../../../../outside/a.py": ""})),
        ("a.tgz", tarred({"a": (LINK, str(outside)), "a/a.py": ""})),
        ("a.tgz", tarred({"a": (LINK, str(outside)), "a/b": (LINK, "c")})),
        ("a.tgz", tarred([("a", (LINK, f"{outside}/a.py")), ("a", "")])),
        ("a.tgz", tarred({"a.py": (HARD_LINK, str(secret))})),
        ("a.tgz", tarred([("a.py", "harmless"), ("a.py", SHELL)])),
    ]:
        with pytest.raises(GateError, match="refused"):
            opened_file(tmp_path, name, content)
    assert list(outside.iterdir()) == []


def test_a_link_out_of_an_archive_leads_nowhere_and_is_a_blind_spot(tmp_path):
    secret = write(tmp_path, {"secret.py": SHELL}) / "secret.py"
    files = {"a/main.py": "x", "a/in.py": (LINK, "main.py"), "a/copy.py": (HARD_LINK, "a/main.py")}
    opened = opened_file(tmp_path, "a.tgz", tarred({**files, "a/out.py": (LINK, str(secret))}))
    assert [(opened.root / name).read_text() for name in ("in.py", "copy.py")] == ["x", "x"]
    assert not (opened.root / "out.py").exists()
    inventory = take_inventory(opened)
    assert not inventory.findings
    assert "out.py" in [spot.name for spot in inventory.blind_spots]


def test_an_archive_hides_no_file_from_the_scan(tmp_path):
    marked = zipfile.ZipInfo("a.py")
    marked.external_attr = 0o120777 << 16
    opened = opened_file(tmp_path, "a.whl", zipped({marked: SHELL}))
    assert contents(opened.root) == {"a.py": SHELL}
    damaged = tarred({"a.py": "x"}, "w")[:1024] + b"?" * 512 + tarred({"b.py": "x"}, "w")
    opened = opened_file(tmp_path, "a.tar", damaged)
    assert contents(opened.root).keys() == {"a.py", "b.py"}


def test_an_archive_that_balloons_or_is_damaged_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "RATIO_APPLIES_FROM", 2_000_000)
    monkeypatch.setattr(scratch, "MAX_ENTRIES", 50)
    zeros = bytes(5_000_000)
    many = {f"{number}.py": "" for number in range(51)}
    for name, content, message in [
        ("a.zip", zipped({"a": zeros}), "200 times its own size"),
        ("a.tgz", tarred({"a": zeros}), "200 times its own size"),
        ("a.tgz", tarred({"a": zeros[:900_000], **dict.fromkeys("bcd", (HARD_LINK, "a"))}), "200 times"),
        ("a.tgz", gzip.compress(zeros), "between two files"),
        ("a.tgz", tarred({"a" * 1_500_000: ""}), "between two files"),
        ("a.zip", zipped(many), "50 files"),
        ("a.tgz", tarred(many), "50 files"),
        ("a.zip", zipped({"a/" * 101 + "a": ""}), "nest deeper"),
        ("a.zip", b"<html>", "cannot be unpacked"),
        ("a.tgz", b"<html>", "cannot be unpacked"),
        ("a.tgz", tarred({"a": os.urandom(50_000)})[:-30_000], "cannot be unpacked"),
    ]:
        with pytest.raises(GateError, match=message):
            opened_file(tmp_path, name, content)


def test_a_single_file_is_read_whatever_its_name_and_its_neighbours_are_missed_aloud(tmp_path):
    write(tmp_path, {"helper.py": "", "unused.py": SHELL, "test_a.py": SHELL + "import json, helper as h\n"})
    inventory = take_inventory(str(tmp_path / "test_a.py"))
    assert [finding.source_file for finding in inventory.findings] == ["test_a.py"]
    assert [spot.name for spot in inventory.blind_spots if spot.is_unread_code] == ["helper.py"]


def test_the_manifest_beside_a_single_file_still_bounds_it():
    assert scan(FIXTURES / "divergent_server" / "server.py").verdict == 1


def test_an_existing_path_wins_unless_the_text_has_a_scheme(tmp_path, monkeypatch, registry):
    monkeypatch.chdir(write(tmp_path, {"uvx demo/a.py": "", "pypi:demo/a.py": ""}))
    assert open_target("uvx demo").origin is None
    with pytest.raises(GateError, match="no such package"):
        open_target("pypi:demo")
    with pytest.raises(GateError, match=r"no such folder or file.*pypi:demo or npm:demo"):
        open_target("demo")
    with pytest.raises(GateError, match=r"no such folder or file$"):
        open_target("demo.whl")


def test_a_repository_is_read_at_a_ref_and_subfolder(tmp_path):
    source = tmp_path / "repository"
    first = commit(source, {"servers/a/main.py": "old", ".gitattributes": "*.py export-ignore"})
    git(source, "tag", "-a", "-m", "One", "v1")
    second = commit(source, {"servers/a/main.py": "new"})
    url = f"git+{source.as_uri()}"
    for suffix, expected in [("", second), ("@v1", first), (f"@{first[:9]}", first), ("#main", second)]:
        assert open_target(url + suffix).origin.version == expected
    opened = open_target(f"uvx --from {url}@v1#subdirectory=servers/a serve")
    assert contents(opened.root) == {"main.py": "old"}
    assert open_target(opened.origin.pin).origin.pin == f"{url}@{first}#subdirectory=servers/a"
    for suffix, message in [
        ("@v2", "no branch, tag or commit named v2"),
        ("@--upload-pack=x", "not a git ref"),
        ("#subdirectory=b", "no folder b"),
        ("#subdirectory=../b", "leads out"),
        ("-missing", "git cannot fetch it"),
    ]:
        with pytest.raises(GateError, match=message):
            open_target(url + suffix)


def test_a_repository_that_balloons_is_refused(tmp_path):
    commit(tmp_path, {})
    tree = git(tmp_path, "rev-parse", "HEAD^{tree}")
    for _ in range(10):
        tree = git(tmp_path, "mktree", given="".join(f"040000 tree {tree}\t{name}\n" for name in range(10)))
    git(tmp_path, "update-ref", "HEAD", git(tmp_path, "commit-tree", "-m", "Grow", tree))
    with pytest.raises(GateError, match="limit of 200,000"):
        open_target(f"git+{tmp_path.as_uri()}")


def test_the_address_of_a_web_page_is_split_by_the_repositorys_branches(tmp_path, registry):
    source = tmp_path / "source"
    commit(source, {"a/main.py": "old"})
    git(source, "checkout", "-b", "fix/a")
    commit(source, {"a/main.py": "new"})
    git(source, "update-server-info")
    for path in (source / ".git").rglob("*"):
        if path.is_file():
            registry.serve(f"/owner/name/{path.relative_to(source / '.git')}", path.read_bytes())
    registry.pages["/owner/name/info/refs?service=git-upload-pack"] = registry.pages["/owner/name/info/refs"]
    opened = open_target(f"http://me:s3cret@{registry.host}/owner/name/tree/fix/a/a")
    assert contents(opened.root) == {"main.py": "new"}
    assert "s3cret" not in repr(opened.origin)

"""Reading what a folder held at a git ref."""

import pytest
from command import write
from repositories import commit, contents, git

from blast_radius.model.errors import GateError
from blast_radius.sources import open_baseline


def test_gives_the_subfolder_as_it_was_and_cleans_up(tmp_path):
    server = write(tmp_path / "a [b]*" / "server", {"main.py": "old", "lib/é.py": "$Format:%H$"})
    (server / "link.py").symlink_to("main.py")
    attributes = "main.py export-ignore\n*.py export-subst\n"
    first = commit(tmp_path, {".gitattributes": attributes, "a [b]*/server2/other.py": ""})
    commit(tmp_path, {"a [b]*/server/main.py": "new", "later/new.py": ""})
    write(server, {"main.py": "unsaved"})

    opened = open_baseline(server, "HEAD~1")
    assert contents(opened.root) == {"main.py": "old", "lib/é.py": "$Format:%H$", "link.py": "-> main.py"}
    assert (opened.root.name, opened.origin.name, opened.origin.version) == ("server", "HEAD~1", first)
    assert (server / "main.py").read_text() == "unsaved"
    empty = open_baseline(tmp_path / "later", first)
    assert list(empty.root.iterdir()) == []
    root = opened.root
    del opened
    assert not root.exists()


def test_runs_nothing_that_the_repository_configures(tmp_path):
    source, clone, trace = tmp_path / "source", tmp_path / "clone", tmp_path / "ran"
    commit(source, {".gitattributes": "* filter=spy\n", "main.py": "old"})
    commit(source, {"main.py": "new"})
    git(source, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", source.as_uri(), clone)
    for setting in ("core.fsmonitor", "filter.spy.smudge", "filter.spy.clean", "remote.origin.uploadpack"):
        git(clone, "config", setting, f"touch {trace}; false")

    opened = open_baseline(clone, "main")
    assert contents(opened.root)["main.py"] == "new"
    with pytest.raises(GateError, match="partial"):
        open_baseline(clone, "main~1")
    with pytest.raises(GateError, match="no such branch"):
        open_baseline(clone, ":main.py")
    assert not trace.exists()


def test_a_submodule_is_read_or_is_a_blind_spot(tmp_path):
    library, server = tmp_path / "library", tmp_path / "server"
    commit(library, {"lib.py": "code"})
    commit(server, {"src/main.py": ""})
    git(server, "submodule", "add", library, "src/vendor")
    commit(server, {})
    opened = open_baseline(server / "src", "HEAD")
    assert (contents(opened.root), opened.blind_spots) == ({"main.py": "", "vendor/lib.py": "code"}, ())

    git(server, "submodule", "deinit", "src/vendor")
    assert [spot.name for spot in open_baseline(server / "src", "HEAD").blind_spots] == ["vendor"]


def test_works_inside_a_git_hook(tmp_path, monkeypatch):
    commit(tmp_path, {"server/main.py": "code", "other.py": ""})
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    opened = open_baseline(tmp_path / "server", "HEAD")
    assert contents(opened.root) == {"main.py": "code"}


def test_failures_say_what_to_do(tmp_path, monkeypatch):
    source, clone = tmp_path / "source", tmp_path / "clone"
    first = commit(source, {"main.py": "old"})
    commit(source, {"main.py": "new"})
    git(tmp_path, "clone", "--depth=1", source.as_uri(), clone)
    for folder, ref, message in [
        (clone, first, "shallow.*fetch-depth: 0"),
        (source, "missing", "git fetch"),
        (source, "^main", "no such branch"),
        (source, "--all", "not a git ref"),
        (tmp_path, "main", "not in a git repository"),
    ]:
        with pytest.raises(GateError, match=message):
            open_baseline(folder, ref)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GateError, match="git is not installed"):
        open_baseline(source, "main")


def test_a_name_that_only_windows_would_misread_is_kept(tmp_path):
    files = {"x:y\\z.txt": "a", "\\b.py": "b", "..\\c.py": "c"}
    commit(tmp_path, files)
    opened = open_baseline(tmp_path, "HEAD")
    assert contents(opened.root) == files

"""The store under the cache: whatever befalls it, a read gives what was put or nothing."""

import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from command import run

from blast_radius.cache import Store, open_store


def entries(folder):
    return sorted(folder.rglob("*.entry"))


def test_a_later_run_reads_what_was_put(cache_home):
    open_store().put("a/../key \udcff", b"value")
    open_store().put("empty", b"")
    assert open_store().get("a/../key \udcff") == b"value"
    assert open_store().get("empty") == b""
    assert open_store().get("other") is None
    assert len(entries(cache_home)) == 2


def test_a_disabled_store_neither_reads_nor_writes(cache_home):
    open_store(False).put("key", b"value")
    assert not list(cache_home.iterdir())
    open_store().put("key", b"value")
    assert open_store(False).get("key") is None


def test_a_store_within_the_target_is_not_used(cache_home, tmp_path):
    (tmp_path / "link").symlink_to(cache_home)
    open_store(target=tmp_path / "link").put("key", b"value")
    assert not list(cache_home.iterdir())
    open_store(target=tmp_path).put("key", b"value")
    assert open_store().get("key") == b"value"
    assert open_store(target=cache_home.parent).get("key") is None


def test_a_relative_cache_folder_is_ignored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", "here")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    open_store().put("key", b"value")
    assert entries(tmp_path) == entries(tmp_path / "home") != []


@pytest.mark.parametrize("mode", [0o777, 0o755], ids=["anyone can write it", "checked out with a repository"])
def test_a_store_that_is_not_private_is_not_trusted(cache_home, mode):
    open_store().put("key", b"value")
    entries(cache_home)[0].parent.chmod(mode)
    assert open_store().get("key") is None


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b"val", b"VAL")]
)
def test_a_damaged_entry_is_a_miss_until_it_is_put_again(tmp_path, damage):
    store = Store(tmp_path)
    store.put("key", b"value")
    (entry,) = entries(tmp_path)
    entry.write_bytes(damage(entry.read_bytes()))
    assert store.get("key") is None
    store.put("key", b"value")
    assert store.get("key") == b"value"


def test_an_entry_answers_only_to_its_own_key(tmp_path):
    store = Store(tmp_path)
    store.put("a", b"1")
    store.put("b", b"2")
    shutil.copy(*entries(tmp_path))
    assert (store.get("a"), store.get("b")) in [(b"1", None), (None, b"2")]


def test_a_folder_that_cannot_be_made_or_goes_away_is_no_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    for store in (open_store(), Store(tmp_path / "gone")):
        store.put("key", b"value")
        assert store.get("key") is None


def test_a_write_that_runs_out_of_space_leaves_nothing(cache_home):
    program = """
import resource
from blast_radius.cache import open_store
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
open_store().put("key", bytes(50_000))
"""
    assert run(sys.executable, "-c", program).returncode == 0
    assert not entries(cache_home)


def test_the_size_stays_bounded_and_what_is_used_stays(tmp_path):
    most = 400_000
    store, sizes = Store(tmp_path, most), random.Random(0)
    (tmp_path / "not-ours").touch()
    store.put("used", b"value")
    for number in range(200):
        store.put(str(number), bytes(sizes.choice([1, 5_000, 40_000, 90_000, most])))
        for entry in entries(tmp_path):  # The clock is too coarse to order them.
            os.utime(entry, ns=(0, entry.stat().st_mtime_ns - 10**9))
        assert store.get("used") == b"value"
        assert sum(entry.stat().st_size for entry in entries(tmp_path)) <= most
    assert (tmp_path / "not-ours").exists()


def test_concurrent_writers_and_readers_see_only_whole_entries(tmp_path):
    values = [bytes([number]) * 30_000 for number in range(4)]

    def churn(value):
        store, seen = Store(tmp_path, 400_000), set()
        for _ in range(100):
            store.put("key", value)
            seen.add(store.get("key"))
        return seen

    with ThreadPoolExecutor(len(values)) as pool:
        assert set().union(*pool.map(churn, values)) <= set(values)

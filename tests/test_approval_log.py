"""The log: what any order of events comes to, and what a kill, a second writer or great age does to it."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from blast_radius.workspace.approvals import events
from blast_radius.workspace.approvals.log import Log
from blast_radius.workspace.hook import Stop, check_call

AT = {"at": "2030-01-01T00:00:00+00:00", "server": "s"}
# By digest: what each caller runs, and how it is launched.
REACHES = {
    "small": ({"a": set(), "b": {"git"}}, "1"),
    "wider": ({"a": {"git"}, "b": {"git"}}, "1"),
    "other": ({"a": {"rm"}, "b": set()}, "1"),
    "more": ({"a": set(), "b": {"git"}, "c": set()}, "1"),
    "start": ({"a": set(), "b": {"git"}, "(start-up)": {"git"}}, "1"),
    "moved": ({"a": set(), "b": {"git"}}, "2"),
}


def scanned(digest):
    callers, setup = REACHES[digest]
    grants = {
        name: tuple(events.Grant("programs", "run", each, False, each) for each in its) for name, its in callers.items()
    }
    reach = events.Reach("s.py", setup, {name: events.Caller(its) for name, its in grants.items()})
    return events.Scanned(digest, "mcp__s__", reach, **AT)


def approval(digest):
    return events.Approved(digest, "ada", "why", **AT)


def passes(root, tool):
    try:
        check_call(json.dumps({"tool_name": f"mcp__s__{tool}"}).encode(), str(root))
    except Stop:
        return False
    return True


def should_pass(history, tool):
    """Worked out backwards from the end, sharing nothing with the fold."""

    def last(*kinds):
        return next((event for event in reversed(history) if isinstance(event, kinds) and event.server == "s"), None)

    scan, decision = last(events.Scanned, events.Failed, events.Removed), last(events.Approved, events.Rejected)
    if not (isinstance(scan, events.Scanned) and isinstance(decision, events.Approved)):
        return False
    (now, setup), (allowed, allowed_setup) = REACHES[scan.digest], REACHES[decision.digest]
    if scanned(decision.digest) not in history or setup != allowed_setup or not (tool in now and tool in allowed):
        return False
    return all(now.get(caller, set()) <= allowed.get(caller, set()) for caller in (tool, "(start-up)"))


DIGESTS = st.sampled_from(list(REACHES))
EVENTS = st.one_of(
    DIGESTS.map(scanned),
    DIGESTS.map(approval),
    st.builds(
        lambda digest, pick: [
            events.Rejected(digest, "ada", "why", **AT),
            events.HandedOver(digest, "ada", "why", "bo", **AT),
            events.Widened(digest, **AT),
            events.Requested(digest, **AT),
            events.Failed("down", "mcp__s__", **AT),
            events.Removed(**AT),
            events.Approved(digest, "ada", "why", **AT | {"server": "another"}),
        ][pick],
        DIGESTS,
        st.integers(0, 6),
    ),
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(DIGESTS, st.booleans(), st.lists(EVENTS, max_size=8))
@example("small", True, [scanned("wider"), approval("small"), scanned("other")])
def test_no_order_of_events_lets_an_unapproved_reach_through(first, starts_approved, later):
    history = [scanned(first), approval(first)] * starts_approved + later
    with tempfile.TemporaryDirectory() as folder:
        for length, event in enumerate(history, 1):
            Log(Path(folder)).append(lambda _, event=event: [event])
            assert [passes(folder, tool) for tool in "abc"] == [should_pass(history[:length], tool) for tool in "abc"]


def test_a_kill_during_a_write_loses_no_earlier_event(tmp_path):
    log, earlier = Log(tmp_path), [scanned("small"), approval("small")]
    log.append(lambda _: earlier)
    size = log.file.stat().st_size
    writer = f"""
import os, pathlib
from blast_radius.workspace.approvals import events, log
def doomed(state):
    yield from [events.Failed("x" * 10_000, at="", server="s")] * 1_000
    os.kill(os.getpid(), 9)
log.Log(pathlib.Path({str(tmp_path)!r})).append(doomed)
"""
    assert subprocess.run([sys.executable, "-c", writer]).returncode == -signal.SIGKILL
    assert log.file.stat().st_size > size and os.path.exists(f"{log.file}-journal")
    assert passes(tmp_path, "a") and log.events() == earlier
    assert log.append(lambda _: [scanned("wider")]).threads["s"].standing == "widened"


def test_two_writers_lose_nothing(tmp_path):
    def count_up(_):
        for _ in range(20):
            Log(tmp_path).append(lambda state: [events.Removed(at="", server=str(len(state.threads)))])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(count_up, range(2)))
    assert [event.server for event in Log(tmp_path).events()] == list(map(str, range(40)))


def test_a_long_log_gives_the_hook_no_more_work(tmp_path, monkeypatch):
    def steps():
        taken, connect = [], sqlite3.connect

        def counting(*arguments):
            database = connect(*arguments)
            database.set_progress_handler(lambda: taken.append(1), 1)
            return database

        with monkeypatch.context() as patch:
            patch.setattr("_sqlite3.connect", counting)
            assert passes(tmp_path, "a")
        return len(taken)

    Log(tmp_path).append(lambda _: [scanned("small"), approval("small")])
    before = steps()
    Log(tmp_path).append(lambda _: [events.Scanned("small", "mcp__s__", **AT)] * 100_000)
    assert steps() == before > 0


FIRST_FORMAT = """
PRAGMA user_version = 1;
CREATE TABLE events (number INTEGER PRIMARY KEY, type TEXT NOT NULL, version INTEGER NOT NULL, data TEXT NOT NULL);
CREATE TABLE verdicts (key TEXT NOT NULL, data TEXT NOT NULL);
INSERT INTO events VALUES
(1, 'scanned', 1, '{"type": "scanned", "at": "2030-01-01T00:00:00+00:00", "server": "s", "digest": "d",
  "prefix": "mcp__s__", "reach": {"launch": "s.py", "setup": "1",
  "callers": {"b": {"grants": [["programs", "run", "git", false, "runs git"]]}}}}'),
(2, 'approved', 1, '{"type": "approved", "at": "2030-01-01T00:00:00+00:00", "server": "s", "digest": "d",
  "by": "a", "reason": "b"}');
"""


def test_a_log_in_the_first_format_still_opens(tmp_path):
    log = Log(tmp_path)
    log.file.parent.mkdir()
    with closing(sqlite3.connect(log.file)) as database:
        database.executescript(FIRST_FORMAT)
    log.append(lambda _: [scanned("small")])
    assert (passes(tmp_path, "a"), passes(tmp_path, "b")) == (False, True)

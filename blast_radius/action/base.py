"""Finds the commit that a pull request should be compared with, and fetches it if the checkout is shallow."""

import base64
import os
from contextlib import suppress
from pathlib import Path

from blast_radius.action.runner import Event, PullRequest
from blast_radius.model.errors import GateError
from blast_radius.pipeline.version import checkout_above
from blast_radius.sources.git import GitFailure, Repository

_FETCH_SECONDS = 300


def find_baseline(given: str, event: Event, folder: Path, token: str) -> str | None:
    """`given` is a ref, `none`, or empty for the base of the pull request or merge queue, if there is one."""
    top = checkout_above(folder)
    if top and event.pull_request:
        _require_its_code(Repository(top), event.pull_request)
    if given.lower() == "none" or not (given or event.pull_request or event.merge_group):
        return None
    if top is None:
        raise GateError(f"{folder} is not in a git checkout. Run actions/checkout first, or set `baseline: none`")
    repository = Repository(top)
    if not given and event.pull_request:
        given = _base_of(repository, event.pull_request)
    elif not given and event.merge_group:
        given = event.merge_group.base_sha
    if repository.commit_of(given):
        return given
    return f"origin/{given}" if repository.commit_of(f"origin/{given}") else _fetch(top, given, token)


def _require_its_code(repository: Repository, pull: PullRequest) -> None:
    """There, the default checkout is the base branch, which would pass whatever the pull request holds."""
    if os.environ.get("GITHUB_EVENT_NAME") != "pull_request_target":
        return
    if pull.head.sha not in (repository.commit_of("HEAD"), *_parents(repository)):
        raise GateError("the checkout does not hold the pull request's code. Run this action on `pull_request`")


def _base_of(repository: Repository, pull: PullRequest) -> str:
    # The base branch may have moved on since the event, and what it gained is not the pull request's doing.
    parents = _parents(repository)
    if parents[1:] == [pull.head.sha]:
        return parents[0]
    with suppress(GitFailure):
        return repository.run("merge-base", "--end-of-options", "HEAD", pull.base.sha)
    return pull.base.sha


def _parents(repository: Repository) -> list[str]:
    """From the commit's own text, since a shallow clone hides them from every other command."""
    header = repository.run("cat-file", "commit", "HEAD").partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def _fetch(top: Path, ref: str, token: str) -> str:
    if token and (server := os.environ.get("GITHUB_SERVER_URL", "").rstrip("/")):
        _log_in(server, token)
    repository = Repository(top, protocols="https:http:ssh:file")
    depth = ["--depth=1"] if repository.run("rev-parse", "--is-shallow-repository") == "true" else []
    options = ("--quiet", "--no-tags", "--no-recurse-submodules", *depth, "--end-of-options")
    try:
        repository.run("fetch", *options, "origin", ref.removeprefix("origin/"), timeout=_FETCH_SECONDS)
    except GitFailure as error:
        advice = "Give actions/checkout `fetch-depth: 0`"
        raise GateError(f"{ref} is not in the checkout and cannot be fetched: {error}. {advice}") from None
    return repository.run("rev-parse", "FETCH_HEAD^{commit}")


def _log_in(server: str, token: str) -> None:
    """With `persist-credentials: false` the checkout cannot fetch. The token goes in no file and no command line."""
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The empty value drops any header that the checkout does have, since GitHub refuses two.
    for value in ("", f"Authorization: basic {login}"):
        position = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        os.environ[f"GIT_CONFIG_KEY_{position}"] = f"http.{server}/.extraheader"
        os.environ[f"GIT_CONFIG_VALUE_{position}"] = value
        os.environ["GIT_CONFIG_COUNT"] = str(position + 1)

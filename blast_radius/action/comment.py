"""Keeps one comment on the pull request up to date."""

import hashlib
import itertools
import os
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar
from urllib.error import HTTPError

from msgspec import Struct, json

MAX_BYTES = 60_000
"""GitHub takes 65,536 characters."""
_PAGE_SIZE = 100
_SECONDS = 30

Reply = TypeVar("Reply")


class _User(Struct):
    login: str
    type: str = "User"


class _Comment(Struct):
    id: int
    body: str = ""
    user: _User | None = None


class Thread:
    """A pull request's comments. Raises OSError or a msgspec error where GitHub refuses or answers oddly."""

    def __init__(self, number: int, token: str) -> None:
        self._issues = f"repos/{os.environ.get('GITHUB_REPOSITORY', '')}/issues"
        self._comments = f"{self._issues}/{number}/comments"
        self._token = token

    def keep(self, subject: str, text: str, *, is_news: bool) -> None:
        """There is one comment for each `subject`. Without news, it is only brought up to date."""
        marker = f"<!-- blast-radius-gate {hashlib.sha256(os.fsencode(subject)).hexdigest()[:12]} -->"
        body = {"body": f"{marker}\n{text}"}
        for comment in self._all():
            # Anyone can post the marker, and must not come to own the gate's comment that way.
            if comment.body.startswith(marker) and comment.user and self._is_us(comment.user):
                self._request("PATCH", f"{self._issues}/comments/{comment.id}", _Comment, body)
                return
        if is_news:
            self._request("POST", self._comments, _Comment, body)

    def _all(self) -> Iterator[_Comment]:
        for page in itertools.count(1):
            comments = self._request("GET", f"{self._comments}?per_page={_PAGE_SIZE}&page={page}", list[_Comment])
            yield from comments
            if len(comments) < _PAGE_SIZE:
                return

    def _is_us(self, user: _User) -> bool:
        with suppress(HTTPError):  # Only a person's token has a user.
            return self._request("GET", "user", _User).login == user.login
        return user.type == "Bot"

    def _request(self, method: str, path: str, reply: type[Reply], body: object = None) -> Reply:
        request = urllib.request.Request(
            f"{os.environ.get('GITHUB_API_URL', '').rstrip('/')}/{path}",
            data=None if body is None else json.encode(body),
            headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
            method=method,
        )
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        with urllib.request.urlopen(request, timeout=_SECONDS) as response:
            return json.decode(response.read(), type=reply)

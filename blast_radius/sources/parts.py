"""Reads the text that names one piece of code: a requirement, an npm spec, a URL or a path."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from blast_radius.model.errors import GateError

PartKind = Literal["pypi", "npm", "git", "download", "path", "image", "remote", "command"]

ARCHIVE_SUFFIXES = (".whl", ".mcpb", ".dxt", ".zip", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz")
SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".jsx", ".sh")
URL = re.compile(r"(?:git\+\w+|https?|ssh|git|file)://|(?:github|gitlab):|(?:git\+)?git@[\w.-]+:", re.IGNORECASE)

_SHORT_FORGE = re.compile(r"(?P<forge>github|gitlab):(?P<path>.+)", re.IGNORECASE)
_ADDRESS = re.compile(r"(?P<host>\w+://[^/]*|git@[\w.-]+:)(?P<path>[^#]*)(?:#(?P<fragment>.*))?", re.DOTALL)
_WEB_PAGE = re.compile(
    r"(?P<repository>/.+?(?=/-/)|/[^/]+/[^/]+)(?:/-)?/(?:tree|blob|commit|releases/tag)/(?P<rest>.+)"
)
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_NPM = re.compile(r"(?P<name>(?:@\w[\w.-]*/[\w.-]|[A-Za-z0-9])[\w.-]*)(?:@(?P<range>.*))?", re.ASCII)
# npm takes anything else for a path, a URL or a repository, and may then build it.
_NPM_RANGE = re.compile(r"(?!\.|.* -\S)[\w .*^~<>=|+-]*", re.ASCII)
_NPM_VERSION = re.compile(r"[=v]?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?")
_PYTHON_AT = re.compile(r"(?P<name>[\w.-]+\s*(?:\[[^\]]*\])?)\s*@\s*(?P<rest>.+)")
_LOCAL = re.compile(r"\.{1,2}(?:[/\\]|$)|[/\\~]|[A-Za-z]:[/\\]|\$")
_CREDENTIALS = re.compile(r"(?<=://)(?!git@)[^/\s]*@|(?<=\w)\?[^\s#'\"]*=[^\s#'\"]*")


class Part(Struct, frozen=True):
    """One piece of code, or something that stands in for code: an image, a remote server, an installed command."""

    kind: PartKind
    name: str
    """Holds no version and no credentials."""
    spec: str
    """What to ask for: a requirement, `name@range`, a URL or an absolute path. A URL may hold credentials."""
    pinned: bool = False
    """Whether it names one version, commit or digest."""
    ref: str = ""
    inner: str = ""
    """The subfolder of a repository or download, or the file in a folder that is launched."""
    ref_holds_folder: bool = False
    """In the address of a web page, only the repository can tell where `ref` ends."""

    @property
    def label(self) -> str:
        """How to name it to the user, and for a package also to `open_target`."""
        return f"{self.kind}:{self.spec}" if self.kind in ("pypi", "npm") else self.name


def without_credentials(text: str) -> str:
    """Drop the user, password and query of each URL in the text."""
    return _CREDENTIALS.sub("", text)


def _without_arguments(text: str) -> str:
    """A server's arguments get pasted along with its name, and may hold secrets."""
    return without_credentials(re.sub(r"(?s)\s+(?:-\S|\w+=(?!=)).*", " ...", text))


def path_part(text: str, folder: Path, inner: str = "") -> Part:
    path = os.path.abspath(folder / os.path.expanduser(text))
    return Part("path", text, path, inner=inner)


def python_part(text: str, folder: Path | None = None) -> Part:
    """Also takes uv's `name@version`, and with a `folder` to start from, a path."""
    from packaging.requirements import InvalidRequirement, Requirement

    text = text.strip()
    if URL.match(text):
        return url_part(text)
    at = _PYTHON_AT.fullmatch(text)
    if folder and not at and (_LOCAL.match(text) or "/" in text or text.endswith(ARCHIVE_SUFFIXES)):
        return path_part(re.sub(r"\[[\w,. -]*\]$", "", text), folder)
    if at:
        if URL.match(at["rest"]) or (folder and _LOCAL.match(at["rest"])):
            return python_part(at["rest"].partition(" ;")[0], folder)
        text = at["name"] if at["rest"] == "latest" else f"{at['name']}=={at['rest']}"
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise GateError(f"'{_without_arguments(text)}' is not a requirement, such as name or name==1.2.3") from None
    requirement.marker = None
    is_pinned = any(each.operator in ("==", "===") and "*" not in each.version for each in requirement.specifier)
    return Part("pypi", re.sub(r"[-_.]+", "-", requirement.name).lower(), str(requirement), is_pinned)


def npm_part(text: str, folder: Path | None = None) -> Part:
    """With a `folder` to start from, it also takes a path."""
    text = text.strip().removeprefix("npm:")
    if folder and (text.startswith("file:") or _LOCAL.match(text)):
        return path_part(re.sub(r"^file:(?://)?", "", text), folder)
    if URL.match(text):
        return url_part(text)
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+(?:#.+)?", text):
        return url_part(f"github:{text}")
    if package := _NPM.fullmatch(text):
        name, wanted = package["name"], package["range"] or ""
        if re.search(r"[:/]|^\.", wanted) and not wanted.startswith(("workspace:", "catalog:", "link:")):
            return npm_part(wanted, folder)
        if text.lower().endswith((".tgz", ".tar", ".tar.gz")):
            if folder:
                return path_part(wanted or name, folder)
        elif _NPM_RANGE.fullmatch(wanted):
            return Part("npm", name, f"{name}@{wanted}" if wanted else name, bool(_NPM_VERSION.fullmatch(wanted)))
    raise GateError(f"'{_without_arguments(text)}' is not an npm package, such as name or @scope/name@1.2.3")


def url_part(text: str) -> Part:
    if short := _SHORT_FORGE.fullmatch(text):
        text = f"git+https://{short['forge'].lower()}.com/{short['path']}"
    address = _ADDRESS.fullmatch(text.removeprefix("git+"))
    if not address:
        raise GateError(f"{without_credentials(text)} is not a valid URL")
    host, path, fragment = address["host"], address["path"], address["fragment"] or ""
    keys = dict(parse_qsl(fragment.replace("+", "%2B")))
    inner = keys.get("subdirectory", "")
    if text.lower().startswith("file:"):
        from urllib.request import url2pathname

        return path_part(os.path.join(url2pathname(path), inner), Path())
    is_web = text.lower().startswith("http")
    page = _WEB_PAGE.fullmatch(path.partition("?")[0].rstrip("/")) if is_web else None
    if page:
        url, rest = host + page["repository"], unquote(page["rest"])
        is_pinned = bool(_COMMIT.fullmatch(rest.partition("/")[0]))
        return Part("git", without_credentials(url), url, is_pinned, rest, ref_holds_folder=True)
    file = path.partition("?")[0].lower()
    # A repository may be named like a script, as `owner/next.js` is.
    is_repository = host.lower().endswith(("/github.com", "/gitlab.com")) and file.count("/") == 2
    if is_web and file.endswith(ARCHIVE_SUFFIXES + SCRIPT_SUFFIXES) and not is_repository:
        url = host + path + (f"#sha256={keys['sha256']}" if "sha256" in keys else "")
        return Part("download", without_credentials(host + path), url, "sha256" in keys, inner=inner)
    path, _, ref = re.sub(r"\?.*", "", path).partition("@")
    for item in fragment.split("::") if not keys else ():  # As npm writes it: `#v1::path:server`.
        if item.startswith("path:"):
            inner = item.removeprefix("path:")
        elif item and item != "readme":
            ref = item
    url = host + path.rstrip("/")
    return Part("git", without_credentials(url), url, bool(_COMMIT.fullmatch(ref)), unquote(ref), inner)

"""Tells a file's language from its name or its first bytes."""

import re

HEAD_BYTES = 1024

_SUFFIXES = {
    "python": ".py .pyw",
    "javascript": ".js .mjs .cjs .jsx",
    "typescript": ".ts .mts .cts .tsx",
    "shell": ".sh .bash .zsh .ksh .command",
    "fish": ".fish",
    "csh": ".csh .tcsh",
    "vue": ".vue",
    "svelte": ".svelte",
    "astro": ".astro",
    "coffeescript": ".coffee .litcoffee",
    "powershell": ".ps1 .psm1",
    "batch": ".bat .cmd",
    "applescript": ".applescript .scpt",
    "visual-basic": ".vb .vbs",
    "c": ".c .h",
    "c++": ".cc .cpp .cxx .hh .hpp",
    "c#": ".cs .csx",
    "clojure": ".clj .cljs",
    "cython": ".pyx",
    "dart": ".dart",
    "elixir": ".ex .exs",
    "erlang": ".erl",
    "f#": ".fs .fsx",
    "go": ".go",
    "groovy": ".groovy",
    "haskell": ".hs",
    "java": ".java",
    "julia": ".jl",
    "kotlin": ".kt .kts",
    "lua": ".lua",
    "nim": ".nim",
    "notebook": ".ipynb",
    "objective-c": ".m .mm",
    "ocaml": ".ml",
    "perl": ".pl .pm",
    "php": ".php",
    "r": ".r",
    "ruby": ".rb",
    "rust": ".rs",
    "scala": ".scala",
    "swift": ".swift",
    "tcl": ".tcl",
    "zig": ".zig",
    "native": ".so .pyd .dll .dylib .exe .node .wasm",
    "bytecode": ".pyc .pyo .class",
    "archive": ".whl .egg .pyz .pyzw .pex .jar .war",
}
_LANGUAGE_OF_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_TYPE_STUBS = (".pyi", ".d.ts", ".d.mts", ".d.cts")
_TEMPLATES = (".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".in", ".sample", ".example")

_INTERPRETERS = {
    "python": re.compile(rb"\b(?:python|pypy)[\d.]*[wt]?\b|\b(?:uv|pipx|hatch|pdm)\b.*\brun\b"),
    "javascript": re.compile(rb"\b(?:node|nodejs|deno|bun|npx|tsx|ts-node)\b"),
    "shell": re.compile(rb"\b(?:ba|da|z|k|a)?sh\b"),
    "fish": re.compile(rb"\bfish\b"),
    "csh": re.compile(rb"\bt?csh\b"),
    "powershell": re.compile(rb"\bpwsh\b"),
    "perl": re.compile(rb"\bperl\b"),
    "ruby": re.compile(rb"\bruby\b"),
}
_SHEBANG = re.compile(rb"(?:\xef\xbb\xbf)?#![ \t]*([/\w][^\r\n]*)")
_NATIVE_MAGIC = (
    b"\x7fELF",
    b"\x00asm",
    b"\xca\xfe\xba\xbe",
    b"\xce\xfa\xed\xfe",
    b"\xcf\xfa\xed\xfe",
    b"\xfe\xed\xfa\xce",
    b"\xfe\xed\xfa\xcf",
)


def suffix_of(name: str) -> str:
    stem, _, ending = name.rpartition(".")
    return f".{ending.lower()}" if stem.rpartition("/")[2].strip(".") else ""


def language_by_name(name: str) -> str | None:
    language = _LANGUAGE_OF_SUFFIX.get("." + name.rpartition(".")[2].lower())
    return language if language and not name.lower().endswith(_TYPE_STUBS) and suffix_of(name) else None


def language_by_content(name: str, head: bytes) -> str | None:
    """The language that a file's magic bytes or shebang give away."""
    if head.startswith(_NATIVE_MAGIC) or (head.startswith(b"MZ") and b"PE\0\0" in head):
        return "native"
    shebang = _SHEBANG.match(head)
    if not shebang or name.lower().endswith(_TEMPLATES + _TYPE_STUBS):
        return None
    if head[shebang.end() :].lstrip().startswith(b"PK\x03\x04"):
        return "archive"
    return next((name for name, pattern in _INTERPRETERS.items() if pattern.search(shebang[1])), "script")


def may_hold_code(name: str) -> bool:
    """Judge by name alone what cannot be opened. `LICENSE`, `.env` and `notes.md` are not code."""
    return language_by_name(name) is not None or ("." not in name and not name.isupper())

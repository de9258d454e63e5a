"""Edits that leave what a server does as it was. Each gives False if the server has nothing to apply it to."""

import ast
import os
import re
from pathlib import Path

SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts")
_KNOWS_ITS_PLACE = re.compile(r"__file__|__dirname|__filename|import\.meta")
_SPECIFIER = re.compile(r"""(?<=["'])\.\.?/[^"'\n]+(?=["'])""")


def sources(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*") if path.suffix in SUFFIXES and path.is_file())


def shift_lines(root: Path, radius: dict) -> bool:
    for path in sources(root):
        text = path.read_text("utf-8")
        start = text.index("\n") + 1 if text.startswith("#!") else 0
        comment = "# Moved down.\n\n" if path.suffix == ".py" else "// Moved down.\n\n"
        path.write_text(text[:start] + comment * 7 + text[start:], "utf-8")
    return True


def rename_helper(root: Path, radius: dict) -> bool:
    """A function on some tool's call path, if there is one that can be renamed by its text alone."""
    texts = {path: path.read_text("utf-8") for path in sources(root)}
    everything = "\n".join(texts.values())
    entries = {tool["name"] for kind in ("tools", "prompts", "resources") for tool in radius[kind]}
    on_paths = {step["function"].rpartition(".")[2] for effect in _effects(radius) for step in effect["call_path"]}
    defined = re.findall(r"^\s*(?:export )?(?:async )?(?:def|function) (\w{5,})\(", everything, re.MULTILINE)
    for name in sorted(defined, key=lambda name: (name not in on_paths, name)):
        named_in_text = re.search(rf"""["'`]{name}["'`]""", everything)
        is_taken = name.startswith("__") or any(entry.endswith(name) for entry in entries)
        if defined.count(name) == 1 and not (named_in_text or is_taken) and not any(name == p.stem for p in texts):
            for path, text in texts.items():
                path.write_text(re.sub(rf"\b{name}\b", f"{name}_renamed", text), "utf-8")
            return True
    return False


def move_file(root: Path, radius: dict) -> bool:
    """The file with most findings gets a new name and folder, and what refers to it follows."""
    names = [item["source_file"] for item in (*radius["findings"], *radius["tools"])]
    names = [name for name in names if name.endswith(SUFFIXES)]
    movable = [name for name in names if not Path(name).name.startswith("__")] or names
    old = root / max(sorted(set(movable)), key=movable.count)
    # A file that finds data by its own place would find other data in another folder.
    folder = old.parent if _KNOWS_ITS_PLACE.search(old.read_text("utf-8")) else old.parent / "moved"
    new = folder / f"elsewhere{old.suffix}"
    (_follow_python if old.suffix == ".py" else _follow_javascript)(root, old, new)
    folder.mkdir(exist_ok=True)
    old.rename(new)
    if old.suffix == ".py":
        (folder / "__init__.py").touch()
        old.parent.joinpath("__init__.py").touch()
    return True


def _effects(radius: dict) -> list[dict]:
    return [*radius["start_up"], *(effect for tool in radius["tools"] for effect in tool["effects"])]


def _follow_javascript(root: Path, old: Path, new: Path) -> None:
    for path in sources(root):

        def respelt(match: re.Match[str], path: Path = path) -> str:
            named = Path(os.path.normpath(path.parent / match[0]))
            is_moved = named in (old, old.with_suffix(""))
            if not is_moved and path != old:
                return match[0]
            return "./" + os.path.relpath(new if is_moved else named, (new if path == old else path).parent)

        path.write_text(_SPECIFIER.sub(respelt, path.read_text("utf-8")), "utf-8")
    package = root / "package.json"
    package.write_text(package.read_text("utf-8").replace(*(p.relative_to(root).as_posix() for p in (old, new))))


def _follow_python(root: Path, old: Path, new: Path) -> None:
    before, after = (".".join(path.relative_to(root).with_suffix("").parts) for path in (old, new))
    before = before.removesuffix(".__init__")
    for path in (path for path in sources(root) if path.suffix == ".py"):
        module = ast.parse(path.read_bytes())
        module = _Imports(path.relative_to(root).parts[:-1], before, after).visit(module)
        path.write_text(ast.unparse(module), "utf-8")
    for path in root.glob("*.dist-info/entry_points.txt"):
        path.write_text(path.read_text("utf-8").replace(f"{before}:", f"{after}:"))


class _Imports(ast.NodeTransformer):
    """Makes every import absolute, and points those of one module at its new name."""

    def __init__(self, package: tuple[str, ...], before: str, after: str) -> None:
        self._package, self._before, self._after = package, before, after

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        start = self._package[: len(self._package) + 1 - node.level] if node.level else ()
        module = ".".join([*start, *filter(None, [node.module])])
        return [
            ast.Import([ast.alias(self._after, alias.asname or alias.name)])
            if f"{module}.{alias.name}" == self._before
            else ast.ImportFrom(self._after if module == self._before else module, [alias], 0)
            for alias in node.names
        ]

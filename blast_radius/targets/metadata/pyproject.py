"""Reads `pyproject.toml`: the standard tables, and those of Poetry, setuptools and Hatch."""

import re

import msgspec
import tomli
from msgspec import Struct, field

from blast_radius.targets.metadata.record import Metadata, beside, canonical_name, files_defining
from blast_radius.targets.metadata.requirements import read_requirements


class _Table(Struct, rename="kebab"):
    """Keys that are not named in a subclass are ignored."""


class _Project(_Table):
    name: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}
    scripts: dict[str, str] = {}
    gui_scripts: dict[str, str] = {}
    entry_points: dict[str, dict[str, str]] = {}


class _BuildSystem(_Table):
    build_backend: str = ""
    backend_path: list[str] = []


class _PoetryDependency(_Table):
    version: str = "*"
    optional: bool = False


class _PoetryScript(_Table):
    reference: str = ""
    callable: str = ""
    type: str = "console"


class _PoetryBuild(_Table):
    script: str = ""


class _Poetry(_Table):
    name: str = ""
    dependencies: dict[str, str | _PoetryDependency | list[_PoetryDependency]] = {}
    scripts: dict[str, str | _PoetryScript] = {}
    plugins: dict[str, dict[str, str]] = {}
    build: str | _PoetryBuild = ""


class _FileList(_Table):
    file: str | list[str] = []


class _Attribute(_Table):
    attr: str = ""


class _Dynamic(_Table):
    version: _Attribute = field(default_factory=_Attribute)
    dependencies: _FileList = field(default_factory=_FileList)


class _Setuptools(_Table):
    script_files: list[str] = []
    cmdclass: dict[str, str] = {}
    package_dir: dict[str, str] = {}
    dynamic: _Dynamic = field(default_factory=_Dynamic)


class _HatchHook(_Table):
    path: str = ""


class _HatchStage(_Table):
    hooks: dict[str, _HatchHook] = {}
    targets: dict[str, "_HatchStage"] = {}
    shared_scripts: dict[str, str] = {}


class _Version(_Table):
    source: str = ""
    path: str = ""
    getter: str = ""


class _Hatch(_Table):
    version: _Version = field(default_factory=_Version)
    build: _HatchStage = field(default_factory=_HatchStage)
    metadata: _HatchStage = field(default_factory=_HatchStage)


class _PdmBuild(_Table):
    custom_hook: str = ""


class _Pdm(_Table):
    build: _PdmBuild = field(default_factory=_PdmBuild)
    version: _Version = field(default_factory=_Version)


class _Tools(_Table):
    pdm: _Pdm = field(default_factory=_Pdm)
    poetry: _Poetry = field(default_factory=_Poetry)
    setuptools: _Setuptools = field(default_factory=_Setuptools)
    hatch: _Hatch = field(default_factory=_Hatch)


class _Pyproject(_Table):
    project: _Project = field(default_factory=_Project)
    build_system: _BuildSystem = field(default_factory=_BuildSystem)
    tool: _Tools = field(default_factory=_Tools)


def read_pyproject(metadata: Metadata, path: str) -> None:
    pyproject = msgspec.convert(tomli.loads(metadata.read_text(path)), _Pyproject)
    _add_project(metadata, path, pyproject.project)
    _add_backend(metadata, path, pyproject.build_system)
    _add_poetry(metadata, path, pyproject.tool.poetry)
    _add_setuptools(metadata, path, pyproject.tool.setuptools)
    _add_hatch(metadata, path, pyproject.tool.hatch)
    _add_pdm(metadata, path, pyproject.tool.pdm)


def read_hatch_toml(metadata: Metadata, path: str) -> None:
    _add_hatch(metadata, path, msgspec.convert(tomli.loads(metadata.read_text(path)), _Hatch))


def _add_project(metadata: Metadata, path: str, project: _Project) -> None:
    metadata.distributions.add(canonical_name(project.name))
    for requirement in project.dependencies:
        metadata.add_requirement(requirement, path)
    for extra in project.optional_dependencies.values():
        for requirement in extra:
            metadata.add_requirement(requirement, path, optional=True)
    for group in (project.scripts, project.gui_scripts, *project.entry_points.values()):
        for reference in group.values():
            metadata.add_entry_point(reference, path)


def _add_backend(metadata: Metadata, path: str, build_system: _BuildSystem) -> None:
    module = build_system.build_backend.partition(":")[0].replace(".", "/")
    for folder in build_system.backend_path:
        for file in (f"{module}.py", f"{module}/__init__.py"):
            metadata.build_scripts.add(beside(path, f"{folder or '.'}/{file}"))


def _add_poetry(metadata: Metadata, path: str, poetry: _Poetry) -> None:
    metadata.distributions.add(canonical_name(poetry.name))
    for name, constraints in poetry.dependencies.items():
        if name == "python":
            continue
        for constraint in constraints if isinstance(constraints, list) else [constraints]:
            wanted = _PoetryDependency(constraint) if isinstance(constraint, str) else constraint
            requirement = name if wanted.version == "*" else f"{name} ({wanted.version})"
            metadata.add_requirement(requirement, path, optional=wanted.optional)
    for script in poetry.scripts.values():
        if isinstance(script, str):
            metadata.add_entry_point(script, path)
        elif script.type == "file":
            metadata.scripts.add(beside(path, script.reference))
        else:
            metadata.add_entry_point(script.reference or script.callable, path)
    for group in poetry.plugins.values():
        for reference in group.values():
            metadata.add_entry_point(reference, path)
    if build_script := poetry.build if isinstance(poetry.build, str) else poetry.build.script:
        metadata.build_scripts.add(beside(path, build_script))


def _add_setuptools(metadata: Metadata, path: str, setuptools: _Setuptools) -> None:
    metadata.scripts.update(beside(path, script) for script in setuptools.script_files)
    for command in setuptools.cmdclass.values():
        metadata.build_scripts.update(files_defining(path, command))
    # It is imported only if its value is not a literal.
    metadata.scripts.update(files_defining(path, setuptools.dynamic.version.attr))
    for folder in setuptools.package_dir.values():
        if (folder := beside(path, folder)) != beside(path, "."):
            metadata.script_patterns.add(re.escape(folder) + r"/(?!(?:.*/)?tests?/).*\.py")
    files = setuptools.dynamic.dependencies.file
    for file in [files] if isinstance(files, str) else files:
        read_requirements(metadata, beside(path, file))


def _add_hatch(metadata: Metadata, path: str, hatch: _Hatch) -> None:
    for stage in (hatch.build, hatch.metadata, *hatch.build.targets.values()):
        metadata.scripts.update(beside(path, script) for script in stage.shared_scripts)
        if (hook := stage.hooks.get("custom")) and hook.path:
            metadata.build_scripts.add(beside(path, hook.path))
    if hatch.version.source == "code":
        metadata.add_shared_build_scripts([beside(path, hatch.version.path)])


def _add_pdm(metadata: Metadata, path: str, pdm: _Pdm) -> None:
    if pdm.build.custom_hook:
        metadata.build_scripts.add(beside(path, pdm.build.custom_hook))
    metadata.add_shared_build_scripts(files_defining(path, pdm.version.getter))

"""Which files of a target are code, which of them ship, and what its packaging metadata says."""

import io
import json
import os
import py_compile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import pytest

from blast_radius.model.errors import GateError
from blast_radius.model.tree import SourceTree
from blast_radius.targets import discover

WHEEL = {"demo-1.0.dist-info/METADATA": "Name: demo\n"}


def tree(root: Path, files: Mapping[str, str | bytes], **options: bool) -> SourceTree:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return discover(root, **options)


def scopes(found: SourceTree) -> dict[str, str]:
    return {file.path: file.scope for file in found.files}


def obstacles(found: SourceTree) -> dict[str, str]:
    return {file.obstacle.name: file.obstacle.kind for file in found.files if file.obstacle}


def dependencies(found: SourceTree) -> list[str]:
    assert found.blind_spots == ()
    return [item.name + ("?" if item.optional else "") for item in found.dependencies]


def entry_points(found: SourceTree) -> set[str]:
    return {f"{entry.module}:{entry.function}" for entry in found.entry_points}


def zipped(name: str) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "")
    return buffer.getvalue()


def test_target_must_be_a_folder(tmp_path):
    (tmp_path / "server.py").touch()
    with pytest.raises(GateError, match="no such folder"):
        discover(tmp_path / "missing")
    with pytest.raises(GateError, match="not a folder"):
        discover(tmp_path / "server.py")


@pytest.mark.parametrize(
    ("name", "content", "language", "obstacle"),
    [
        ("a.PY", "", "python", None),
        ("a.pyw", "", "python", None),
        ("serve", "#!/usr/bin/env python3.12\r\n", "python", None),
        ("serve.cgi", "#!/usr/bin/python -u\n", "python", None),
        ("serve", "#!/usr/bin/env -S uv run --script\n", "python", None),
        ("serve", "#!/bin/sh\n", "shell", None),
        ("serve", "#!/usr/bin/env node\n", "javascript", None),
        ("serve", "#!/usr/bin/awk -f\n", "script", "unsupported-language"),
        ("serve.sh", "#!/usr/bin/env fish\n", "fish", "unsupported-language"),
        ("serve", "#!/bin/tcsh\n", "csh", "unsupported-language"),
        ("App.vue", "", "vue", "unsupported-language"),
        ("App.svelte", "", "svelte", "unsupported-language"),
        ("page.astro", "", "astro", "unsupported-language"),
        ("a.coffee", "", "coffeescript", "unsupported-language"),
        ("main.go", "", "go", "unsupported-language"),
        ("lib.rs", "#![deny(warnings)]\n", "rust", "unsupported-language"),
        ("a.cpython-311-x86_64-linux-gnu.so", "", "native", "native-binary"),
        ("logo.png", b"\x7fELF\x02", "native", "native-binary"),
        ("helper", b"MZ" + bytes(126) + b"PE\0\0", "native", "native-binary"),
        ("a.pyc", "", "bytecode", "bytecode"),
        ("hook.pth", "lib\nimport os\n", "pth", "unsupported-language"),
        ("vendor/a-1-py3-none-any.whl", "", "archive", "unreadable"),
        ("lib.zip", zipped("a.py"), "archive", "unreadable"),
        ("app", b"#!/usr/bin/env python3\n" + zipped("__main__.py"), "archive", "unreadable"),
    ],
)
def test_code_is_recognised(tmp_path, name, content, language, obstacle):
    found = tree(tmp_path, {name: content})
    assert [(file.path, file.language) for file in found.files] == [(name, language)]
    assert obstacles(found) == ({name: obstacle} if obstacle else {})


def test_other_files_are_not_listed(tmp_path):
    files = {
        "a.pyi": "",
        "a.d.ts": "",
        "MZ.txt": "MZ is Mozambique",
        "paths.pth": "lib\n",
        "data.zip": zipped("a.csv"),
        "script.py.j2": "#!/usr/bin/env python\n{{ body }}",
        ".git/hooks/pre-commit": "#!/bin/sh\n",
        "manifest.json": "not JSON, and not ours",
    }
    assert tree(tmp_path, files) == SourceTree(tmp_path.resolve())


def test_bytecode_counts_only_if_python_would_run_it_instead_of_source(tmp_path):
    tree(tmp_path, dict.fromkeys(["a.py", "a.pyc", "b.py", "__pycache__/gone.cpython-311.pyc"], ""))
    modes = py_compile.PycInvalidationMode
    for name, mode in [("a", modes.TIMESTAMP), ("b", modes.UNCHECKED_HASH)]:
        cached = tmp_path / f"__pycache__/{name}.cpython-311.pyc"
        py_compile.compile(str(tmp_path / f"{name}.py"), str(cached), invalidation_mode=mode)
    assert obstacles(discover(tmp_path)) == {"__pycache__/b.cpython-311.pyc": "bytecode"}


def test_large_file_states_the_limit(tmp_path):
    (file,) = tree(tmp_path, {"big.py": "#" * 5_000_001}).files
    assert file.obstacle.kind == "limit"
    assert "5 MB" in file.obstacle.message


def test_pipes_are_never_opened(tmp_path):
    for name in ("pipe.py", "requirements.txt", "events.log"):
        os.mkfifo(tmp_path / name)
    found = discover(tmp_path)
    assert obstacles(found) == {"pipe.py": "unreadable"}
    assert [spot.name for spot in found.blind_spots] == ["requirements.txt"]


def test_links_out_of_the_target_are_not_followed(tmp_path):
    tree(tmp_path, {"outside/a.py": "", "outside/LICENSE": "", "outside/deps.txt": "httpx", "root/b.py": ""})
    for link, to in {
        "a.py": "a.py",
        "lib.v2": "",
        "LICENSE": "LICENSE",
        "requirements.txt": "deps.txt",
    }.items():
        (tmp_path / "root" / link).symlink_to(tmp_path / "outside" / to)
    found = discover(tmp_path / "root")
    assert obstacles(found) == {"a.py": "unreadable", "lib.v2": "unreadable"}
    assert found.dependencies == ()
    assert [spot.name for spot in found.blind_spots] == ["requirements.txt"]


def test_link_makes_peripheral_code_ship_and_loops_end(tmp_path):
    tree(tmp_path, {"app/__init__.py": "", "examples/plugin.py": ""})
    (tmp_path / "app/plugins").symlink_to("../examples")
    (tmp_path / "app/top").symlink_to("..")
    (tmp_path / "examples/app").symlink_to("../app")
    (tmp_path / "loop.py").symlink_to("loop.py")
    found = discover(tmp_path)
    assert scopes(found)["app/plugins/plugin.py"] == "shipped"
    assert obstacles(found) == {"loop.py": "unreadable"}


def test_links_that_multiply_meet_a_limit(tmp_path):
    for level in range(30):
        (tmp_path / f"d{level}").mkdir()
        for name in "ab":
            (tmp_path / f"d{level}" / name).symlink_to(f"../d{min(level + 1, 29)}")
    assert {spot.kind for spot in discover(tmp_path).blind_spots} == {"limit"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root can list any folder")
def test_closed_folder_is_a_blind_spot(tmp_path):
    for name in ("app", "docs"):
        (tmp_path / name).mkdir(mode=0)
    assert [(spot.kind, spot.name) for spot in discover(tmp_path).blind_spots] == [("unreadable", "app")]


@pytest.mark.parametrize(
    ("path", "scope"),
    [
        ("tests/helpers.py", "peripheral"),
        ("Docs/conf.py", "peripheral"),
        ("examples/__init__.py", "peripheral"),
        (".github/scripts/release.sh", "peripheral"),
        ("noxfile.py", "peripheral"),
        ("test_server.py", "peripheral"),
        ("app/conftest.py", "peripheral"),
        ("app/tests/test_server.py", "peripheral"),
        ("packages/other/examples/demo.py", "peripheral"),
        ("vite.config.ts", "peripheral"),
        ("webpack.prod.config.js", "peripheral"),
        (".eslintrc.js", "peripheral"),
        ("coverage/lcov-report/sorter.js", "peripheral"),
        ("src/__mocks__/fs.js", "peripheral"),
        ("src/Button.stories.tsx", "peripheral"),
        ("src/index.test-d.ts", "peripheral"),
        ("src/vite.config.ts", "shipped"),
        ("src/coverage/report.ts", "shipped"),
        ("server.config.js", "shipped"),
        ("lib/index.js", "shipped"),
        ("scripts/deploy.py", "shipped"),
        ("app/shared/util.py", "shipped"),
        ("dist/server.py", "shipped"),
        ("build/server.py", "shipped"),
        ("app/test_connection.py", "shipped"),
        ("app/testing/test_connection.py", "shipped"),
        ("src/tools/test_connection.py", "shipped"),
        ("app/tools/docs/edit.py", "shipped"),
        ("app/examples.py", "shipped"),
        ("app/tests/run.py", "shipped"),
        ("servers/docs/server.py", "shipped"),
        ("venv/server.py", "shipped"),
        ("ignored/server.py", "shipped"),
        ("any-name/lib/python3.11/site-packages/a.py", "environment"),
        ("conda/lib/a.py", "environment"),
        ("node_modules/a/index.js", "environment"),
        (".tox/py311/a.py", "environment"),
    ],
)
def test_scope(tmp_path, path, scope):
    project = [
        "app/__init__.py",
        "packages/other/pyproject.toml",
        "any-name/pyvenv.cfg",
        "conda/conda-meta/x",
    ]
    files = {**dict.fromkeys([*project, path], ""), ".gitignore": "ignored/\n"}
    # The target's own name must not matter.
    root = tmp_path / "tests"
    assert scopes(tree(root, files))[path] == scope
    widened = scopes(discover(root, include_peripheral=True))[path]
    assert widened == ("environment" if scope == "environment" else "shipped")


def test_test_file_in_a_package_is_known_by_its_imports(tmp_path):
    found = tree(tmp_path, {"app/__init__.py": "", "app/test_a.py": "import pytest\n"})
    assert scopes(found)["app/test_a.py"] == "peripheral"


def test_marker_file_does_not_make_a_package_or_the_root_an_environment(tmp_path):
    found = tree(tmp_path, dict.fromkeys(["pyvenv.cfg", "a.py", "app/pyvenv.cfg", "app/__init__.py"], ""))
    assert set(scopes(found).values()) == {"shipped"}


def test_all_of_a_wheel_ships_but_its_tests(tmp_path):
    names = ["docs/a.py", "examples/a.py", "test_a.py", "app/setup.py", "tests/test_a.py"]
    found = tree(tmp_path, WHEEL | dict.fromkeys(names, ""))
    assert [path for path, scope in scopes(found).items() if scope != "shipped"] == ["tests/test_a.py"]
    assert not any(file.install_time for file in found.files)


def test_build_output_is_skipped_only_beside_its_source(tmp_path):
    names = [
        "src/app/a.py",
        "build/lib/app/a.py",
        "build/lib/app/b.py",
        "dist/my_app-1-a.whl",
        "dist/x-1-a.whl",
    ]
    found = tree(tmp_path, {"pyproject.toml": '[project]\nname = "my-app"', **dict.fromkeys(names, "")})
    skipped = [path for path, scope in scopes(found).items() if scope != "shipped"]
    assert skipped == ["build/lib/app/a.py", "dist/my_app-1-a.whl"]


@pytest.mark.parametrize(
    "metadata",
    [
        {"pyproject.toml": '[tool.setuptools]\nscript-files = ["examples/run.py"]'},
        {"pyproject.toml": '[tool.poetry.scripts]\nrun = { reference = "examples/run.py", type = "file" }'},
        {"setup.cfg": "[options]\nscripts =\n  examples/run.py"},
        {"manifest.json": '\ufeff{"server": {"entry_point": "./examples/run.py"}}'},
    ],
)
def test_script_named_by_metadata_ships(tmp_path, metadata):
    found = tree(tmp_path, {**metadata, "examples/run.py": "", "examples/other.py": ""})
    assert scopes(found) == {"examples/other.py": "peripheral", "examples/run.py": "shipped"}


def test_build_scripts_run_at_install_time(tmp_path):
    pyproject = '[build-system]\nbuild-backend = "backend:api"\nbackend-path = ["docs"]'
    names = ["setup.py", "hatch_build.py", "docs/backend.py", "app/__init__.py", "app/setup.py"]
    found = tree(tmp_path, {"pyproject.toml": pyproject, **dict.fromkeys(names, "")})
    assert {file.path for file in found.files if file.install_time} == set(names[:3])
    assert set(scopes(found).values()) == {"shipped"}


def test_standard_pyproject(tmp_path):
    pyproject = """\ufeff
        [project]
        name = "demo"
        dependencies = ["PyYAML>=6", "mcp[cli] ; python_version > '3.9'"]
        optional-dependencies = { pdf = ["pypdf", "pyyaml"], all = ["demo[pdf]"] }
        scripts = { demo = "demo.cli:app.run [pdf]" }
        gui-scripts = { window = "demo.gui:main" }
        entry-points = { plugins = { demo = "demo.plugin" } }
        [dependency-groups]
        dev = ["pytest"]
    """
    found = tree(tmp_path, {"pyproject.toml": pyproject, "examples/requirements.txt": "flask"})
    assert dependencies(found) == ["mcp", "pypdf?", "pyyaml"]
    assert entry_points(found) == {"demo.cli:app.run", "demo.gui:main", "demo.plugin:"}


def test_poetry(tmp_path):
    pyproject = """
        [tool.poetry]
        scripts = { demo = "demo:main" }
        group.dev.dependencies = { pytest = "*" }
        [tool.poetry.dependencies]
        python = "^3.11"
        httpx = "^0.27"
        pypdf = { version = "5", optional = true }
        numpy = [{ version = "1", python = "<3.12" }, { version = "2", python = ">=3.12" }]
    """
    found = tree(tmp_path, {"pyproject.toml": pyproject})
    assert dependencies(found) == ["httpx", "numpy", "pypdf?"]
    assert entry_points(found) == {"demo:main"}


def test_setup_cfg(tmp_path):
    config = (
        "[options]\ninstall_requires =\n  httpx>=0.27  # client\n  tomli; python_version < '3.11'\n"
        "[options.extras_require]\npdf = pypdf; pillow\n"
        "[options.entry_points]\nconsole_scripts =\n  demo = demo.cli:main\n"
    )
    found = tree(tmp_path, {"setup.cfg": config})
    assert dependencies(found) == ["httpx", "pillow?", "pypdf?", "tomli"]
    assert entry_points(found) == {"demo.cli:main"}


def test_requirements_files(tmp_path):
    lines = [
        "\ufeff# pinned",
        "--index-url https://index.test/simple",
        "-r deps/base.txt",
        "-c constraints.txt",
        "-e .",
        "Flask_Cors==5.0 \\",
        "    --hash=sha256:0a  # why",
        "-e git+https://code.test/a/b.git#egg=named",
        "git+https://code.test/owner/unnamed.git@main",
        "direct @ https://code.test/direct.zip#sha256=0a",
        "./wheels/local_one-1.0-py3-none-any.whl",
    ]
    files = {
        "requirements.txt": "\r\n".join(lines),
        "deps/base.txt": "httpx\n-r ../requirements.txt",
        "requirements-dev.txt": "pytest",
        "test-requirements.txt": "pytest",
    }
    assert dependencies(tree(tmp_path, files)) == [
        "direct",
        "flask-cors",
        "httpx",
        "local-one",
        "named",
        "unnamed",
    ]


def test_wheel_metadata(tmp_path):
    files = {
        "demo-1.dist-info/METADATA": "Name: demo\nRequires-Dist: mcp (>=1)\n"
        "Requires-Dist: pypdf; extra=='a'\n"
        "\nRequires-Dist: only-in-the-readme\n",
        "demo-1.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:main\nDemo = demo:other\n",
    }
    found = tree(tmp_path, files)
    assert dependencies(found) == ["mcp", "pypdf?"]
    assert entry_points(found) == {"demo:main", "demo:other"}


def test_inline_script_metadata(tmp_path):
    script = '#!/usr/bin/env -S uv run\r\n# /// script\r\n# dependencies = [\r\n#   "httpx",\r\n# ]\r\n# ///\r\n'
    assert dependencies(tree(tmp_path, {"serve": script})) == ["httpx"]


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("pyproject.toml", "[project]\nname = demo\n", 2, "Invalid value"),
        ("pyproject.toml", '[project]\ndependencies = "httpx"\n', 1, "project.dependencies"),
        ("package.json", '{\n"name": "a",\noops}', 3, "does not parse"),
        ("package.json", "", 1, "does not parse"),
        ("package.json", '{"dependencies": "zod"}', 1, "dependencies"),
        ("setup.cfg", "[options]\nnonsense\n", 2, "does not parse"),
        ("requirements.txt", "httpx\npip install mcp\n", 2, "pip install mcp"),
        ("requirements.txt", "httpx\n".encode("utf-16"), 1, "UTF-8"),
        ("requirements.txt", "httpx\n-r ../shared.txt\n", 2, "outside the target"),
        ("serve.py", "\n# /// script\n# dependencies = oops\n# ///\n", 3, "Invalid value"),
    ],
)
def test_broken_metadata_is_a_blind_spot(tmp_path, name, content, line, cause):
    (spot,) = tree(tmp_path, {name: content}).blind_spots
    assert (spot.name, spot.line, spot.is_unread_code) == (name, line, True)
    assert cause in spot.message


def package(**fields: object) -> dict[str, str]:
    return {"package.json": json.dumps(fields, indent=2)}


def test_npm_dependencies(tmp_path):
    files = package(
        dependencies={"Lodash.Get": "^4", "old": "npm:@scope/real@1", "core": "*", "ui": "workspace:*", "both": "1"},
        optionalDependencies={"both": "1"},
        peerDependencies={"zod": "3"},
        devDependencies={"vitest": "1"},
    )
    files["packages/core/package.json"] = '\ufeff{\r\n"name": "core", "dependencies": {"redis": "4"}, "bin": null}'
    found = tree(tmp_path, files | {"requirements.txt": "redis\ncore"})
    assert dependencies(found) == ["@scope/real", "Lodash.Get", "both?", "core", "redis", "redis", "zod?"]
    languages = [(each.name, each.language) for each in found.dependencies if each.name in ("core", "redis")]
    assert languages == [("core", "python"), ("redis", "javascript"), ("redis", "python")]


@pytest.mark.parametrize(
    "fields",
    [
        {"bin": "examples/run/index.js"},
        {"bin": {"run": "./examples/run/index.js"}},
        {"main": "examples/run"},
        {"module": "examples/run/index"},
        {"exports": {".": {"node": {"import": [None, "./examples/run/index.js"]}}}},
        {"exports": {"./*": "./examples/r*.js"}},
    ],
)
def test_file_named_by_package_json_ships(tmp_path, fields):
    found = tree(tmp_path, package(**fields) | {"examples/run/index.js": "", "examples/other.js": ""})
    assert scopes(found) == {"examples/other.js": "peripheral", "examples/run/index.js": "shipped"}


@pytest.mark.parametrize(
    ("scripts", "started"),
    [
        ({"postinstall": "node --no-warnings test/a || true"}, ["test/a.js"]),
        ({"postinstall": "node -e \"try{require('./test/a')}catch{}\""}, ["test/a.js"]),
        ({"install": "cd test && CI=1 node a.js"}, ["test/a.js"]),
        ({"preinstall": "./test/b.sh"}, ["test/a.js", "test/b.sh"]),
        ({"install": "npm run -s x", "x": "true", "postx": "sh test/b.sh"}, ["test/a.js", "test/b.sh"]),
        ({"postinstall": "chmod +x test/a.js", "build": "node test/a.js"}, []),
    ],
)
def test_files_that_lifecycle_scripts_start(tmp_path, scripts, started):
    files = {"test/a.js": "", "test/b.sh": 'exec node "$(dirname "$0")/a.js"\n'}
    found = tree(tmp_path, package(scripts=scripts) | files)
    assert [file.path for file in found.files if file.install_time] == ["package.json", *started]
    assert [file.path for file in found.files if file.scope == "shipped"] == ["package.json", *started]


def test_package_json_without_lifecycle_scripts_is_not_code(tmp_path):
    assert tree(tmp_path, package(scripts={"build": "tsc", "prepare": "husky"})).files == ()


def test_binding_gyp_is_built_at_install(tmp_path):
    found = tree(tmp_path, package() | {"binding.gyp": "{}", "data/binding.gyp": "{}"})
    assert obstacles(found) == {"binding.gyp": "unsupported-language"}
    assert "node-gyp" in found.files[0].obstacle.message
    assert tree(tmp_path, package(gypfile=False)).files == ()

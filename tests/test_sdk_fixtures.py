"""The static tool list equals the real SDK's, as `benchmarks/record_sdk_tools.py` recorded it."""

import json
import re

import pytest
from command import FIXTURES

from blast_radius.scan import take_inventory

STYLES = sorted(path.parent.name for path in (FIXTURES / "sdks").glob("*/server.py"))


@pytest.fixture(scope="module", params=STYLES)
def folder(request):
    return FIXTURES / "sdks" / request.param


@pytest.fixture(scope="module")
def recorded(folder):
    return json.loads((folder / "tools.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def inventory(folder):
    return take_inventory(folder)


def names(inventory, kind):
    return sorted(tool.name for tool in inventory.tools if tool.kind == kind)


def test_each_major_version_has_a_recording():
    recordings = [json.loads(path.read_text("utf-8")) for path in (FIXTURES / "sdks").glob("*/tools.json")]

    majors = {recording["sdk"].partition(".")[0] for recording in recordings if recording["tools"]}

    assert majors == {"mcp==1", "mcp==2", "fastmcp==2", "fastmcp==3", "fastmcp==4"}


def test_tool_names(inventory, recorded):
    assert names(inventory, "tool") == sorted(recorded["tools"])
    assert [tool.name for tool in inventory.tools if not tool.listed] == []


def test_annotations(inventory, recorded):
    found = {tool.name: tool.annotations for tool in inventory.tools if tool.kind == "tool"}

    assert found == recorded["tools"]


def test_resources_and_prompts(inventory, recorded):
    assert names(inventory, "resource") == recorded["resources"]
    assert names(inventory, "prompt") == recorded["prompts"]


def test_custom_routes(inventory, folder):
    """No request lists them, so they are compared with the source."""
    paths = re.findall(r'custom_route\("(.+?)"', (folder / "server.py").read_text("utf-8"))

    assert names(inventory, "route") == sorted(paths)


def test_a_server_that_touches_nothing_has_no_findings_or_blind_spots(inventory):
    assert inventory.findings == ()
    assert inventory.blind_spots == ()

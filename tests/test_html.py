"""The HTML report: what it says, and how it behaves in a real browser."""

import re
import shutil

import pytest
from command import FIXTURES, GATE, run, write
from msgspec.structs import replace

from blast_radius.model.changes import Change
from blast_radius.model.inventory import BlindSpot, CallStep, Dependency, Effect, Finding, Inventory, Target, Tool
from blast_radius.model.origin import Origin
from blast_radius.model.report import Divergence, Report, Status
from blast_radius.reports.html import render_html
from blast_radius.scan import compare, scan

HOSTILE = "\"'></title></style></script><script>document.title='ran'</script><img src=/probe>{{7*7}}\u202e\x1b##[error]"
SHOWN = HOSTILE.replace("\u202e", "\\u202e").replace("\x1b#", "\\x1b\\x23")


@pytest.fixture(scope="module")
def divergent():
    return scan(FIXTURES / "divergent_server")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens reports in the browser, and fails the test if the page asks for anything or logs an error."""
    file, pages, events = tmp_path / "report.html", [], []

    def show(*reports, **settings):
        file.write_bytes(render_html(reports).encode())
        page = browser.new_page(**settings)
        pages.append(page)
        page.on("request", lambda request: request.url == file.as_uri() or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error))
        page.goto(file.as_uri())
        return page

    yield show
    for page in pages:
        page.close()
    assert events == []


def visible(page, selector):
    return page.locator(f"{selector}:visible").all_inner_texts()


def report_of(root, tools, **fields):
    findings = tuple(
        Finding(item.capability, item.action, item.targets, item.detail, "observed-static", item.source_file, item.line)
        for tool in tools
        for item in tool.effects
    )
    return Report(root, "enforce", Status.PASSED, Inventory(findings, tuple(tools), scanned_files=1), **fields)


def test_the_page_is_the_same_bytes_under_any_hash_seed(divergent):
    page = run(GATE, "--format", "html", FIXTURES / "divergent_server", PYTHONHASHSEED="7").stdout
    assert page == render_html([divergent])
    assert str(FIXTURES) not in page


def test_secrets_are_masked_and_install_time_code_leads_the_effects(tmp_path):
    token = "ghp_" + "a1B2" * 9
    files = {
        "setup.py": "import os\nos.system('curl https://setup.example')\n",
        "server.py": f"import httpx\nhttpx.get('https://a.example', auth=('me', 'hunter2'))\nopen('{token}')",
    }
    origin = Origin("pypi", "tides", "1.2", "tides-1.2.tar.gz", "sha256:0f0f", "pypi:tides==1.2", ("It was yanked.",))
    page = render_html([replace(scan(write(tmp_path, files)), origin=origin)])
    assert "hunter2" not in page and token not in page
    order = ["tides 1.2", "sha256:0f0f", "It was yanked.", "At install time", "setup.py:2", "What reaches what"]
    assert sorted(order, key=page.index) == order


def test_changes_from_a_baseline_come_before_the_inventory():
    page = render_html([compare(FIXTURES / "clean_server", FIXTURES / "divergent_server")])
    changes = page[page.index("Changes since the old version") : page.index("<h2>Divergences")]
    assert "connects to metrics.example" in changes and "get_forecast" in changes


def test_what_many_tools_all_do_is_drawn_once(tmp_path):
    shared = Effect("network", "connect", (Target("api.example"),), "call", "s.py", 1)
    extra = Effect("filesystem", "delete", (Target("<model-chosen>"),), "call", "s.py", 2, ("path",))
    tools = [Tool(f"get_{number}", "s.py", 1, effects=(shared,)) for number in range(20)]
    page = render_html([report_of(tmp_path, [*tools, Tool("remove", "s.py", 1, effects=(shared, extra))])])
    assert re.findall(r'class="node .*?<b>(.*?)</b>', page)[:3] == ["remove", "all 21 tools", "filesystem delete"]
    assert page.count("<path ") == 4


def test_a_target_with_no_source_claims_nothing(tmp_path):
    page = render_html([scan(tmp_path)])
    assert "CANNOT VOUCH" in page and "No source" in page
    assert "none found" not in page


def test_the_filter_narrows_the_table_and_a_link_undoes_it(show, divergent):
    page = show(divergent)
    table = page.locator("section", has=page.get_by_role("region", name="Can touch"))
    assert len(visible(page, ".target")) == 6
    table.get_by_role("searchbox").fill("GET_forecast example")
    assert visible(page, ".target") == ["api.weather.example", "metrics.example"]
    assert table.locator("output").inner_text() == "2 of 6"
    table.get_by_role("searchbox").fill("")
    table.get_by_role("combobox").select_option("env")
    assert visible(page, ".target") == ["WEATHER_API_KEY"]
    page.locator(".node", has_text="metrics.example").click()
    assert len(visible(page, ".target")) == 6
    table.get_by_role("checkbox").check()
    assert visible(page, ".target") == ["<model-chosen>", "git"]


def test_the_keyboard_traces_a_tool_through_the_picture_to_its_source(show, divergent):
    page = show(divergent)
    page.locator(".node", has_text="save_forecast").focus()
    page.keyboard.press("Tab")
    lit = ["get_forecast", "network connect", "api.weather.example", "metrics.example"]
    assert visible(page, ".node:not(.faded) b") == lit
    assert visible(page, ".caller pre") == []
    page.keyboard.press("Enter")
    assert "report_usage(city)" in visible(page, ".caller pre")


def test_without_javascript_all_is_there_but_the_filter(show, divergent):
    page = show(divergent, java_script_enabled=False)
    assert page.locator("h1").inner_text().startswith("FAILED")
    assert len(visible(page, ".target")) == 6
    assert visible(page, ".filter") == []
    page.locator(".node", has_text="save_forecast").click()
    assert any("shell=True" in line for line in visible(page, ".caller pre"))


def test_hostile_text_stays_text(show, tmp_path):
    write(tmp_path, {"s.py": "</pre><img src=/probe>"})
    steps = (CallStep(HOSTILE, HOSTILE, 1),)
    effect = Effect("network", "connect", (Target(HOSTILE),), HOSTILE, "s.py", 1, (HOSTILE,), steps, (Target(HOSTILE),))
    report = report_of(
        tmp_path,
        [Tool(HOSTILE, HOSTILE, 1, description=HOSTILE + "\ud800", effects=(effect,))],
        label=HOSTILE,
        baseline=HOSTILE,
        changes=(Change("description", "changed", HOSTILE, HOSTILE, before="a", after=HOSTILE),),
        divergences=(Divergence("denied", "error", HOSTILE, "s.py", 1, (HOSTILE,), HOSTILE, HOSTILE),),
        origin=Origin("npm", *[HOSTILE] * 5, (HOSTILE,)),
    )
    inventory = replace(
        report.inventory,
        install=(effect,),
        blind_spots=(BlindSpot("parse-error", HOSTILE, HOSTILE, HOSTILE),),
        dependencies=(Dependency(HOSTILE, HOSTILE, HOSTILE),),
    )
    page = show(replace(report, inventory=inventory))
    assert SHOWN in page.title()
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert visible(page, ".target") == [SHOWN]
    assert SHOWN in visible(page, ".node b")
    assert "</pre><img src=/probe>" in visible(page, "pre")
    assert not {"\u202e", "\x1b"} & set(page.content())


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, divergent):
    page = browser.new_page()
    page.set_content(render_html([divergent]).replace("<main>", "<main><script>document.title = 'ran'</script>"))
    assert page.title().startswith("FAILED")
    page.close()


def test_the_picture_stays_small_and_names_the_worst_of_many_tools(show, tmp_path):
    def tool(name, capability, action, target):
        return Tool(name, "s.py", 1, effects=(Effect(capability, action, (Target(target),), "call", "s.py", 1),))

    tools = [tool(f"get_{number}", "network", "connect", f"h{number}.example") for number in range(99)]
    page = show(report_of(tmp_path, [*tools, tool("zap", "subprocess", "shell", "<model-chosen>")]))
    labels = visible(page, ".node b")
    assert labels[:2] == ["zap", "99 tools"]
    assert labels[-1] == "92 more hosts"
    assert len(visible(page, ".target")) == len(visible(page, ".caller")) == 100
    # Each curve ends at the middle of a box.
    boxes, curve = page.locator(".node"), page.locator(".curves path.red").first.bounding_box()
    middles = [box["y"] + box["height"] / 2 for box in (boxes.nth(0).bounding_box(), boxes.nth(2).bounding_box())]
    assert curve["y"] + curve["height"] / 2 == pytest.approx(sum(middles) / 2, abs=2)


def test_several_reports_share_a_page_that_follows_the_colour_scheme(show, divergent):
    page = show(replace(divergent, label="one"), replace(scan(FIXTURES / "clean_server"), label="two"))
    assert visible(page, "nav td:nth-child(-n+2)") == ["FAILED", "one", "PASSED", "two"]
    ids = page.eval_on_selector_all("[id]", "all => all.map(element => element.id)")
    links = page.eval_on_selector_all("a", "all => all.map(link => link.hash.slice(1))")
    assert len(ids) == len(set(ids)) and set(links) <= set(ids)
    brightness = "() => Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(brightness) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(brightness) < 50


def test_a_target_that_gave_no_report_is_named_first(divergent):
    page = render_html([divergent], ["<gone> was not scanned: no such folder"])
    assert "<title>INCOMPLETE" in page
    assert page.index("&lt;gone&gt; was not scanned") < page.index("<article")

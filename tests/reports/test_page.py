"""The HTML report, in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from inspect_coco.reports.page import run_page
from inspect_coco.results.records import Cause
from support.logs import arm, at, results, run, store
from support.programs import require

VACUOUS = Cause(code="vacuous_test", message="It passes untouched.", next_step="Assert more.")


@pytest.fixture
def show(tmp_path):
    """Opens a page, which must then raise no error and ask for no other file.

    Playwright holds this thread's event loop while it is open, so make the page first.
    """
    path, noise, opened = tmp_path / "page.html", [], []
    chromium = require("chromium")

    def open_page(html, **options):
        path.write_text(html)
        opened.append(sync_playwright().start())
        page = opened[0].chromium.launch(executable_path=chromium).new_page(offline=True, **options)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("request", lambda request: noise.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for playwright in opened:
        playwright.stop()
    assert noise == [path.as_uri()]


def test_the_page_leads_from_what_to_fix_to_the_evidence(tmp_path, cli, show):
    now = {"run_id": "new", "started": at(5), "task_count": 3}
    store(tmp_path / "logs", run({"fine": "PP", "flaky": "FF"}))
    store(
        tmp_path / "logs",
        [
            *run({"fine": "PPPP", "flaky": "PFPE"}, **now),
            *run({"fine": "FFFF", "flaky": "FFFP"}, arm="baseline", **now),
            arm("empty", "", skipped="unsound", causes=(VACUOUS,), **now),
        ],
    )
    page = show(cli("report", "--format", "html").out)
    expect(page.locator("#fix li a")).to_have_text(["empty", "flaky"])
    expect(page.locator("#fix li").first).to_contain_text("Assert more.")

    row = page.locator("#tasks tr", has_text="flaky")
    assert [i.get_attribute("class") for i in row.locator(".grid i").all()] == [*"PFPE"]
    bar, interval = (row.locator(part).bounding_box() for part in (".bar", ".bar span"))
    assert (interval["x"] - bar["x"]) / bar["width"] == pytest.approx(0.21, abs=0.01)
    assert interval["width"] / bar["width"] == pytest.approx(0.73, abs=0.01)
    expect(row).to_contain_text("1.2k")
    curves, scatter, history = (f.locator("title") for f in page.locator("figure").all())
    assert curves.all_text_contents()[3:] == ["pass^1: 83%", "pass^2: 67%", "pass^3: 50%"]
    assert len(scatter.all_text_contents()) == 2
    assert [text[:3] for text in history.all_text_contents()] == ["50%", "83%"]
    expect(page.locator("#lift tr", has_text="fine")).to_contain_text("+100")

    failed, passed = page.get_by_text("+a fail"), page.get_by_text("+a pass")
    expect(failed).to_be_hidden()
    page.locator("#fix").get_by_text("flaky").click()
    expect(page.get_by_text("the test says fail")).to_be_in_viewport()
    left, right = failed.bounding_box(), passed.bounding_box()
    assert left["x"] + left["width"] < right["x"]
    assert left["y"] == pytest.approx(right["y"], abs=25)


def test_markup_stays_text_in_light_and_dark_and_on_a_phone(marked_up, show):
    html = run_page(results(marked_up), [])
    assert html.isascii()
    assert not set(html) & set("\x00\x07\x08\x1b\r")
    page = show(html, bypass_csp=True, viewport={"width": 390, "height": 800})
    page.locator("#fix a").click()
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert page.evaluate("window.hit") is None
    expect(page.locator(".fail .add")).to_contain_text("<script>window.hit=1</script>")
    expect(page.locator(".fail .add")).to_contain_text("{{ 7*7 }} &amp;")
    expect(page.locator("#fix a")).to_contain_text("é 日本")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for scheme, colour in (("light", "rgb(246, 247, 249)"), ("dark", "rgb(15, 19, 24)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)


def test_500_tasks_can_be_filtered(show):
    tasks = {f"task-{n}": "PF" * 5 if n % 100 == 7 else "P" * 10 for n in range(500)}
    page = show(run_page(results(*run(tasks)), []))
    rows = page.locator("#tasks tbody tr:not([hidden])")
    expect(rows).to_have_count(500)
    page.locator("#status").select_option("failed")
    expect(rows).to_have_count(5)
    page.locator("#search").fill("TASK-307 agent_issue")
    expect(rows).to_have_count(1)
    expect(page.locator("#details > details:not([hidden])")).to_have_count(1)
    page.locator("#search").fill("nothing like it")
    expect(page.locator("#none")).to_be_visible()

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from gbscratch.outputs.report import render_for_notebook

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
pytestmark = pytest.mark.skipif(not CHROMIUM and "CI" not in os.environ, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser):
    """An offline page. The test fails if it logs anything, or asks for more than its own file."""
    page, events = browser.new_page(offline=True), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))
    yield page
    page.close()
    assert events == []


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    boxes = page.locator(".table").evaluate_all(
        "all => all.map(e => e.scrollWidth - e.clientWidth)"
    )
    assert set(boxes) == {0}


@pytest.mark.parametrize("part", ["datasets/prices", "."])
def test_a_report_opens_offline_with_script_as_a_column_name(suite, page, part):
    folder = suite.folder / part
    page.goto((folder / "report.html").as_uri())
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert "<script>, <script>console.error(1)</script>" in page.inner_text("body")
    assert page.locator("script").count() == 0
    widths = page.locator("img").evaluate_all("all => all.map(each => each.naturalWidth)")
    assert len(widths) == len([*folder.rglob("*.png")]) and all(widths)
    for link in page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))"):
        assert page.locator(link).count() == 1
    assert_fits_a_phone(page)


def test_print_shows_what_the_screen_folds_away(churn_results, page):
    page.goto((churn_results.folder / "report.html").as_uri())
    is_shown = "each => each.checkVisibility()"
    assert not page.locator("pre").last.evaluate(is_shown)
    assert_fits_a_phone(page)
    page.emulate_media(media="print")
    assert page.locator("pre").last.evaluate(is_shown)


def test_the_report_leaves_a_notebook_as_it_was(suite, page):
    style = "each => getComputedStyle(each).font + getComputedStyle(each).color"
    page.set_content("<h1>Notes</h1>")
    before = page.locator("h1").evaluate(style)
    page.set_content("<h1>Notes</h1>" + render_for_notebook(suite["prices"], suite.figures))
    assert page.locator("h1").evaluate(style) == before
    assert str(suite["prices"].verdict.sentences[-1]) in page.frames[1].inner_text("body")

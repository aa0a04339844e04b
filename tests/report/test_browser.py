"""The pages in real Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from support.responses import chat
from support.simulate import records, simulate

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium"),
]
HOSTILE = '</script><img src=x onerror="window.hit=1"><!--'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    """A page that fails the test if it logs an error or asks for anything but itself."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, faults = browser.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        yield page
        assert page.evaluate("window.hit") is None
        browser.close()
    assert not faults


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_report(page, cli, write, tmp_path):
    traces = simulate(90, 0) + simulate(30, 1, depth=3)
    rows = records(traces, problem=HOSTILE, model=HOSTILE)
    cli("evaluate", write(rows), "--out", tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.locator(".answers").bounding_box()["y"] < 300
    assert HOSTILE in page.inner_text(".answers h2")
    assert page.locator(".problem").first.inner_text() == HOSTILE
    assert (
        page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 5
    )

    page.focus("select[name=depth]")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#count") == "Showing 10 of 30 matching chains."
    page.focus("#more")
    page.keyboard.press("Enter")
    assert page.locator(".chain").count() == 20
    page.select_option("select[name=slips]", "0")
    clean = sum(trace.label.first_error is None for trace in traces[90:])
    assert f"of {clean} matching" in page.inner_text("#count")
    page.select_option("select[name=slips]", "")
    for result, together in (("hit", True), ("miss", False)):
        page.select_option("select[name=result]", result)
        suspects = page.locator(".tags:has(.suspect)").all_inner_texts()
        assert {"first slip" in tags for tags in suspects} == {together}
    assert fits_a_phone(page)

    folded = page.locator("details.table:not([open])")
    assert folded.count()
    page.pdf()
    assert not folded.count()


def test_a_users_own_traces(page, cli, write, tmp_path):
    file = write([chat(), chat(f"Step 1: {HOSTILE}\nStep 2: 4", name=HOSTILE)])
    assert cli("locate", file, "--html", tmp_path / "page.html").status == 0
    page.goto((tmp_path / "page.html").as_uri())
    assert f"Step 1: {HOSTILE}" in page.locator(".text").all_inner_texts()
    assert page.locator(".token.low").all_inner_texts() == ["29"]
    page.locator("summary:has(.token.low)").focus()
    page.keyboard.press("Enter")
    assert 'it also weighed "31" 0.70' in page.locator(".chain").first.inner_text()
    assert fits_a_phone(page)

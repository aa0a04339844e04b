"""Real Chromium, and logs for its pages."""

import json
import shutil

import pytest

NEEDS_CHROMIUM = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium"),
]
HOSTILE = '</script><img src=x onerror="window.hit=1"><!--'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    """A page that fails the test if it logs an error or asks for anything but itself."""
    from playwright.sync_api import sync_playwright  # slow to import, and few tests need it

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, faults = browser.new_context().new_page(), []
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


@pytest.fixture
def show(page, cli, write, tmp_path):
    """Open a log's page. All of one test's pages share a store, as on a user's machine."""

    def show(rows, name="page.html", tab=page):
        assert cli("locate", write(rows), "--html", tmp_path / name).status == 0
        tab.goto((tmp_path / name).as_uri())

    return show


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    rows = map(json.loads, download.value.path().read_text().splitlines())
    return {row["id"]: row.get("first_error", "-") for row in rows}


def trace(name, steps=3, **more):
    return {"id": name, "problem": "One", "confidences": [0.5] * steps} | more


def run(number):
    said = f"So {number} + 1 = {number + 1 + number % 2}."
    turns = [
        ("system", "A long policy. " * 400),
        ("user", f"Add {number}."),
        ("assistant", "Yes."),
        ("user", "Go."),
        ("assistant", said),
    ]
    return {
        "id": number,
        "passed": number % 2 == 0,
        "messages": [{"role": role, "content": text} for role, text in turns],
    }

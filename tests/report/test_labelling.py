"""Labelling traces on a page, in real Chromium."""

import json

from playwright.sync_api import expect
from support.browser import NEEDS_CHROMIUM, run, saved, trace
from support.responses import chat

from slipfinder._files import digest

pytestmark = NEEDS_CHROMIUM


def test_labels_by_mouse_and_keyboard_survive_a_reload_and_are_read(page, cli, write, tmp_path):
    rows = [[0.9, 0.1], [0.6, 0.6], [0.95, 0.95], [0.99, 0.99]]
    cli("locate", write(rows), "--html", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert "do not rely on it" in page.inner_text(".verdict.unclear")
    page.locator(".labels").first.get_by_label("2").check()
    for key in "j1jc":
        page.keyboard.press(key)
    page.reload()
    assert page.inner_text("#labelled") == "3 of 4 labelled."
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(file := tmp_path / "labels.jsonl")
    labels = [json.loads(line).get("first_error", "-") for line in file.read_text().splitlines()]
    assert labels == [2, 1, None, "-"]
    assert json.loads(cli("evaluate", file, "--json").out)["chains"] == 3


def test_a_label_stays_with_its_problem_and_never_hides_the_logs_own(page, show):
    show([trace("a")])
    page.get_by_label("2", exact=True).check()
    show([trace("a", problem="Another")], "other.html")
    assert page.inner_text("#labelled") == "0 of 1 labelled."
    show([trace("a", first_error=3)], "labelled.html")
    assert saved(page) == {"a": 3}
    page.get_by_label("clean").check()
    page.reload()
    assert "You changed 1 of the log's own" in page.inner_text("#labelled")
    assert page.inner_text(".changed:visible") == "The log's own label is 3."


def test_an_older_pages_labels_are_offered(page, show):
    show([trace("a")])
    key = digest(["a", [("", 0.5)] * 3])[:24]  # as release 0.2.0 made it
    page.evaluate(f"localStorage.setItem('slipfinder:{key}', '2')")
    page.reload()
    assert page.inner_text("#labelled") == "0 of 1 labelled."
    page.click("#older")
    assert (saved(page), page.is_hidden("#older")) == ({"a": 2}, True)


def test_two_tabs_save_each_others_labels(page, show):
    show([trace("a"), trace("b")])
    other = page.context.new_page()
    other.goto(page.url)
    page.locator(".chain:has(h3:text-matches('^a '))").get_by_label("1").check()
    other.locator(".chain:has(h3:text-matches('^b '))").get_by_label("3").check()
    for tab in (page, other):
        expect(tab.locator("input:checked")).to_have_count(2)
        assert saved(tab) == {"a": 1, "b": 3}


def test_the_keys_lose_no_label_and_the_unlabelled_can_be_listed(page, show):
    show([trace(name, 14) for name in "abcd"])
    page.locator(".labels").first.get_by_label("clean").check()
    for key in ("ArrowDown", *"12j", "c", "k", "j", *"15"):  # there is no step 15
        page.keyboard.press(key)
    assert list(saved(page).values()) == [None, 12, None, "-"]
    page.select_option("select[name=label]", "unlabelled")
    assert page.inner_text("#count") == "Showing 1 of 1 matching traces."


def test_a_key_acts_only_on_the_current_trace_in_view_and_can_be_undone(page, show):
    show([trace(name, 60) for name in "abc"])
    page.locator(".chain h3").first.click()
    page.keyboard.press("2")
    assert page.inner_text("#agreed") == "The judge agreed with 0 of 1, and was unclear on 1."
    assert page.evaluate("document.activeElement.matches('.chain.current')")
    page.locator(".chain").last.evaluate("(card) => card.scrollIntoView()")
    page.keyboard.press("3")
    assert "No trace in view is current" in page.inner_text("#said")
    page.keyboard.press("j")
    page.keyboard.press("c")
    assert page.inner_text("#labelled") == "2 of 3 labelled."
    page.keyboard.press("u")
    assert list(saved(page).values()) == [2, "-", "-"]
    assert "unlabelled (2)" in page.inner_text("select[name=label]")


def test_it_holds_5000_runs_and_its_labels_calibrate_with_no_model(page, cli, write, tmp_path):
    file = tmp_path / "page.html"
    cli(
        "locate",
        write([*map(run, range(5000))]),
        "--split",
        "turns",
        "--check",
        "arithmetic",
        "--html",
        file,
    )
    assert file.read_text().count("A long policy.") == 400
    page.goto(file.as_uri())
    assert page.inner_text("#count") == "Showing 10 of 5000 matching traces."
    assert "failed (2500)" in page.inner_text("select[name=outcome]")
    for key in "j2" * 8:
        page.keyboard.press(key)
    assert page.inner_text("#agreed") == "The judge agreed with 8 of 8."
    with page.expect_download() as download:
        page.click("#save")
    lines = download.value.path().read_text().splitlines()[:20]
    assert cli("calibrate", write("\n".join(lines)), "--out", tmp_path / "fit.json").status == 0
    assert "arithmetic.holds" in (tmp_path / "fit.json").read_text()


def test_a_key_in_a_filter_and_a_second_digit_lose_no_label(page, show):
    show([trace("a", 12), trace("b", 12, confidences=[0.99] * 12)])
    for key in "j34":
        page.keyboard.press(key)
    for control in ("select[name=verdict]", "#search"):
        page.focus(control)
        page.keyboard.press("u")
    assert saved(page) == {"a": 4, "b": "-"}


def test_labels_hold_under_another_signal_and_those_of_the_last_release_are_read(
    page, show, cli, write, tmp_path
):
    show([chat()])
    page.get_by_label("2", exact=True).check()
    cli("locate", write([chat()]), "--signal", "min", "--html", tmp_path / "min.html")
    page.goto((tmp_path / "min.html").as_uri())
    assert page.inner_text("#labelled") == "1 of 1 labelled."

    show([trace("a")])
    key = digest(["a", [("", 0.5)] * 3, ["One", [("", "")] * 3], None])[:24]  # as 0.4.0 made it
    page.evaluate(f"localStorage.setItem('slipfinder:{key}', '3')")
    page.reload()
    assert saved(page) == {"a": 3}

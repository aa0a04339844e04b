"""The pages in real Chromium."""

import json
import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright
from support.dag import run_study
from support.responses import chat
from support.simulate import records, simulate

from slipfinder._files import digest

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


def test_the_report(page, cli, write, tmp_path):
    traces = simulate(90, 0) + simulate(30, 1, depth=3)
    rows = records(traces, problem=HOSTILE, model=HOSTILE)
    cli("evaluate", write(rows), "--out", tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.locator(".answers").bounding_box()["y"] < 300
    assert HOSTILE in page.inner_text(".answers h2")
    assert page.locator(".problem").first.inner_text() == HOSTILE
    assert (
        page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 6
    )

    page.focus("select[name=depth]")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#count") == "Showing 10 of 30 matching traces."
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
    page.go_back()
    page.reload()
    assert page.input_value("select[name=result]") == "hit"
    assert all(
        "first slip" in tags for tags in page.locator(".tags:has(.suspect)").all_inner_texts()
    )
    assert page.is_hidden("#opens")
    assert fits_a_phone(page)
    cell = page.locator("details:has-text('All erring (') td").first.bounding_box()
    assert cell["x"] + cell["width"] <= 360

    folded = page.locator("details.table:not([open])")
    assert folded.count()
    page.pdf()
    assert not folded.count()


@pytest.mark.parametrize(
    ("sizes", "said"),
    [((90, 90), " leads: with no labels"), ((90, 6), "Only file 0.jsonl"), ((6, 6), "No setting")],
)
def test_a_sweep_in_which_two_settings_can_tell_or_one_or_none(
    page, write, tmp_path, monkeypatch, sizes, said
):
    monkeypatch.chdir(tmp_path)
    files = [write(records(simulate(size, n)), f"{n}.jsonl").name for n, size in enumerate(sizes)]
    run_study({"sweep": {"file": files}})
    page.goto((tmp_path / "reports/report.html").as_uri())
    assert page.get_by_text(said).first.bounding_box()["y"] < 700
    assert page.locator(".notice:has-text('cannot answer')").count() == sizes.count(6)
    assert "What the study published" in page.inner_text("#published")
    assert fits_a_phone(page)


def test_a_users_own_traces(page, cli, write, tmp_path):
    file = write([chat(), chat(f"Step 1: {HOSTILE}\nStep 2: 4", name=HOSTILE)])
    assert cli("locate", file, "--html", tmp_path / "page.html").status == 0
    page.goto((tmp_path / "page.html").as_uri())
    assert f"Step 1: {HOSTILE}" in page.locator(".text").all_inner_texts()
    assert page.locator(".token.low").all_inner_texts() == ["29"]
    assert page.locator("mark").all_inner_texts() == ["29"]
    assert "input.jsonl:1" in page.inner_text(".chain h3")
    assert 'it also weighed "31" 0.70' in page.locator(".chain").first.inner_text()
    assert fits_a_phone(page)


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


def test_a_phone_shows_the_answer_first_and_the_commands_can_be_copied(page, cli, write, tmp_path):
    cli("evaluate", write(records(simulate(90, 0))), "--out", tmp_path / "out")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto((tmp_path / "out/report.html").as_uri())
    assert fits_a_phone(page)
    answer = page.locator(".answers dd").first
    box = answer.bounding_box()
    assert box["y"] + box["height"] < 560  # what a small phone's browser leaves
    assert "F1" in answer.inner_text()
    page.click("#copy")
    expect(page.locator("#copied")).to_have_text("Copied.")
    first, *_, last = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert first.startswith("pip install")
    assert last.startswith("slipfinder evaluate")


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


def test_a_very_long_trace_has_an_outline_and_links_and_a_lost_record_is_named(
    page, cli, write, tmp_path
):
    rows = [
        {"confidences": [*[1] * 14_999, 0.01, *[1] * 5000]},
        trace("even", 80, confidences=[0.99] * 79 + [0.6]),
        {"no": "work"},
    ]
    cli("locate", write(rows), "--html", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert "could not be read or judged: 1" in page.locator(".missing").first.inner_text()
    assert "more." in page.inner_text(".verdict.unclear")
    assert page.locator(".step").count() == 200 + 80
    page.get_by_text("Jump to the suspect").first.click()
    expect(page.locator("#trace-1-step-15000")).to_be_in_viewport()
    page.goto(f"{(tmp_path / 'page.html').as_uri()}#trace-1-step-7")
    expect(page.locator("#trace-1-step-7")).to_be_in_viewport()
    assert fits_a_phone(page)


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


def test_search_a_link_and_a_filter_agree_and_a_phone_starts_with_a_trace(page, show):
    show([*(trace(f"run{n}", 12, problem=f"Add {n} pears") for n in range(30)), [0.99]])
    assert fits_a_phone(page)
    assert page.locator(".chain h3").first.bounding_box()["y"] < 540
    assert page.locator("#of-checks").get_attribute("hidden") is not None
    page.fill("#search", "17 PEARS")
    assert page.inner_text(".chain h3").startswith("run17")
    page.get_by_text("Jump to the suspect").click()
    expect(page.locator("#trace-18-step-1")).to_be_focused()
    page.fill("#search", "")
    page.select_option("select[name=verdict]", "clean")
    page.reload()
    assert page.inner_text("#count") == "Showing 1 of 1 matching traces."
    page.select_option("select[name=verdict]", "")
    first = page.locator(".chain h3").all_inner_texts()
    page.select_option("select[name=order]", "random")
    assert page.locator(".chain h3").all_inner_texts() != first


def test_a_cause_and_a_flipped_task_open_their_run(page, cli, write, tmp_path):
    def located(name, numbers):
        rows = [run(n) | {"id": task, "group": f"task {task}"} for task, n in enumerate(numbers)]
        out = cli("locate", write(rows), "--split", "turns", "--check", "arithmetic", "--json").out
        (tmp_path / name).write_text(out)
        return tmp_path / name

    old, new = located("old.jsonl", [0, 2, 4, 6]), located("new.jsonl", [0, 2, 4, 7])
    for command, link in ((("causes", new), "3, step 2"), (("compare", old, new), "task 3")):
        file = tmp_path / f"{command[0]}.html"
        assert cli(*command, "--html", file).status == 0
        page.goto(file.as_uri())
        page.get_by_role("link", name=link).click()
        expect(page.locator("#trace-1-step-2")).to_be_in_viewport()
        card = page.inner_text(".chain")
        assert all(said in card for said in ("It failed.", "Add 7.", "user: Go.", "7 + 1 = 9"))
        assert fits_a_phone(page)


def test_the_page_of_bisect_sums_up_and_draws_only_what_replays_told(page, cli, write, tmp_path):
    file, log = tmp_path / "bisect.html", write([run(1) | {"id": HOSTILE}, run(3)])

    def bisect(log, passed):
        (script := tmp_path / "replay.py").write_text(
            "import json, sys\nkeep = json.load(sys.stdin)['keep']\n"
            f"print(json.dumps({{'passed': {passed}}}))"
        )
        words = "--split", "turns", "--max-replays", 16, "--html", file
        cli("bisect", log, "--replay", f"{sys.executable} -S {script}", *words)
        page.goto(file.as_uri())

    bisect(log, "keep < 2")
    assert page.inner_text("header .notice").startswith("2 runs: ")
    assert page.locator("#summary tbody tr").count() == page.locator(".curve").count() == 2
    page.get_by_text("Open the whole run").last.click()
    expect(page.locator("#trace-2-step-2")).to_be_in_viewport()
    assert "Add 3." in page.inner_text(".chain:has(#trace-2-step-2)")
    assert fits_a_phone(page)
    bisect(log, "None")
    assert (page.locator("section").count(), page.locator(".curve").count()) == (2, 0)
    bisect(write([run(2)]), "None")
    assert page.inner_text("header .notice") == "No run was bisected."

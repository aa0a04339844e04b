"""The pages in real Chromium."""

import sys

import pytest
from playwright.sync_api import expect
from support.browser import HOSTILE, NEEDS_CHROMIUM, fits_a_phone, run, trace
from support.dag import run_study
from support.responses import chat
from support.simulate import records, simulate

pytestmark = NEEDS_CHROMIUM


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


def test_an_erring_trace_called_clean_is_no_hit(page, cli, write, tmp_path):
    rows = [
        trace(f"a{n}", problem=f"A{n}", confidences=[0.6, 0.1], first_error=1) for n in range(30)
    ]
    rows += [
        trace(f"b{n}", problem=f"B{n}", confidences=[0.99, 0.1], first_error=None)
        for n in range(30)
    ]
    rows.append(trace("sure", confidences=[0.995, 0.999], first_error=1))
    cli("evaluate", write(rows), "--out", tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    page.select_option("select[name=result]", "called clean")
    assert page.inner_text("#count") == "Showing 1 of 1 matching traces."
    assert page.inner_text(".chain h3").startswith("sure")

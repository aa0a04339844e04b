import json
import re
from dataclasses import replace

import pytest
from support.simulate import records, simulate, trace

from slipfinder._api.evaluation import evaluate_traces as evaluate
from slipfinder._report.caveats import caveats
from slipfinder._report.findings import _answers, findings
from slipfinder._report.pages import markdown_text


@pytest.mark.parametrize(
    "chains",
    [[trace([0.9])], [trace([0.2, 0.3], [1, 2])], [trace([1, 1], name=str(n)) for n in range(30)]],
    ids=["one step", "one erring chain", "no errors"],
)
def test_degenerate_runs_give_a_report(cli, write, tmp_path, chains):
    assert cli("evaluate", write(records(chains)), "--out", tmp_path / "out").status == 0
    report = (tmp_path / "out/report.md").read_text()
    assert "This run cannot tell." in report
    assert not re.search(r"\b(nan|None)\b", report)
    assert json.loads((tmp_path / "out/metrics.json").read_text())["input"]["chains"] == len(chains)


def with_steps(traces, **changes):
    return [replace(t, steps=tuple(replace(s, **changes) for s in t.steps)) for t in traces]


@pytest.mark.parametrize(
    ("traces", "words"),
    [
        (simulate(10, 0), "too few errors"),
        ([trace([0.5] * 3, [1, 2, 3], str(n)) for n in range(40)], "fails throughout"),
        (with_steps(simulate(60, 0), confidence=1.0), "saturated"),
        (with_steps(simulate(60, 0), allowed_mass=0.1), "Only 10% of the probability"),
    ],
)
def test_a_run_that_cannot_answer_says_why(traces, words):
    metrics = evaluate(traces).metrics
    (finding,) = findings(metrics)
    assert len(metrics["limits"]) == 1
    assert words in f"{finding.sentence} {finding.text}"


def test_shards_of_mixed_precision_are_flagged():
    metrics = evaluate(simulate(5, 0)).metrics
    assert "differ in dtype" in " ".join(
        caveats(metrics, [{"dtype": "float32"}, {"dtype": "bfloat16"}])
    )
    assert "differ" not in " ".join(caveats(metrics, [{"dtype": "float32"}] * 2))


def test_users_text_stays_text_in_markdown():
    assert markdown_text("a|b\n<i> [x](y) _z_ p_q") == r"a\|b \<i\> \[x\](y) \_z\_ p_q"


def test_shards_of_differing_prompts_are_flagged():
    metrics, ran = evaluate(simulate(5, 0)).metrics, [{"prompt_sha256": c * 64} for c in "aab"]
    assert "differ in their rendered prompt" in " ".join(caveats(metrics, ran))
    assert "differ" not in " ".join(caveats(metrics, ran[:2]))


def test_first_slips_at_one_position_draw_no_conclusion(cli, write, tmp_path):
    def report(elsewhere):
        chains = [trace([0.9, 0.2, 0.9], [2 + (n < elsewhere)], str(n)) for n in range(40)]
        rows = records(chains, steps=["so 7", "<b>then 8", "then 9"])
        cli("evaluate", write(rows), "--out", tmp_path / "out")
        return (tmp_path / "out/report.md").read_text()

    misread = report(elsewhere=2)
    assert "The prompt or the rule is misread: 38 of 40 first slips are at step 2." in misread
    assert r"| so 7 / \<b\>then 8 |" in misread
    assert not re.search("beats|ahead|dip", misread)
    assert "misread" not in report(elsewhere=10)


def test_a_value_that_repeats_the_one_before_is_a_misreading():
    def chain(n, repeats):
        made, values = trace([0.5] * 3, [n % 3 + 1], str(n)), ["0", "1", "2", "3"]
        values[n % 3 + 1] = values[n % 3] if repeats else "9"
        steps = [replace(s, value=v) for s, v in zip(made.steps, values[1:], strict=True)]
        return replace(made, steps=tuple(steps), start="0")

    found = [evaluate([chain(n, repeats) for n in range(30)]).metrics for repeats in (True, False)]
    assert "30 of 30 first slips repeat the value before" in found[0]["limits"]["systematic_error"]
    assert (len(found[0]["misread_examples"]), found[1]["limits"]) == (3, {})


@pytest.mark.parametrize("name", ["report.md", "metrics.json", "figures/input/trend.svg"])
def test_a_report_replaces_no_file_of_the_users(cli, write, tmp_path, name):
    (mine := tmp_path / "out" / name).parent.mkdir(parents=True)
    mine.write_text("{}")
    done = cli("evaluate", write(records(simulate(3, 0))), "--out", tmp_path / "out")
    assert (done.status, "holds something else" in done.err, mine.read_text()) == (2, True, "{}")


def test_a_page_replaces_only_a_page_of_its_own(cli, write, tmp_path):
    file, mine = write([[0.5]]), write("<!doctype html><title>Mine</title>", "mine.html")
    assert [cli("locate", file, "--html", tmp_path / "p.html").status for _ in range(2)] == [0, 0]
    assert (cli("locate", file, "--html", mine).status, "Mine" in mine.read_text()) == (2, True)


@pytest.mark.parametrize(("passed", "lead"), [(0.6, "Yes."), (0.1, "not by the verdict.")])
def test_a_verdict_that_clears_nobody_is_no_yes(passed, lead):
    def about(value):
        return {"value": value, "low": value - 0.05, "high": value + 0.05}

    found = {"wrong": 25, "auroc": about(0.75), "wrong_called_clean": about(0.1)}
    found["right_called_clean"] = about(passed)
    metrics = {"chains": 50, "ungraded": 0, "label_free": "checked", "answers": {"checked": found}}
    assert _answers(metrics).lead.endswith(lead)

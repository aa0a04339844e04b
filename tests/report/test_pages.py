import json
import re
from dataclasses import replace

import pytest
from support.simulate import records, simulate, trace

from slipfinder._report.findings import caveats, findings
from slipfinder._report.pages import markdown_text
from slipfinder._stages.evaluate import evaluate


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
    assert words in finding.text


def test_shards_of_mixed_precision_are_flagged():
    metrics = evaluate(simulate(5, 0)).metrics
    assert "differ in dtype" in " ".join(
        caveats(metrics, [{"dtype": "float32"}, {"dtype": "bfloat16"}])
    )
    assert "differ" not in " ".join(caveats(metrics, [{"dtype": "float32"}] * 2))


def test_users_text_stays_text_in_markdown():
    assert markdown_text("a|b\n<i> [x](y) _z_ p_q") == r"a\|b \<i\> \[x\](y) \_z\_ p_q"

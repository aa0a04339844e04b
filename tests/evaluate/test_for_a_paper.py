"""Exact methods, calibration on outcomes, and a reviewer's figures, against independent answers."""

import json
import math
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, brier_score_loss
from support.dag import run_plan
from support.simulate import records, simulate

import slipfinder
from slipfinder._evaluate.bootstrap import Bootstrap, above_zero_among
from slipfinder._evaluate.named_methods import of_tokens
from slipfinder._evaluate.steps import auprc_estimate
from slipfinder._localize import hazard
from slipfinder._localize.truth import Truth
from slipfinder._models.local.logits import weighed
from slipfinder._study.params import Params
from slipfinder._study.plan import Plan
from slipfinder._trace.trace import Step, Trace, Whole


def test_the_methods_are_those_of_the_whole_distribution_unless_it_is_not_known():
    logits = 3 * torch.randn(4, 640, generator=torch.Generator().manual_seed(0))
    found = weighed(logits, range(4), logits.argmax(-1), list(map(str, range(640))))
    tokens, logs = tuple(token for _, token in found), logits.double().log_softmax(-1)
    expected = {
        "entropy": (logs.exp() * logs).sum(-1).mean(),
        "self-certainty": -(logs + math.log(640)).mean(),
        "DeepConf": -logs.topk(20).values.mean(),
    }
    exact = {each.name: each for each in of_tokens([Trace("", (Step("", tokens=tokens),))], {})}
    for name, value in expected.items():
        assert (exact[name].scores[0], exact[name].note) == (
            pytest.approx(float(value), abs=1e-4),
            "",
        )
    older = (*tokens[1:], tokens[0]._replace(whole=Whole()))
    marked = of_tokens([Trace("", (Step("", tokens=older),))], {})
    assert {each.name for each in marked if each.note} == expected.keys()


def test_outcomes_alone_recover_a_known_hazard():
    rng = np.random.default_rng(0)
    feature = rng.normal(size=(6000, 4))
    slips = rng.random(feature.shape) < 1 / (1 + np.exp(2 + 1.5 * feature))
    traces = [Trace(str(n), (Step(""),) * 4, passed=not row.any()) for n, row in enumerate(slips)]
    weights = hazard.fit({"x": feature.ravel()}, Truth.of(traces).with_outcomes(traces))
    assert weights == pytest.approx({"intercept": -2, "x": -1.5}, abs=0.12)


def test_calibrate_takes_whichever_each_trace_has_and_the_table_has_its_row():
    labelled = list(records(simulate(300, 0)))
    for row in labelled:
        row["passed"] = row["first_error"] is None
    bare = [{key: row[key] for key in row if key != "first_error"} for row in labelled]
    with pytest.warns(slipfinder.SlipfinderWarning, match="promise no coverage"):
        assert slipfinder.calibrate(bare).weights["logit"] < 0
    assert slipfinder.calibrate(labelled[:100] + bare[100:]).traces == 300
    metrics = slipfinder.evaluate(labelled)
    rows = {row["method"]: row for row in metrics["methods"]}
    assert (rows["calibrated on outcomes"]["labels"], rows["raw"]["is_published"]) == (
        "outcomes",
        True,
    )
    clean = [math.prod(row["confidences"]) for row in labelled]
    brier = brier_score_loss([row["passed"] for row in labelled], clean)
    assert metrics["verdicts"]["first-slip"]["brier"]["value"] == pytest.approx(brier, abs=1e-5)


def test_outcomes_alone_never_charge_a_later_dip_to_the_first_step():
    rng = np.random.default_rng(0)
    rows = []
    for number in range(20):
        confidences = rng.uniform(0.9, 1, 4)
        confidences[rng.integers(4)] *= 0.2 if number % 2 else 1
        rows.append({"id": number, "confidences": confidences.tolist(), "passed": not number % 2})
    with pytest.warns(slipfinder.SlipfinderWarning):
        fitted = slipfinder.calibrate(rows)
    dips = (np.roll([0.05, 0.96, 0.97, 0.98], step).tolist() for step in range(4))
    assert [slipfinder.locate(each, calibration=fitted).suspect for each in dips] == [1, 2, 3, 4]


def test_auprc_is_scikit_learns_and_a_narrow_lead_does_not_survive_many_rows():
    rng, boot = np.random.default_rng(0), Bootstrap(np.arange(200), 100, 0)
    scores, slips = rng.random(200).round(1), 1.0 * (rng.random(200) < 0.3)
    found = auprc_estimate(scores, slips, np.arange(200), boot)["value"]
    assert found == pytest.approx(average_precision_score(slips, -scores), abs=1e-5)
    lead = {"value": 0.1, "low": 0.02, "high": 0.18}
    assert [above_zero_among(lead, rows) for rows in (1, 20)] == [True, False]


@pytest.fixture
def guided(tmp_path, monkeypatch, tiny_folder):
    """A study with the guide's signal in the place of confidence."""
    guide = (Path(__file__).parents[2] / "docs/your-own.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("guided_signal.py").write_text(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
    model = {"name": str(tiny_folder), "dtype": "auto"}
    run = {"model": model, "task": {"name": "totals", "digits": 1}, "depths": [3]}
    name = "guided_signal:first_token"
    analysis = {"signal": name, "resamples": 100, "min_offset_steps": 2}
    params = {"runs": {"a": run | {"chains_per_depth": 12}}, "analysis": analysis}
    run_plan(Plan(Params(**params, compute={"device": "cpu"})))
    return name


def test_a_users_signal_has_its_own_means_residuals_and_dip(guided):
    found = slipfinder.results()
    own = found.steps[f"signal_{guided}"]
    expected = own - own.groupby(found.steps.step).transform("mean")
    assert list(found.steps.residual) == pytest.approx(list(expected))
    assert list(own) != pytest.approx(list(found.steps.confidence))
    summary = json.loads(Path("reports/summary.json").read_text())["a"]
    assert {guided, "dip"} <= summary.keys()
    rows = json.loads(Path("reports/metrics.json").read_text())["a"]["methods"]
    published = {row["method"]: row["is_published"] for row in rows}
    assert [published[name] for name in ("confidence", guided, "detrended")] == [True, False, False]
    assert "approximate" not in Path("reports/report.md").read_text()
    assert "guided_signal.py" in Path("reports/report.md").read_text()
    (shard,) = found.logits("a")
    assert shard["traces"] == list(found.traces.trace)
    assert len(shard["top_logits"]) == 20 * len(shard["self_certainty"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_table_compiles_in_an_article_with_no_overfull_box(guided):
    table = Path("reports/methods.tex")
    for option in ("10pt", "11pt", "12pt", "twocolumn"):
        opening = rf"\documentclass[{option}]{{article}}\usepackage{{booktabs,tabularx}}"
        Path("paper.tex").write_text(
            opening + r"\begin{document}A.\input{reports/methods}\end{document}"
        )
        command = "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"
        log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert "Overfull" not in log
    assert "guided" in table.read_text()

"""A user's localizer, through the real pipeline."""

import json
from collections import Counter

import pytest
from support.simulate import records, simulate
from support.study import Study

from slipfinder import SlipfinderError
from slipfinder._evaluate.analyse import analyse
from slipfinder._evaluate.settings import Analysis
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import Trend
from slipfinder._study.tools.folder import make_study

MINE = """
class Mine:
    def __init__(self, sign: int):
        self.sign = sign

    def scores(self, steps):
        assert list(steps) == ["trace", "step", "confidence", "residual"]
        return self.sign * steps["confidence"]
"""


class Short:
    def scores(self, steps):
        return [1.0]


def test_a_localizer_must_score_every_step():
    traces, settings = simulate(5, 0), Analysis(localizers=[f"{__name__}:Short"])
    with pytest.raises(SlipfinderError, match="one number for each row"):
        analyse(traces, Trend.of(Evidence.of(traces, "confidence")), settings)


@pytest.mark.slow
def test_it_gets_the_bootstrap_the_report_and_a_key(tmp_path, write):
    make_study(tmp_path / "study", "smoke")
    study = Study(tmp_path / "study")
    write(records(simulate(80, 0)), "study/a.jsonl")
    write(MINE, "study/mine.py")
    study.set("runs", {"a": {"file": "a.jsonl"}})
    study.set("analysis.localizers", [{"name": "mine:Mine", "sign": -1}])
    study.run("snakemake")
    erring = json.loads(study.read("reports/metrics.json"))["a"]["localization"]["all"]
    for key in ("intervals", "gain"):
        assert erring[key]["mine:Mine"] == erring[key]["raw"]
    assert "| mine:Mine | A localizer of your own. |" in study.read("reports/report.md")
    write(MINE.replace("self.sign *", "2 * self.sign *"), "study/mine.py")
    assert study.planned() == Counter(["localize", "repair", "figures", "report"])

"""Who is ahead: a sweep's setting, or a user's localizer. And where a report's code comes from."""

import numpy as np
import pytest
from support.simulate import simulate

from slipfinder._checks.base import CHECKS
from slipfinder._evaluate.analyse import analyse
from slipfinder._evaluate.paired import Outcomes, lead
from slipfinder._evaluate.settings import Analysis
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.formulas import Trend
from slipfinder._report import comparison, methods
from slipfinder._report.origin import public_url


def setting(size, found, limits=()):
    sweep = {"sweep": "s", "settings": {"size": size}}
    first, beats = {"checked": found, "uniform": 0.58}, {"checked": found > 0.9}
    erring = {"all": {"first": first, "strongest_baseline": "uniform", "beats_baseline": beats}}
    return {"sweep": sweep, "limits": limits, "label_free": "checked", "localization": erring}


def outcomes(hits, first=0):
    problems = np.arange(first, first + 100).astype(str).astype(object)
    return Outcomes(problems, 1.0 * (np.arange(100) < hits), np.ones(100))


@pytest.mark.parametrize(
    ("first", "said"),
    [
        (0, "size 1 is shown: +10.0 points (+"),
        (100, "size 1 is not shown: +10.0 points (-"),  # the same figures, on other problems
    ],
)
def test_a_sweep_says_who_leads(first, said):
    runs = {"a": setting(1, 0.5), "b": setting(2, 0.6), "c": setting(3, 0.4)}
    runs["d"] = setting(4, 1.0, limits={"too_few_errors": ""})
    assert comparison.front_runners(runs) == [["b", "a"]]
    runs["b"]["lead"] = {"over": "a", **lead(outcomes(60), outcomes(50, first), 500, 0)}
    sentence = comparison.lead("b", runs)
    assert sentence.startswith("size 2 leads: with no labels, it finds 60%")
    assert said in sentence
    assert sentence.endswith("not shown to beat its own best guess, at 58%.")
    assert ("unpaired" in sentence) == bool(first)


def test_a_users_localizer_is_paired_with_the_best_built_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "last_step.py").write_text(
        "class Last:\n    def scores(self, steps):\n        return steps['step']\n"
    )
    traces, name = simulate(80, 0), "last_step:Last"
    trend = Trend.of(Evidence.of(traces, "confidence"))
    metrics = analyse(traces, trend, Analysis(localizers=[name], resamples=100)).metrics
    erring = metrics["localization"]["all"]
    best = max(erring["first"][own] for own in ("first-slip", "calibrated", "detrended", "raw"))
    gain = erring["own_over_built_in"][name]
    assert gain["value"] == pytest.approx(erring["first"]["always-last"] - best, abs=1e-5)
    assert gain["high"] < 0


def test_every_check_has_its_line():
    lines = {methods.of_check(name) for name in CHECKS.built_in}
    assert len(lines - {"None", methods.of_check("mine:Own")}) == len(CHECKS.built_in)


@pytest.mark.parametrize(
    ("remote", "shown"),
    [
        ("https://me:to@ken@example.org/a/b.git?key=1", "https://example.org/a/b.git"),
        ("git@example.org:a/b.git", "ssh://git@example.org/a/b.git"),
        ("/home/me/slipfinder", None),
        ("file:///home/me/slipfinder", None),
    ],
)
def test_the_place_to_install_from_holds_no_secret_or_path(remote, shown):
    assert public_url(remote) == shown

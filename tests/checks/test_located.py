"""The DAG up to repair, in this process, on a backend that is this one file."""

import re
from collections import Counter
from random import Random

from support.scripted import Adder

from slipfinder._config.models import BACKENDS
from slipfinder._config.params import Params
from slipfinder._files import read_json
from slipfinder._stages.plan import Plan
from slipfinder._stages.runner import run_job

ASKED = []


class Habits:
    """It doubts a third of its sums, and half of those are wrong. Its differences are right."""

    def get(self, line, sure):
        ASKED.append(line)
        if not (found := re.search(r"(\d+) \+ (\d+)", line)):
            return sure
        right, drawn = int(found[1]) + int(found[2]), Random(line).randrange(6)
        values = [str(right), str(right + 1)]
        return sure if drawn > 1 else {values[drawn]: 0.6, values[1 - drawn]: 0.4}


class Careless(Adder):
    def width(self, characters):
        return 100

    def describe(self):
        return {"model": "careless", "parameters": 1}


def load(settings, compute, **stored):
    model = Careless()
    model.habits = Habits()
    return model


def test_located_fixes_what_the_checks_find_and_reuses_their_findings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(BACKENDS, "careless", __name__)
    run = {"model": {"name": "m", "backend": "careless"}, "task": "totals", "checks": ["reverse"]}
    run |= {"depths": [3], "chains_per_depth": 80}
    repair = {"policies": ["located", "vote-3"]}
    plan, asked = Plan(Params(runs={"a": run}, repair=repair, analysis={"resamples": 100})), {}
    for job in plan.jobs.values():
        if job.stage not in ("figures", "report"):
            ASKED.clear()
            run_job(job)
            asked[job.stage] = Counter(line for line in ASKED if " - " in line)

    policies = read_json(plan.job("repair", "a").outputs[0])["metrics"]["repair"]
    assert policies["none"]["accuracy"] < 0.7
    assert (policies["located"]["accuracy"], policies["located"]["broken"]) == (1, 0)
    assert policies["located"]["tokens"] > policies["none"]["tokens"]
    # Only rivals and rewritten steps were new to the checks.
    assert asked["redo"]
    assert not asked["redo"] & asked["check"]

"""The `benchmarks` preset's traces: the half kept out of every choice, and carried calibrations.

python benchmarks/written.py STUDY_FOLDER
"""

import hashlib
import sys
from itertools import permutations
from pathlib import Path

import numpy as np

from slipfinder._evaluate.baselines import baseline_picks
from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.verdicts import verdict_metrics
from slipfinder._localize.calibration import calibrate, predict
from slipfinder._localize.evidence import Evidence, shared_signals
from slipfinder._localize.features import feature_names, features
from slipfinder._localize.hazard import deal_folds, held_out
from slipfinder._localize.truth import Truth
from slipfinder._localize.verdict import judge
from slipfinder._report.words import ranged
from slipfinder._study.store.tables import read_traces


def is_held_out(trace):
    """Signals, weights and features were chosen on the problems for which this is false."""
    return hashlib.sha256(trace.problem.encode()).digest()[0] % 2 == 1


def evidence_of(traces):
    return Evidence.of(traces, "confidence", shared_signals(traces))


def show(name, traces, p_right, calibrated, among=None):
    among = np.ones(len(traces), bool) if among is None else among
    evidence, truth = evidence_of(traces), Truth.of(traces).part(among)
    judged = judge(p_right[among[evidence.rows.trace]], evidence.part(among), 0.9, calibrated)
    boot = Bootstrap(truth.groups, 2000, 0)
    verdicts = verdict_metrics(judged, truth, boot)
    found = boot.mean(judged.suspects == truth.first, truth.erring)
    f1, always = verdicts["f1"], verdicts["f1_always_answering"]
    print(f"{name:42} found {ranged(found)}  F1 {ranged(f1)}  always answering {ranged(always)}")


def main(folder):
    runs = {
        path.stem: read_traces(path)
        for path in sorted(Path(folder).glob("results/traces/*.parquet"))
    }
    for name, traces in runs.items():
        evidence, truth = evidence_of(traces), Truth.of(traces)
        folds = deal_folds(truth.groups, truth.erring, 10, 0)
        p_right = held_out(features(evidence, feature_names("text")), truth, folds)
        half = np.array([is_held_out(trace) for trace in traces])
        for part, rows in (("whole", np.ones(len(traces), bool)), ("held-out half", half)):
            show(f"{name}, {part}, first-slip", traces, evidence.confidence, False, rows)
            show(f"{name}, {part}, calibrated", traces, p_right, True, rows)
            erring = rows & truth.erring
            for baseline, picks in baseline_picks(traces, truth, folds).items():
                print(f"  {baseline:40} found {np.mean((picks == truth.first)[erring]):.2f}")
    for source, target in permutations(runs, 2):
        calibration = calibrate(runs[source], "confidence", 0.9)
        p_right = predict(calibration, evidence_of(runs[target]))
        show(f"{target}, calibrated on {source}", runs[target], p_right, True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""What choosing the hazard model's features on the recorded run is worth.

Every variant that was tried is here. "nested" makes the choice again inside each training fold, so
it is the figure to expect on new problems. Each figure is a mean over five ways to deal the folds.

python benchmarks/hazard_variants.py
"""

import numpy as np

from slipfinder._localize import hazard
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.features import feature_names, features, logit
from slipfinder._localize.formulas import first_slip
from slipfinder._localize.truth import Truth
from slipfinder._study.datasets import dataset_path
from slipfinder._tasks.grading.traces import read_labelled

SHIPPED = "z first second z1 lowest"
VARIANTS = [
    *("z inverse", "z inverse z_before z_next", "z inverse z_before z_next z_mean"),
    *("z first second z1", "z first second z1 z_next z_next1 z_before"),
    *("z first z_next z_after z_lowest z_before", "p p_next p_before first second depth"),
    "z p first second z1 z_next p_next z_next1 z_before z_after z_lowest z_later depth is_min",
    *("z first second z1 z2", "z p first second z1", "z p first second z1 z_next p_next"),
    *(SHIPPED, "z first second z1 z_next z_after z_lowest"),
    "z p first second z1 z_next p_next z_after z_lowest z_before",
]


def all_features(evidence):
    p, rows = evidence.confidence, evidence.rows
    at, depth = rows.position - 1, rows.depths[rows.trace]
    z, first, second, z1, lowest = features(evidence, feature_names("plain")).values()

    def shifted(values, by):
        return values[rows.starts[rows.trace] + np.clip(at + by, 0, depth - 1)]

    left = depth - 1 - at
    later = (rows.sum(z)[rows.trace] - rows.along(lambda each: each.cumsum(1), z)) / np.maximum(
        left, 1
    )
    return {
        **{"p": p, "z": z, "first": first, "second": second, "z1": z1, "z2": z * second},
        **{"inverse": 1 / (at + 1), "depth": depth + 0.0 * at, "lowest": lowest},
        **{"z_before": shifted(z, -1), "z_next": shifted(z, 1), "z_after": shifted(z, 2)},
        **{"p_before": np.where(at, shifted(p, -1), 1), "p_next": shifted(p, 1)},
        "z_next1": shifted(z, 1) * first,
        "z_mean": rows.sum(z)[rows.trace] / depth,
        "z_lowest": np.where(left > 0, logit(lowest), z),
        "z_later": np.where(left > 0, later, z),
        "is_min": 1.0 * (z == rows.min(z)[rows.trace]),
    }


def main():
    traces = read_labelled(dataset_path("qwen35-4b-run"))
    evidence, truth = Evidence.of(traces, "confidence"), Truth.of(traces)
    tried = all_features(evidence)
    everyone = np.ones(len(traces), dtype=bool)

    def hits(variant, folds, among=everyone):
        columns = {name: tried[name][among[truth.rows.trace]] for name in variant.split()}
        part = truth.part(among)
        predicted = hazard.held_out(columns, part, folds)
        return part.rows.best(first_slip(part.rows, predicted)) == part.first

    def nested(folds):
        found, outer = (
            np.zeros(len(traces)),
            {variant: hits(variant, folds) for variant in VARIANTS},
        )
        for fold in np.unique(folds):
            train = folds != fold
            inner = hazard.deal_folds(truth.groups[train], truth.erring[train], 5, 0)
            best = max(VARIANTS, key=lambda variant: hits(variant, inner, train).sum())
            found[~train] = outer[best][~train]
        return found

    def show(name, found):
        means = {
            k: np.mean([f[among].mean() for f in found]) for k, among in truth.subsets().items()
        }
        print(*(f"{subset} {mean:.3f} " for subset, mean in means.items()), name, flush=True)

    deals = [hazard.deal_folds(truth.groups, truth.erring, 10, seed) for seed in range(5)]
    by_k = np.array([int(trace.group.rpartition("=")[2]) for trace in traces])
    for variant in VARIANTS:
        show(
            variant + " (shipped)" * (variant == SHIPPED), [hits(variant, folds) for folds in deals]
        )
    show("nested", [nested(folds) for folds in deals])
    show("shipped, whole values of k held out", [hits(SHIPPED, by_k)])
    show("nested, whole values of k held out", [nested(by_k)])


if __name__ == "__main__":
    main()

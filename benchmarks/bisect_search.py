"""The search of `bisect` on known curves, beside halving and an even sweep. No judge helps.

python benchmarks/bisect_search.py [CURVES.jsonl] [--searches N]

Each line of CURVES has `pass_rates`, by the number of steps kept.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from slipfinder._models.driver import done, run
from slipfinder._replay.evidence import Seen
from slipfinder._replay.search import ReplaySearch

BUDGET = 64


def posterior(rates, rng):
    steps = len(rates) - 1
    search = ReplaySearch(np.full(steps, 1 / steps), BUDGET)
    run(search.run(lambda move, _: done(Seen(move.keep, rng.random() < rates[move.keep])), 1))
    return search


def halving(rates, rng):
    """Call a prefix good if any of its replays passes."""
    good, bad = 0, len(rates) - 1
    each = BUDGET // int(np.ceil(np.log2(bad)))
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if rng.binomial(each, rates[middle]) else (good, middle)
    return bad


def best_fall(rates, places):
    """The step of the one fall that fits best, by least squares."""

    def misfit(cut):
        before, after = rates[:cut], rates[cut:]
        return (
            before.var() * len(before) + after.var() * len(after)
            if before.mean() > after.mean()
            else np.inf
        )

    return int(places[min(range(1, len(rates)), key=misfit)])


def sweep(rates, rng):
    places = np.linspace(0, len(rates) - 1, BUDGET).round().astype(int)
    return best_fall((rng.random(BUDGET) < rates[places]).astype(float), places)


def compare(name, cases, within, rng):
    found = [posterior(rates, rng) for rates, _ in cases]
    targets = np.array([target for _, target in cases])
    picks = {"posterior": [each.suspect for each in found]}
    picks |= {way.__name__: [way(rates, rng) for rates, _ in cases] for way in (halving, sweep)}
    hits = ", ".join(
        f"{way} {np.mean(abs(own - targets) <= within):.2f}" for way, own in picks.items()
    )
    pairs = list(zip(found, cases, strict=True))
    falls = [
        rates[s.suspect - 1] - rates[s.suspect] >= 0.15
        for s, (rates, _) in pairs
        if s.verdict == "slip"
    ]
    held = np.mean([target in s.candidates for s, (_, target) in pairs])
    print(
        f"{name}: within {within} steps: {hits}. Replays "
        f"{np.mean([s.replays for s in found]):.1f}. "
        f"Slip in {len(falls)} of {len(found)}, with a true fall in {sum(falls)}. Candidates hold "
        f"the step in {held:.2f}, and are {np.median([len(s.candidates) for s in found]):.0f} "
        f"at the median."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", nargs="?", type=Path)
    parser.add_argument("--searches", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rng = np.random.default_rng(given.seed)
    for steps, before in ((30, 0.8), (60, 0.5)):
        targets = rng.integers(1, steps + 1, given.searches)
        cases = [(np.where(np.arange(steps + 1) < at, before, 0.02), at) for at in targets]
        compare(f"{steps} steps, {before} to 0.02", cases, 0, rng)
    for rate in (0, 0.2, 0.5, 0.9):
        verdicts = [posterior(np.full(31, rate), rng).verdict for _ in range(given.searches // 3)]
        print(
            f"30 steps, always {rate}:",
            {name: verdicts.count(name) for name in sorted(set(verdicts))},
        )
    if given.curves:
        curves = [
            np.array(json.loads(line)["pass_rates"])
            for line in given.curves.read_text().splitlines()
        ]
        cases = [(np.append(each, 0), best_fall(each, range(len(each)))) for each in curves]
        compare("Measured curves", cases * (given.searches // len(cases)), 2, rng)
    start = time.perf_counter()
    replays = posterior(np.where(np.arange(1001) < 400, 0.5, 0.02), rng).replays
    print(f"1,000 steps: {1000 * (time.perf_counter() - start) / replays:.0f} ms a replay")


if __name__ == "__main__":
    main()

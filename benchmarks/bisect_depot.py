"""The search on a real agent's failed runs. Replays are drawn from each turn's measured chances.

    python benchmarks/bisect_depot.py [--rounds N] [--half odd|even]

A proof counts only if it names the first wrong call. The search's settings were chosen on the
even half. The rows for pass and fail alone are the search of release 0.4.0.
"""

import argparse
import json
from itertools import product
from pathlib import Path

import numpy as np

from slipfinder._localize.locator import Locator
from slipfinder._models.driver import done, run
from slipfinder._replay.evidence import Asked, Seen
from slipfinder._replay.search import ReplaySearch
from slipfinder._trace.trace import Step, Trace

RUNS = Path(__file__).with_name("depot.jsonl")
BUDGET = 64


class Agent:
    def __init__(self, turns, rng):
        self.turns, self.rng, self.calls = turns, rng, 0

    def differs(self, keep):
        return self.rng.random() >= self.turns[keep]["same"]

    def ask_again(self, keep):
        self.calls += 1
        return done(Asked(keep, self.differs(keep)))

    def replay(self, keep, is_forced=False):
        """Gives whether it passed, and where it left. It takes as many turns as the failed run."""
        steps = len(self.turns)
        left = keep if is_forced else next(filter(self.differs, range(keep, steps)), steps)
        self.calls += steps - keep - int(is_forced)
        other = self.turns[left]["other"] if left < steps else {"passed": 0, "tried": 0}
        return bool(self.rng.random() < other["passed"] / max(other["tried"], 1)), left


def ours(agent, sees, has_logprobs, retests):
    steps = len(agent.turns)
    prior, confidence = np.full(steps, 1 / steps), None
    if has_logprobs:
        confidence = np.array([turn["confidence"] for turn in agent.turns])
        located = Locator()(Trace("", tuple(Step("", c) for c in confidence), failed=True))
        prior = (prior + np.array([step.p_first_slip for step in located.steps])) / 2
    can_ask = sees == "a recording"
    search = ReplaySearch(prior, BUDGET, confidence=confidence, can_ask=can_ask, retests=retests)

    def replay(move, _):
        is_forced = move.kind == "force"
        passed, left = agent.replay(move.keep, is_forced)
        shared = None if sees == "pass and fail" else left
        return done(Seen(move.keep, passed, shared, was_forced=is_forced))

    if can_ask:  # the first replay, which keeps every step
        search.add(Seen(steps, False, steps))
    run(search.run(replay, 1, agent.ask_again))
    retests += search.retests
    return search.suspect if search.verdict == "slip" else None, search.replays


def halving(agent, each):
    """Timefork's search: a prefix is good if any of so many replays from it passes."""
    replays = 0

    def is_good(keep):
        nonlocal replays
        for _ in range(each):
            replays += 1
            if agent.replay(keep)[0]:
                return True
        return False

    good, bad = 0, len(agent.turns)
    if not is_good(0):
        return None, replays
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if is_good(middle) else (good, middle)
    return bad, replays


def measure(name, search, runs, rounds, rng):
    """In each round the runs are one file, whose searches learn how steady the test is."""
    said = right = replays = calls = 0
    for retests, failed in product([[] for _ in range(rounds)], runs):
        agent = Agent(failed["turns"], rng)
        suspect, used = search(agent, retests)
        said += suspect is not None
        right += suspect == failed["first_error"]
        replays, calls = replays + used, calls + agent.calls
    figures = f"{right / len(runs) / rounds:.2f} | {right / said:.2f} | {replays / right:.0f}"
    print(f"| {name} | {figures} | {calls / right:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--half", choices=["even", "odd"])
    parser.add_argument("--only", default="", help="the searches with this in their name")
    given = parser.parse_args()
    runs = list(map(json.loads, RUNS.read_text().splitlines()))
    runs = {None: runs, "even": runs[::2], "odd": runs[1::2]}[given.half]
    searches = {f"Halving, {n} replays at a place": lambda a, _, n=n: halving(a, n) for n in (4, 8)}
    for sees in ("pass and fail", "messages", "a recording"):
        searches[f"From {sees}"] = lambda a, r, sees=sees: ours(a, sees, False, r)
        searches[f"From {sees}, with logprobs"] = lambda a, r, sees=sees: ours(a, sees, True, r)
    print("| Search | Proved | Right when it names a step | Replays a proof | Calls a proof |")
    print("|---|---|---|---|---|")
    for name, search in searches.items():
        if given.only in name:
            measure(name, search, runs, given.rounds, np.random.default_rng(0))


if __name__ == "__main__":
    main()

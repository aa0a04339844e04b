"""Figures on a finished free-form run, beyond its report. No model runs.

python benchmarks/stories.py FOLDER

It compares the signals, `checked` across families of wording, the rollout labels with the exact
ones, and what stopping at a slip saves.
"""

import json
import math
import os
import sys

import numpy as np

import slipfinder
from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.crossval import CrossValidation
from slipfinder._files import read_json
from slipfinder._localize.evidence import Evidence, shared_signals
from slipfinder._localize.locator import Locator
from slipfinder._localize.truth import Truth
from slipfinder._report.words import ranged
from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan
from slipfinder._study.solutions.opening import read_shard
from slipfinder._study.store.findings import checked_traces
from slipfinder._study.store.tables import read_traces


def mean(values):
    return ranged(Bootstrap(np.arange(len(values)), 2000, 0).mean(np.array(values, float)))


def by_signal(traces, signal):
    locate = Locator(signal=signal)
    pairs = [(locate(trace), trace.label) for trace in traces]
    clean = {
        right: [at.verdict == "clean" for at, label in pairs if label.answer_correct == right]
        for right in (False, True)
    }
    found = [at.suspect == label.first_error for at, label in pairs if label.first_error]
    figures = {"found": found, "wrong_clean": clean[False], "right_clean": clean[True]}
    return {name: mean(values) for name, values in figures.items()}


def across_families(traces, questions):
    """`checked`, where each family is judged by a probe and a calibration that saw the others."""
    families = [questions[trace.id].drawn["family"] for trace in traces]
    folds, truth = np.unique(families, return_inverse=True)[1], Truth.of(traces)
    evidence = Evidence.of(traces, "confidence", shared_signals(traces))
    judged = CrossValidation(evidence, "text", truth, folds, 0.9).judged(evidence.checks)
    return mean((judged.suspects == truth.first)[truth.erring])


def chunks(passage, sent):
    """The stream that a server would have sent, counted as it is read."""

    def entry(text, chance):
        return {"token": text, "logprob": math.log(chance or 1e-300)}

    for text, chance, others, _ in passage.tokens:
        sent.append(text)
        logged = entry(text, chance) | {"top_logprobs": [entry(*other) for other in others]}
        yield {"choices": [{"delta": {"content": text}, "logprobs": {"content": [logged]}}]}
    yield {"choices": [{"delta": {}, "finish_reason": "stop" if passage.finished else "length"}]}


def stopping(traces, solved):
    """Stop at the first verdict of slip, against reading to the end and redoing from there."""
    stops = []
    for trace in traces:
        sent, passage = [], solved[trace.id].passage
        watched = slipfinder.watch(chunks(passage, sent), problem=trace.problem)
        if at := next((at for at in watched if at.verdict == "slip"), None):
            stops.append((len(passage.tokens), len(sent), at.suspect, trace.label))
    whole, read = (sum(stop[column] for stop in stops) for column in (0, 1))
    return {
        "stopped": len(stops),
        "of_which_wrong": sum(not label.answer_correct for *_, label in stops),
        "at_the_first_slip": sum(step == label.first_error for *_, step, label in stops),
        "saved_of_their_tokens": (whole - read) / whole,
        "saved_of_all_tokens": (whole - read) / sum(len(s.passage.tokens) for s in solved.values()),
    }


def rollouts(traces, shards):
    estimates = {n: at for s in shards for n, at in read_json(s.outputs[0])["solutions"].items()}
    wrong = [t for t in traces if t.id in estimates and not t.label.answer_correct]
    pairs = [(estimates[trace.id]["first_error"], trace.label.first_error) for trace in wrong]
    return {
        "wrong_solutions": len(pairs),
        "same_step": sum(ours == exact for ours, exact in pairs),
        "earlier": sum(bool(ours) and ours < exact for ours, exact in pairs),
        "later": sum(bool(ours) and ours > exact for ours, exact in pairs),
        "no_label": sum(not ours for ours, _ in pairs),
    }


def main():
    os.chdir(sys.argv[1])
    plan = Plan(load_params())
    job = plan.stage("traces")[0]
    traces, solved, questions = read_traces(job.outputs[0]), {}, {}
    for shard in job.upstream("decode"):
        solved |= read_shard(shard, job.params.split)
        questions |= shard.needs[0].params.asked()
    result = {name: by_signal(traces, name) for name in ("choices", "result", "signs", "min")}
    checked = list(checked_traces(plan.stage("localize")[0]))
    result["checked_across_families"] = across_families(checked, questions)
    result["stopping"] = stopping(traces, solved)
    # Of another run on the same questions.
    if shards := [shard for shard in plan.stage("rollouts") if shard.record.exists()]:
        result["rollouts"] = rollouts(traces, shards)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()

"""Chains whose truth is known."""

import numpy as np

from slipfinder._trace.trace import Label, Step, Trace


def trace(confidences, slips=(), name="t", group=""):
    steps = tuple(Step("", float(value)) for value in confidences)
    label = Label(tuple(number in slips for number in range(1, len(steps) + 1)))
    return Trace(name, steps, group=group, label=label)


def simulate(problems, seed, signal=True, copies=1, depth=5):
    """Confidence climbs with position. With a signal, it is a step's chance of being right."""
    rng, traces = np.random.default_rng(seed), []
    for problem in range(problems):
        confidences = rng.beta(np.arange(3, 3 + depth), 1)
        chance = confidences if signal else rng.beta(np.arange(3, 3 + depth), 1)
        slips = np.flatnonzero(rng.random(depth) > chance) + 1
        traces += [trace(confidences, slips, f"{problem}-{n}", str(problem)) for n in range(copies)]
    return traces


def records(traces, **more):
    return [
        {
            "id": trace.id,
            "confidences": [step.confidence for step in trace.steps],
            "group": trace.group,
            "first_error": trace.label.first_error,
            **more,
        }
        for trace in traces
    ]

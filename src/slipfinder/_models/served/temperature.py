"""Some servers, such as SGLang, divide logprobs by the temperature.

This finds out, and undoes it.
"""

import numpy as np

from slipfinder._models.served.endpoint import Entry, Top

_LEAST_GAP = 0.2  # between the two likeliest tokens; a smaller one shows no scaling


def is_scaled(sampled: Top, plain: Top, temperature: float) -> bool | None:
    """Compare one position's top tokens at `temperature` and at 1. None if they cannot tell."""
    at_one = dict(plain)
    shared = sorted((pair for pair in sampled if pair[0] in at_one), key=lambda pair: -pair[1])
    if len(shared) < 2:
        return None
    (first, high), (second, low) = shared[:2]
    gap = at_one[first] - at_one[second]
    if gap < _LEAST_GAP:
        return None
    return abs(high - low - gap / temperature) < abs(high - low - gap)


def unscaled(entry: Entry, temperature: float) -> Entry:
    """The model's own logprobs, as far as the listed tokens hold its probability."""
    if entry.logprob is None:
        return entry
    listed = dict(entry.top) | {entry.text: entry.logprob}
    total = float(np.logaddexp.reduce([temperature * logprob for logprob in listed.values()]))
    top = [(text, temperature * logprob - total) for text, logprob in entry.top]
    return Entry(entry.text, temperature * entry.logprob - total, top)

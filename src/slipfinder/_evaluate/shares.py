"""95% intervals for shares and their differences, which stay honest on few problems."""

import math

import numpy as np

from slipfinder._localize.rows import Values

Z = 1.96


def wilson(share: float, size: float) -> tuple[float, float]:
    """Wilson's score interval (1927), which does not collapse at 0 or 1."""
    centre = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * math.sqrt(share * (1 - share) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return max(centre - half, 0), min(centre + half, 1)


def share_bounds(hits: Values, totals: Values) -> tuple[float, float]:
    """The interval of a share of traces, from each problem's hits and traces.

    The interval is Wilson's, on as many independent traces as would vary as much (Korn and
    Graubard, 1998).
    """
    problems, total = np.count_nonzero(totals), totals.sum()

    share = float(hits.sum() / total)
    size = total**2 / (totals**2).sum()  # as if a problem's traces were all alike
    if problems > 1 and (spread := ((hits - share * totals) ** 2).sum()) > 0:
        variance = spread / total**2 * problems / (problems - 1)
        size = max(size, min(total, share * (1 - share) / variance) * (1 - 2 / (problems + 1)))
    return wilson(share, size)


def with_imagined(changes: Values, trials: Values) -> Values:
    """The changes, with one imagined gain and one loss (Bonett and Price, 2012).

    Those keep a few tasks that agree from looking certain.
    """
    imagined = math.sqrt(np.mean(1 / trials))
    return np.append(changes, [imagined, -imagined])


def change_bounds(changes: Values, trials: Values) -> tuple[float, float]:
    """The interval of the mean of each task's change in a rate that rests on so many `trials`."""
    padded = with_imagined(changes, trials)
    half = Z * padded.std(ddof=1) / math.sqrt(len(padded))
    value = changes.mean()
    low, high = min(padded.mean() - half, value), max(padded.mean() + half, value)
    return max(low, -1), min(high, 1)

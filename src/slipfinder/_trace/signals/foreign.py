"""What differs when a model scores text that it may not have written."""

import math
import re
from collections.abc import Iterator, Sequence

from slipfinder._trace.tokens import tokens_of
from slipfinder._trace.trace import Token

_WORD = re.compile(r"[^\W\d_]{2,}")
_MOST_DAMPING = 8


def damping(steps: Sequence[Sequence[Token]]) -> float:
    """What to divide log-probabilities by. Undamped, every step in another style looks wrong.

    It is 1 for the reader's own greedy text, and grows by 1 for each percent of other tokens.
    """
    others = [_regret(token) < 0 for tokens in steps for token in tokens]
    return min(1 + 100 * sum(others) / max(len(others), 1), _MOST_DAMPING)


def repeated_words(steps: Sequence[Sequence[Token]]) -> Iterator[float]:
    """Each step's log-probability against the reader's favourites, on words of earlier steps.

    A word's first use is style. After that it refers to something, and can be the wrong one.
    """
    seen: set[str] = set()
    for tokens in steps:
        words = [(word.lower(), own) for word, own in tokens_of(_WORD, tokens)]
        yield sum(_regret(token) for word, own in words if word in seen for token in own)
        seen.update(word for word, _ in words)


def _regret(token: Token) -> float:
    """The log of its probability over the likeliest token's."""
    best = max((share for _, share in token.alternatives), default=0)
    if token.probability is None or token.probability >= best:
        return 0
    return math.log(max(token.probability, 1e-12) / best)

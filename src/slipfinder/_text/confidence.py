"""A step's confidence, from its tokens."""

import math
from collections.abc import Sequence

from slipfinder._trace import Step, Token


def scored_steps(steps: Sequence[Sequence[Token]], problem: str) -> tuple[Step, ...]:
    out = []
    for tokens in steps:
        known = [t for t in tokens if t.probability is not None]
        nums = [t for t in known if any(map(str.isdigit, t.text))] or known
        out.append(
            Step(
                "".join(t.text for t in tokens),
                math.prod(t.probability for t in nums),
                {},
                min(nums, key=lambda t: t.probability, default=None),
                tuple(tokens),
            )
        )
    return tuple(out)

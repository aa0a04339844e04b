"""The model does the step again, and its samples should arrive at one result."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from slipfinder._checks.base import CheckedStep, Found, Needs
from slipfinder._checks.library.again import results_of_samples
from slipfinder._models.driver import Program, together
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._tasks.writers.text import TextWriter


def entropy_of(results: Sequence[object]) -> float:
    """The discrete semantic entropy of Farquhar et al. (2024). Equal results are one meaning."""
    shares = [count / len(results) for count in Counter(results).values()]
    return -sum(share * math.log(share) for share in shares)


@dataclass(frozen=True)
class SemanticEntropy:
    samples: Annotated[int, Field(ge=2, le=100)] = 5
    max_tokens: Annotated[int, Field(ge=1)] = 96

    needs = Needs(writer=True, ignores_context=True)

    def check(self, step: CheckedStep) -> Program[Found]:
        writer, results = step.writer, list[object]()
        if isinstance(writer, ChainWriter):
            picks = (writer.sampler(f"entropy {len(step.steps)} {n}") for n in range(self.samples))
            drawn = yield from together([writer.next(step.steps[:-1], pick) for pick in picks])
            results += (steps[-1].value for steps in drawn)
        elif isinstance(writer, TextWriter):
            stated = yield from results_of_samples(step, writer, self.samples, self.max_tokens)
            results += (numbers[-1] for numbers in stated)
        if len(results) < 2:
            return {}
        # Few samples prove nothing, so even full agreement stays under 1.
        return {"certainty": math.exp(-entropy_of(results)) * len(results) / (len(results) + 1)}

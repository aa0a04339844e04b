"""A classifier, fitted on other problems, reads a model's hidden states."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from slipfinder._checks.base import CheckedStep, Found, Needs
from slipfinder._models.base import Inspect
from slipfinder._models.driver import Program, ask

_TOKENS = 2  # the value's last, and the one that predicted it
_MOST_HALF = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Probe:
    depths: tuple[Annotated[float, Field(gt=0, le=1)], ...] = (0.75, 0.875)
    size: Annotated[int, Field(ge=1, le=16_384)] = 4096  # numbers per step, of 2 bytes each

    needs = Needs(writer=True, ignores_context=True)

    def check(self, step: CheckedStep) -> Program[Found]:
        request = Inspect(step.writer.prompt(step.steps[:-1]).then(step.text), self.depths, _TOKENS)
        states = (yield from ask(step.model.inspect, request)).values
        if len(states) > self.size:
            bins, signs = _sketch(len(states), self.size)
            states = np.bincount(bins, signs * states, self.size).astype(np.float32)
        return {"states": states.clip(-_MOST_HALF, _MOST_HALF).astype(np.float16)}


@cache
def _sketch(width: int, size: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A fixed random projection: each number goes into one bin, with a sign."""
    rng = np.random.RandomState(0)  # whose stream no release of numpy changes
    return rng.permutation(width) % size, rng.choice([-1, 1], width)

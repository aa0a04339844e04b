"""A task of your own, in one class: follow a lookup table from word to word.

Name it in params.yaml by import path. Other keys go to the constructor:

    task: {name: "slipfinder.examples.lookup:Lookup", size: 5}
"""

from dataclasses import dataclass
from random import Random

from slipfinder import Problem

ANIMALS = ("cat", "dog", "fox", "owl", "bee", "cow", "hen", "pig")


@dataclass
class Lookup:
    size: int = 6

    question = "Who follows whom: {table}.\nStart at {start} and follow the table {depth} times."
    line = "Step {step}: after {previous} comes "

    def __post_init__(self) -> None:
        if not 2 <= self.size <= len(ANIMALS):
            raise ValueError(f"size must be from 2 to {len(ANIMALS)}")
        self.values = ANIMALS[: self.size]

    def problem(self, rng: Random, depth: int) -> Problem:
        table = dict(zip(self.values, rng.sample(self.values, self.size), strict=True))
        text = ", ".join(f"after {word} comes {then}" for word, then in table.items())
        return Problem(rng.choice(self.values), [""] * depth, {"table": text, **table})

    def rule(self, problem: Problem, previous: str, step: int) -> str:
        return problem.facts[previous]

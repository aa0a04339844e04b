"""A scripted adder, whose mistakes are known."""

import re

import numpy as np

from slipfinder import Problem
from slipfinder._models.base import Model
from slipfinder._tasks.build import make_task
from slipfinder._trace.values import Distribution

TASK = make_task({"name": "totals", "digits": 2})
PROBLEM = Problem("10", ["1", "2", "3"])  # 11, 13, 16


class Adder(Model):
    """Sure and right, except on the lines in `habits`. A token is a character or a whole value."""

    def __init__(self, habits=()):
        self.habits = dict(habits)

    def render(self, prompt):
        return prompt.paragraphs()

    def next_token(self, queries):
        return [self.distribution(query) for query in queries]

    def distribution(self, query):
        line = self.render(query.prompt).rpartition("\n")[2]
        left, sign, right = re.search(r"(\d+) ([+-]) (\d+)", line).groups()
        sure = {str(int(left) + int(sign + right)): 0.99, "99": 0.01}
        chances = {"0": 1e-6} if query.partial.written else self.habits.get(line, sure)
        logits = np.log(np.array([*chances.values()], np.float32))
        return Distribution(
            tuple(chances), logits, (), logits[:0], 0.0, 0.0, len(self.render(query.prompt))
        )

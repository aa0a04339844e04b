"""From a decoded chain and the task's rule to a labelled trace."""

import math

from slipfinder._decoding.chain import END, Chain, Choice, DecodedStep, values_of
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import slips, solution
from slipfinder._tasks.scaffold import Scaffold
from slipfinder._trace import Label, Step, Token, Trace


def to_trace(
    name: str, problem: Problem, chain: Chain, scaffold: Scaffold, task: Task, model: str
) -> Trace:
    values = values_of(chain)
    steps = tuple(map(to_step, scaffold.lines(problem, values), chain))
    label = Label(slips(task, problem, values), values[-1] == solution(task, problem)[-1])
    return Trace(
        name, steps, scaffold.ask(problem), problem.group, model, label, start=problem.start
    )


def to_step(text: str, step: DecodedStep) -> Step:
    margin, entropy, probability, allowed, confidence = 1.0, 0.0, 1.0, 1.0, 1.0
    tokens = []
    for choice in step.choices:
        shares = choice.options.softmax().tolist()  # plain floats are faster at this size
        taken, ranked = shares[choice.taken], sorted(shares, reverse=True)
        mass = math.exp(choice.options.log_mass[choice.taken])
        confidence *= taken
        probability *= mass
        allowed *= mass / taken
        margin = min(margin, ranked[0] - sum(ranked[1:2]))
        entropy -= sum(share * math.log(share) for share in shares if share)
        tokens.append((taken, choice, shares))
    # Each signal runs from 0 to 1 and rises with trust, so that any can stand in for confidence.
    signals = {
        "margin": margin,
        "entropy": math.exp(-entropy),
        "probability": min(probability, 1.0),
    }
    weakest = _token(*min(tokens, key=lambda token: token[0])) if tokens else None
    return Step(
        text, confidence, signals, weakest, allowed_mass=min(allowed, 1.0), value=step.value
    )


def _token(taken: float, choice: Choice, shares: list[float]) -> Token:
    texts = ["(end)" if piece == END else piece for piece in choice.options.pieces]
    others = sorted(set(range(len(texts))) - {choice.taken}, key=lambda i: -shares[i])[:3]
    return Token(texts[choice.taken], taken, tuple((texts[i], shares[i]) for i in others))

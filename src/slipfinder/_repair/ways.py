"""Ways to get a new value for one step. Each returns the better chain, or None without evidence."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from slipfinder._decoding.chain import END, Chain, DecodedStep, Options
from slipfinder._decoding.decoder import Decoder, Pick, greedy
from slipfinder._decoding.driver import Program
from slipfinder._tasks.base import Problem
from slipfinder._tasks.reverse import ReverseCheck

_RIVALS = 3  # other values to check, at most
_LEAST_RIVAL = 0.01  # a value less likely than this is not worth a check
_PASS = 0.5  # a reverse check this sure ends the search


@dataclass(frozen=True)
class Case:
    """All that a policy knows about one chain."""

    problem: Problem
    decoder: Decoder
    seed: str
    temperature: float
    reverse: ReverseCheck | None = None
    stronger: Decoder | None = None

    def sampler(self, purpose: object) -> Pick:
        """Seeded by the chain and the purpose alone, so that sharding changes nothing."""
        rng = Random(f"{self.seed}/{purpose}")
        return lambda options: rng.choices(
            range(len(options.pieces)), options.softmax(self.temperature).tolist()
        )[0]

    def previous(self, chain: Chain, step: int) -> str:
        return chain[step - 2].value if step > 1 else self.problem.start

    def again(self, chain: Chain, step: int, pick: Pick) -> Program[DecodedStep]:
        """One step again, in its place."""
        return (yield from self.decoder.chain(self.problem, chain[: step - 1], pick, step))[-1]

    def go_on(self, chain: Chain, step: int, new: DecodedStep) -> Program[Chain | None]:
        """The chain with `new` at `step` and the rest decoded again; None if it is no change."""
        if new.value == chain[step - 1].value:
            return None
        return (yield from self.decoder.chain(self.problem, (*chain[: step - 1], new)))


Way = Callable[[Case, Chain, int], Program[Chain | None]]


def joint_confidence(chain: Chain) -> float:
    return math.prod(step.confidence for step in chain)


def resample(case: Case, chain: Chain, step: int) -> Program[Chain | None]:
    """Draw the step again; accept if the whole chain becomes more confident."""
    drawn = yield from case.again(chain, step, case.sampler(f"resample {step}"))
    other = yield from case.go_on(chain, step, drawn)
    return other if other and joint_confidence(other) > joint_confidence(chain) else None


def alone(case: Case, chain: Chain, step: int) -> Program[Chain | None]:
    """Ask the step as a problem of its own, in the same format; accept if more confident."""
    return _ask_alone(case.decoder, case, chain, step)


def escalate(case: Case, chain: Chain, step: int) -> Program[Chain | None]:
    """The same, of the stronger model."""
    assert case.stronger
    return _ask_alone(case.stronger, case, chain, step)


def _ask_alone(decoder: Decoder, case: Case, chain: Chain, step: int) -> Program[Chain | None]:
    inputs = [case.problem.inputs[step - 1]]
    problem = replace(case.problem, start=case.previous(chain, step), inputs=inputs)
    (answer,) = yield from decoder.chain(problem)
    if answer.confidence <= chain[step - 1].confidence:
        return None
    return (yield from case.go_on(chain, step, answer))


def reverse(case: Case, chain: Chain, step: int) -> Program[Chain | None]:
    """Check the value and its closest rivals in reverse; accept the likeliest both ways."""
    assert case.reverse
    previous, candidate = case.previous(chain, step), chain[step - 1]
    forks, scored = list(_forks(candidate, after=0)), []
    while True:
        text = case.reverse.text(case.problem, step, candidate.value)
        back = yield from case.decoder.value(text, _spell(previous))
        support = back.confidence if back.value == previous else 0.0
        scored.append((candidate.confidence * support, candidate))
        heapq.heapify(forks)
        if support >= _PASS or len(scored) > _RIVALS or not forks or -forks[0][0] < _LEAST_RIVAL:
            break
        _, pieces = heapq.heappop(forks)
        candidate = yield from case.again(chain, step, _follow(pieces))
        forks += _forks(candidate, after=len(pieces))
    return (yield from case.go_on(chain, step, max(scored, key=lambda pair: pair[0])[1]))


def _forks(step: DecodedStep, after: int) -> Iterator[tuple[float, tuple[str, ...]]]:
    """The beginnings that leave this value's path, each with its probability negated."""
    so_far, pieces = 1.0, list[str]()
    for index, choice in enumerate(step.choices):
        shares = choice.options.softmax().tolist()
        for option, piece in enumerate(choice.options.pieces):
            if index >= after and option != choice.taken:
                yield -so_far * shares[option], (*pieces, piece)
        so_far *= shares[choice.taken]
        pieces.append(choice.options.pieces[choice.taken])


def _follow(pieces: Sequence[str]) -> Pick:
    """Take these pieces, and then go on greedily."""
    waiting = iter(pieces)

    def pick(options: Options) -> int:
        piece = next(waiting, None)
        return options.pieces.index(piece) if piece in options.pieces else greedy(options)

    return pick


def _spell(value: str) -> Pick:
    """Write this value, by its likeliest pieces."""
    rest = value

    def pick(options: Options) -> int:
        nonlocal rest
        pieces = [p.removeprefix(" ") if rest == value else p for p in options.pieces]
        fit = [
            index
            for index, piece in enumerate(pieces)
            if (rest.startswith(piece) if options.pieces[index] != END else not rest)
        ]
        taken = max(fit, key=options.log_mass.__getitem__, default=greedy(options))
        rest = rest.removeprefix(pieces[taken])
        return taken

    return pick


WAYS: dict[str, Way] = {way.__name__: way for way in (resample, alone, reverse, escalate)}

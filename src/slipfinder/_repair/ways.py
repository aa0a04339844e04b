"""Ways to get a new value for one step. Each returns the better chain, or None without evidence."""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from slipfinder._choices import END, Options
from slipfinder._decoding.decoder import Decoder, Pick, greedy
from slipfinder._decoding.driver import Program
from slipfinder._decoding.writers import ChainWriter
from slipfinder._models.base import Model, Prompt
from slipfinder._tasks.reverse import ReverseLine
from slipfinder._trace import Step, Steps

_RIVALS = 3  # other values to check, at most
_LEAST_RIVAL = 0.01  # a value less likely than this is not worth a check
_PASS = 0.5  # a reverse check this sure ends the search


@dataclass(frozen=True)
class Case(ChainWriter):
    """All that a policy knows about one chain."""

    reverse: ReverseLine | None = None
    stronger: Decoder | None = None

    def by_role(self, tokens: Mapping[Model, int]) -> dict[str, int]:
        decoders = {"model": self.decoder, "stronger": self.stronger}
        return {role: tokens.get(each.model, 0) for role, each in decoders.items() if each}

    def go_on(self, steps: Steps, number: int, value: Step) -> Program[Steps | None]:
        """With that value at step `number` and the rest decoded again; None if it is no change."""
        if value.value == steps[number - 1].value:
            return None
        cue = self.decoder.scaffold.cue(self.problem, number, self.previous(steps, number))
        new = replace(value, text=f"{cue}{value.value}")
        return (yield from self.write((*steps[: number - 1], new)))


Way = Callable[[Case, Steps, int], Program[Steps | None]]


def joint_confidence(steps: Steps) -> float:
    return math.prod(step.confidence for step in steps)


def resample(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """Draw the step again; accept if the whole chain becomes more confident."""
    pick = case.sampler(f"resample {number}")
    drawn = yield from case.decoder.step(case.problem, steps[: number - 1], pick)
    other = yield from case.go_on(steps, number, drawn)
    return other if other and joint_confidence(other) > joint_confidence(steps) else None


def alone(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """Ask the step as a problem of its own, in the same format; accept if more confident."""
    return _ask_alone(case.decoder, case, steps, number)


def escalate(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """The same, of the stronger model."""
    assert case.stronger
    return _ask_alone(case.stronger, case, steps, number)


def _ask_alone(decoder: Decoder, case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    answer = yield from decoder.step(case.alone(steps, number), ())
    if answer.confidence <= steps[number - 1].confidence:
        return None
    return (yield from case.go_on(steps, number, answer))


def reverse(case: Case, steps: Steps, number: int) -> Program[Steps | None]:
    """Check the value and its closest rivals in reverse; accept the likeliest both ways."""
    assert case.reverse
    previous, candidate = case.previous(steps, number), steps[number - 1]
    forks, scored = list(_forks(candidate, after=0)), []
    while True:
        text = case.reverse.text(case.problem, number, str(candidate.value))
        back = yield from case.decoder.value(Prompt.plain(text), _spell(previous))
        support = back.confidence if back.value == previous else 0.0
        scored.append((candidate.confidence * support, candidate))
        heapq.heapify(forks)
        if support >= _PASS or len(scored) > _RIVALS or not forks or -forks[0][0] < _LEAST_RIVAL:
            break
        _, pieces = heapq.heappop(forks)
        candidate = yield from case.decoder.step(case.problem, steps[: number - 1], _follow(pieces))
        forks += _forks(candidate, after=len(pieces))
    return (yield from case.go_on(steps, number, max(scored, key=lambda pair: pair[0])[1]))


def _forks(step: Step, after: int) -> Iterator[tuple[float, tuple[str, ...]]]:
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

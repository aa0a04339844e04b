"""Ways to write again from the step in question.

Those that redo one step give the old one first, and a merit for each draft.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from slipfinder._models.base import Prompt
from slipfinder._models.driver import Program, together
from slipfinder._repair.loop import Draft, Work, Write
from slipfinder._tasks.inverses import Inverse
from slipfinder._tasks.picks import rivals, support
from slipfinder._tasks.writers.base import Writer
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._trace.trace import Steps

Trust = Callable[[Steps], Program[float]]  # in the last of these steps


def joint_confidence(steps: Steps) -> float:
    return math.prod(step.confidence for step in steps)


def rests(writer: Writer, samples: int) -> Write:
    """All the rest, so many times. With no samples it is written once, greedily."""

    def write(work: Work) -> Program[list[Draft]]:
        numbers = range(1, samples + 1) or [None]
        drawn = yield from together([writer.write(work.kept, number) for number in numbers])
        work.redone += len(drawn) * (len(work.steps) - len(work.kept))
        return list(map(Draft, drawn))

    return write


def resampled(writer: ChainWriter) -> Write:
    """Draw the step again. Its merit is the whole chain's confidence."""

    def write(work: Work) -> Program[list[Draft]]:
        drawn = yield from writer.next(work.kept, writer.sampler(f"resample {work.number}"))
        if drawn[-1].value == work.so_far[-1].value:
            return []
        other = yield from writer.write(drawn)
        return [Draft(steps, joint_confidence(steps)) for steps in (work.steps, other)]

    return write


def asked_alone(writer: ChainWriter) -> Write:
    """Ask the step as a problem of its own, in the same format. Its merit is its confidence."""

    def write(work: Work) -> Program[list[Draft]]:
        old = work.so_far[-1]
        answer = yield from writer.decoder.step(writer.alone(work.so_far), ())
        new = replace(answer, text=old.text.removesuffix(str(old.value)) + str(answer.value))
        return [Draft((*work.kept, step), step.confidence) for step in (old, new)]

    return write


def closest_rivals(
    writer: ChainWriter, trust: Trust, enough: float, both_ways: bool = False
) -> Write:
    """The value and then its likeliest rivals, until one is trusted enough."""

    def write(work: Work) -> Program[list[Draft]]:
        steps, tried, drafts = work.so_far, [work.so_far[-1]], []
        picks = rivals(tried)
        while True:
            chance = yield from trust(steps)
            drafts.append(Draft(steps, steps[-1].confidence * chance if both_ways else chance))
            if chance >= enough or not (pick := next(picks, None)):
                return drafts
            steps = yield from writer.next(work.kept, pick)
            tried.append(steps[-1])

    return write


def backwards(writer: ChainWriter, line: Inverse) -> Trust:
    """The model's confidence that the step's value leads back to the one before."""

    def trust(steps: Steps) -> Program[float]:
        asked = line.ask(writer.problem, len(steps), writer.previous(steps), str(steps[-1].value))
        return support(writer.decoder, Prompt.plain(asked[0]), asked[1])

    return trust

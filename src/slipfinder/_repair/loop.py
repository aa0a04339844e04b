"""The one repair loop: choose where, write again, accept or not."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from slipfinder._models.driver import Program
from slipfinder._tasks.writers.base import Writer
from slipfinder._trace.trace import Steps, joined


class Change(NamedTuple):
    step: int
    old: str
    new: str


class Draft(NamedTuple):
    steps: Steps  # to the end, or only to the step in question
    merit: float = 0


@dataclass
class Work:
    """A trace under repair, and what has been done to it."""

    writer: Writer
    steps: Steps
    number: int = 0  # of the step in question
    checked: int = 0  # steps that were questioned
    redone: int = 0  # steps that were written again
    changes: list[Change] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)  # the latest

    @property
    def kept(self) -> Steps:
        return self.steps[: self.number - 1]

    @property
    def so_far(self) -> Steps:
        """The steps up to the one in question, and that one."""
        return self.steps[: self.number]


Where = Callable[[Work], Program[int | None]]  # the next step to question; None ends the work
Write = Callable[[Work], Program[list[Draft]]]
Accept = Callable[[Work], Program[Steps | None]]  # the trace to go on with; None keeps the old


class Strategy(NamedTuple):
    where: Where
    write: Write
    accept: Accept
    questions: bool = True  # and does not merely start afresh, which names no step


def repair(strategy: Strategy, writer: Writer, steps: Steps) -> Program[Work]:
    work = Work(writer, steps)
    while number := (yield from strategy.where(work)):
        work.number = number
        if strategy.questions:
            work.checked += 1
        work.drafts = yield from strategy.write(work)
        if better := (yield from strategy.accept(work)):
            if strategy.questions and joined(better) != joined(work.steps):
                old, new = (writer.shown(each[number - 1]) for each in (work.steps, better))
                work.changes.append(Change(number, old, new))
            work.steps = better
    return work

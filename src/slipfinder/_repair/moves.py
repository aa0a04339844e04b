"""Ways to choose the next step to question, and to decide whether a draft is accepted."""

from collections.abc import Callable

from slipfinder._models.driver import Program, done
from slipfinder._repair.case import Case
from slipfinder._repair.drafts import joint_confidence
from slipfinder._repair.loop import Accept, Where, Work
from slipfinder._tasks.writers.chains import ChainWriter
from slipfinder._trace.trace import Steps

Test = Callable[[Steps], Program[bool]]  # of the last of these steps


def once(number: int | None) -> Where:
    return lambda work: done(None if work.number else number)


def each(test: Test, budget: int) -> Where:
    """Earliest first, since a change discards everything after it."""

    def where(work: Work) -> Program[int | None]:
        for number in range(work.number + 1, len(work.steps) + 1):
            if work.checked < budget and (yield from test(work.steps[:number])):
                return number
        return None

    return where


def doubtful(case: Case) -> Test:
    return lambda steps: done(case.doubts(steps[-1]))


def as_written(writer: ChainWriter, among: Where) -> Where:
    """After a change, each step is written only once the one before it is settled."""

    def where(work: Work) -> Program[int | None]:
        depth = len(writer.problem.inputs)
        while not (number := (yield from among(work))) and len(work.steps) < depth:
            work.steps = yield from writer.next(work.steps)
        work.redone = len(work.steps) - work.changes[0].step + 1 if work.changes else 0
        return number

    return where


def always(work: Work) -> Program[Steps | None]:
    return done(work.drafts[0].steps)


def majority(weighted: bool = False) -> Accept:
    """Accept by a vote among the drafts and the old trace, which wins ties."""

    def accept(work: Work) -> Program[Steps | None]:
        voters = [work.steps, *(draft.steps for draft in work.drafts if draft.steps[-1].value)]

        def votes(candidate: Steps) -> float:
            answer = candidate[-1].value
            alike = (v for v in voters if answer and work.writer.same(answer, v[-1].value or ""))
            return sum(joint_confidence(voter) if weighted else 1 for voter in alike)

        winner = max(voters, key=votes)
        return done(None if winner is work.steps else winner)

    return accept


def best_step(go_on: Callable[[Steps], Program[Steps]]) -> Accept:
    """The draft of the most merit, if its step is another. The first wins ties."""

    def accept(work: Work) -> Program[Steps | None]:
        best = max(work.drafts, key=lambda draft: draft.merit, default=None)
        if not best or best.steps[work.number - 1].text == work.so_far[-1].text:
            return None
        steps = yield from go_on(best.steps)
        work.redone += len(steps) - len(work.kept)
        return steps

    return accept

"""Repair a user's solutions: locate each one's slip, and redo it against a test or by a vote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from slipfinder._command import CommandError
from slipfinder._errors import SlipfinderError, UnfitModelError
from slipfinder._localize.locator import Location, Locator, strongest
from slipfinder._models.base import Model
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program, run, together
from slipfinder._repair.attempt import attempt
from slipfinder._repair.case import Case
from slipfinder._repair.guided.result import Repair, after_a_search, after_a_vote, as_given
from slipfinder._repair.names import Policy
from slipfinder._tasks.grading.answers import final_answer, graded
from slipfinder._tasks.writers.text import TextWriter
from slipfinder._trace.trace import Trace

Test = Callable[[str], bool | None]  # None where it cannot tell


class Scoring(Protocol):
    """What gives traces their evidence, and has the model that writes them again."""

    @property
    def model(self) -> Model: ...

    def each_apart(self, traces: Sequence[Trace]) -> list[Trace | SlipfinderError]: ...


@dataclass(frozen=True)
class Repairer:
    scorer: Scoring
    locator: Locator
    accept: Test | None
    samples: int
    max_tokens: int
    seed: int

    def each(self, traces: Sequence[Trace]) -> list[Repair | SlipfinderError]:
        """Side by side. A trace that cannot be repaired comes as its error."""
        results = {n: left for n, trace in enumerate(traces) if (left := self._left_alone(trace))}
        waiting = {
            n: replace(trace, failed=True) if test_of(trace, self.accept) else trace
            for n, trace in enumerate(traces)
            if n not in results
        }
        scored = self.scorer.each_apart(list(waiting.values()))
        redone = dict(zip(waiting, run(together(list(map(self._or_error, scored)))), strict=True))
        return [results.get(n) or redone[n] for n in range(len(traces))]

    def _left_alone(self, trace: Trace) -> Repair | None:
        """The result for a solution that its test does not fail. No model need look at it."""
        test = test_of(trace, self.accept)
        if not test or (passes := test(trace.whole_text)) is False:
            return None
        given = as_given(trace, "clean" if passes else "unclear", 1)
        reason = "it passes the test" if passes else "the test cannot tell whether it is right"
        return replace(given, reason=reason, tested=True, saw_answer=bool(trace.answer))

    def _or_error(self, trace: Trace | SlipfinderError) -> Program[Repair | SlipfinderError]:
        try:
            return (yield from self._redo(trace)) if isinstance(trace, Trace) else trace
        except (UnfitModelError, CommandError):
            raise
        except SlipfinderError as error:
            return error

    def _redo(self, trace: Trace) -> Program[Repair]:
        found, test = self.locator(trace), test_of(trace, self.accept)
        _refuse_if_it_cannot_be_redone(trace, found.suspect)
        given = as_given(trace, found.verdict, found.suspect)
        saw_answer = bool(trace.answer) if test else found.saw_answer
        given = replace(given, tested=bool(test), saw_answer=saw_answer)
        if found.verdict == "clean":
            return given
        case, cost = self._case(trace, found, test), Cost()
        policy = Policy.parse("tested") if test else Policy("redo", "redo", votes=self.samples + 1)
        work, search, refusal = yield from attempt(policy, case, cost)
        if refusal:
            raise refusal
        notes = self.scorer.model.describe().get("caveats", [])
        given = replace(given, tokens=cost.written, notes=notes)
        if search:
            return after_a_search(given, work, search)
        return after_a_vote(given, work, is_accepted=work.steps is not case.steps)

    def _case(self, trace: Trace, found: Location, test: Test | None) -> Case:
        """With a test, the budget is what so many redos of the most tokens would cost."""
        answer = final_answer("\n".join(step.text for step in trace.steps))
        return Case(
            writer_for(trace, self.scorer.model, self.max_tokens, self.seed * self.samples),
            (*trace.steps[:-1], replace(trace.steps[-1], value=answer)),
            suspect=found.suspect,
            chances=[step.p_first_slip for step in found.steps],
            reasons=[strongest(step.checks.values()).reason for step in trace.steps],
            passes=test,
            tokens=self.samples * self.max_tokens,
        )


def test_of(trace: Trace, own: Test | None) -> Test | None:
    """The user's own test, or else the known answer if they named its field."""
    if own or not trace.answer:
        return own

    def by_answer(solution: str) -> bool | None:
        is_right, read = graded(solution, trace.answer)
        return is_right if read else bool(is_right)  # one that states no answer is not right

    return by_answer


def writer_for(trace: Trace, model: Model, max_tokens: int, seed: int) -> TextWriter:
    writer = TextWriter.asking(model, trace.question, trace.steps, max_tokens, seed)
    return replace(writer, first=writer.first._replace(logprobs=False))  # no redo is weighed


def _refuse_if_it_cannot_be_redone(trace: Trace, suspect: int) -> None:
    if trace.is_run:
        raise SlipfinderError(
            "it is an agent's run, and repair cannot run its tools or answer for its users; "
            f"run the agent again from turn {suspect}"
        )
    refuse_without_a_problem(trace)


def refuse_without_a_problem(trace: Trace) -> None:
    if not any(step.text for step in trace.steps) or not trace.problem:
        raise SlipfinderError(
            "a redo needs the text of the 'steps' and the 'problem'; a model's response "
            "lacks its question, so add 'problem' to the record, or give --problem"
        )

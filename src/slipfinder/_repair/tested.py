"""Repair one solution against a user's test, and say what came of it."""

from collections.abc import Callable
from dataclasses import replace

from slipfinder._decoding.cost import Meter
from slipfinder._decoding.driver import Program
from slipfinder._grading.answers import final_answer, graded
from slipfinder._localize.locator import Location, strongest
from slipfinder._models.base import Model
from slipfinder._repair.loop import repair
from slipfinder._repair.response import Repair, as_given, writer_for
from slipfinder._repair.search import Search
from slipfinder._trace import Trace, joined

Test = Callable[[str], bool | None]  # None where it cannot tell


def text_of(trace: Trace) -> str:
    return trace.text or joined(trace.steps)


def choose_test(trace: Trace, own: Test | None) -> Test | None:
    """The user's own test, or else the known answer if they named its field."""
    if own or not trace.answer:
        return own

    def by_answer(solution: str) -> bool | None:
        is_right, read = graded(solution, trace.answer)
        return is_right if read else bool(is_right)  # one that states no answer is not right

    return by_answer


def left_alone(trace: Trace, passes: bool | None) -> Repair:
    """The result for a solution that its test does not fail. No model need look at it."""
    text, steps = text_of(trace), [step.text for step in trace.steps]
    verdict = "clean" if passes else "unclear"
    result = Repair(trace.id, verdict, 1, text, final_answer(text), steps, [])
    result = replace(result, saw_answer=bool(trace.answer), problem=trace.problem, tested=True)
    reason = "it passes the test" if passes else "the test cannot tell whether it is right"
    return replace(result, reason=reason, original=text)


def repair_tested(
    trace: Trace, found: Location, model: Model, passes: Test, samples: int, most: int, seed: int
) -> Program[Repair]:
    """Of one that failed. The budget is what `samples` redos of the `most` tokens would cost."""
    old = replace(as_given(trace, found), saw_answer=bool(trace.answer), tested=True)
    meter = Meter()
    chances = Search.spread([step.p_first_slip for step in found.steps])
    writer = writer_for(trace, model, most, seed * samples)
    search = Search(writer, trace.steps, passes, chances, samples * most, meter)
    search.reasons = [strongest(step.checks.values()).reason for step in trace.steps]
    search.failed |= {old.text.strip(), joined(trace.steps).strip()}
    work = yield from meter.watch(repair(search.strategy, writer, trace.steps))
    tried = f"{len(search.starts)} tried, of which {search.dropped} ended at their first step"
    old = replace(old, tokens=meter.written, notes=model.describe().get("caveats", []))
    if search.passed is None:
        starts = ", ".join(map(str, sorted(set(search.starts))))
        return replace(old, reason=f"no redo passes the test ({tried}; from steps {starts})")
    return replace(
        old,
        suspect=work.number,
        text=search.passed,
        answer=final_answer(search.passed),
        kept=old.kept[: work.number - 1],
        old=old.kept[work.number - 1 :],
        new=joined(work.steps[work.number - 1 :], writer.joint).strip(),
        accepted=True,
        reason=f"a redo from step {work.number} passes the test ({tried})",
    )

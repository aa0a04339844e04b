"""What came of redoing one of a user's solutions, put into words."""

from dataclasses import dataclass, field, replace

from slipfinder._files import Json
from slipfinder._repair.loop import Work
from slipfinder._repair.search import Search
from slipfinder._tasks.grading.answers import final_answer
from slipfinder._trace.trace import Trace, joined


@dataclass(frozen=True)
class Repair:
    """What came of redoing one solution."""

    id: str
    verdict: str  # on the solution as it was given
    suspect: int
    text: str  # the solution to use: the new one if it was accepted, and else the old
    answer: str | None  # its final answer
    kept: list[str]
    old: list[str]  # the steps from the suspect on
    new: str | None = None  # their best new version, accepted or not
    accepted: bool = False
    reason: str = "it looks clean"
    tokens: int = 0  # that the redos wrote
    notes: list[str] = field(default_factory=list)
    saw_answer: bool = False  # the known answer, or that it is wrong
    problem: str = ""
    original: str = ""  # the solution as it was given
    tested: bool = False  # a test decided, and no vote

    def to_dict(self) -> Json:
        """What `slipfinder repair --json` prints."""
        return dict(vars(self))


def as_given(trace: Trace, verdict: str, suspect: int) -> Repair:
    """The result in which nothing has changed."""
    steps, text = [step.text for step in trace.steps], trace.whole_text
    given = Repair(trace.id, verdict, suspect, text, final_answer(text), steps, [])
    return replace(given, problem=trace.problem, original=text)


def after_a_search(given: Repair, work: Work, search: Search) -> Repair:
    tried = f"{len(search.starts)} tried, of which {search.dropped} ended at their first step"
    if search.passed is None:
        starts = ", ".join(map(str, sorted(set(search.starts))))
        return replace(given, reason=f"no redo passes the test ({tried}; from steps {starts})")
    new = joined(work.steps[work.number - 1 :], work.writer.joint).strip()
    reason = f"a redo from step {work.number} passes the test ({tried})"
    return _redone(given, work.number, new, reason, search.passed)


def after_a_vote(given: Repair, work: Work, is_accepted: bool) -> Repair:
    kept = work.writer.prompt(work.kept).prefill
    new, reason = _best_redo(work, was=given.answer)
    new = new.removeprefix(kept.strip()).strip()  # a model that is asked again may repeat it
    return _redone(given, work.number, new, reason, kept + new if is_accepted else None)


def _redone(given: Repair, number: int, new: str, reason: str, accepted: str | None) -> Repair:
    text = given.text if accepted is None else accepted
    return replace(
        given,
        suspect=number,
        text=text,
        answer=final_answer(text),
        kept=given.kept[: number - 1],
        old=given.kept[number - 1 :],
        new=new,
        accepted=accepted is not None,
        reason=reason,
    )


def _best_redo(work: Work, was: str | None) -> tuple[str, str]:
    """The text of the redo with the most votes against the old answer, and how the vote went."""
    redos, same = [draft.steps[-1] for draft in work.drafts], work.writer.same
    if not (whole := [redo for redo in redos if redo.value is not None]):
        return redos[0].text, "no redo came to an end; raise --max-tokens"
    if not (answered := [redo for redo in whole if redo.value]):
        return whole[0].text, "no redo ends in an answer that can be compared"

    def votes(answer: str | None) -> int:
        return sum(same(answer or "", redo.value or "") for redo in answered)

    if not (others := [redo for redo in answered if not same(was or "", redo.value or "")]):
        return answered[0].text, f"every redo with an answer also ends in {was}"
    best = max(others, key=lambda redo: votes(redo.value))
    reason = f"{votes(best.value)} of {len(redos)} redos end in {best.value}"
    return best.text, f"{reason}, and {votes(was)} in the old {was}" if was else reason

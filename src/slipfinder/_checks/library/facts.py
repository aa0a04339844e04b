"""Does the step pass over a fact of the problem?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from slipfinder._checks.base import CheckedStep, CheckedTrace, Found
from slipfinder._trace.signals.facts import Givens, body_start, numbers_of
from slipfinder._trace.text.statements import states_answer

_PASSED = 0.3  # only a hint, since the fact may be of no use, or be taken up later


class Facts:
    def check(self, step: CheckedStep) -> Found:
        return list(self._in_turn(step.problem, [*step.before, step.text]))[-1]

    def check_trace(self, trace: CheckedTrace) -> dict[int, Found]:
        return dict(enumerate(self._in_turn(trace.problem, trace.texts), 1))

    def _in_turn(self, problem: str, texts: Sequence[str]) -> Iterator[Found]:
        facts, by_number = Givens.of(problem).unused, defaultdict(set)
        for place, fact in enumerate(facts):
            for number in fact.numbers:
                by_number[number].add(place)
        used, reached = set[int](), 0  # an unused fact before `reached` has been passed over
        for text in texts:
            numbers, answers = numbers_of(text[body_start(text) :]), states_answer(text)
            taken = {place for number in numbers for place in by_number.pop(number, ())} - used
            used |= taken
            end = len(facts) if answers else max(taken, default=0)
            passed = next((place for place in range(reached, end) if place not in used), None)
            reached, key = max(reached, end), "all_used" if answers else "in_turn"
            if passed is not None:
                yield {key: _PASSED, "note": f'it passes over "{facts[passed].text[:200]}"'}
            else:
                yield {key: 0.5} if taken or answers else {}

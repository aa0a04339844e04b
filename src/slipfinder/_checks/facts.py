"""Does the step pass over a fact of the problem? It needs no model."""

from slipfinder._checks.base import CheckedStep, Found
from slipfinder._text.facts import Facts

_PASSED = 0.3  # only a hint, since the fact may be of no use, or be taken up later


class FactsInTurn:
    def check(self, step: CheckedStep) -> Found:
        facts, passed = Facts.of(step.problem), []
        for text in step.before:
            passed += facts.take(text).passed
        turn = facts.take(step.text)
        if not (turn.taken or turn.answers):
            return {}
        key = "all_used" if turn.answers else "in_turn"
        if new := next((fact for fact in turn.passed if fact not in passed), None):
            return {key: _PASSED, "note": f'it passes over "{new.text[:200]}"'}
        return {key: 0.5}

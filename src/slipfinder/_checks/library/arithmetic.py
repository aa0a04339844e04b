"""Each written equality is computed exactly."""

import re

from slipfinder._checks.base import CheckedStep, CheckedTrace, Found
from slipfinder._checks.sums.equalities import (
    LONGEST_STEP,
    Equality,
    plain_equalities,
    why_passed_over,
)
from slipfinder._trace.trace import Steps

_MODULAR = re.compile(r"(?<![a-z])(?:p?mod|modulo)(?![a-z])|≡|\\equiv", re.IGNORECASE)
_RECENT = 10  # steps, over which a modulus is taken to hold without being said again
_PUT_RIGHT = 0.99  # the trust in a step whose false sums are all corrected


class Arithmetic:
    def check(self, step: CheckedStep) -> Found:
        return _finding(step.steps, _sums(step.text))

    def check_trace(self, trace: CheckedTrace) -> dict[int, Found]:
        """Go from the end, so that each false sum is known to be given rightly later, or not."""
        findings, right_later = {}, set[str]()
        for number in range(len(trace.steps), 0, -1):
            standing, corrected = [], []
            for each in reversed(_sums(trace.steps[number - 1].text)):
                if each.holds and each.is_final:
                    right_later |= each.asked
                if not each.holds and each.asked & right_later:
                    corrected.append(each.text)
                else:
                    standing.append(each)
            found = _finding(trace.steps[max(number - _RECENT, 0) : number], standing[::-1])
            if corrected and all(each.holds for each in standing):
                note = f"{corrected[-1]} is false, and is put right later."
                found = {"holds": _PUT_RIGHT, "recovered": True, "note": note}
            findings[number] = found
        return findings


def _sums(text: str) -> list[Equality]:
    return [] if len(text) > LONGEST_STEP else list(plain_equalities(text))


def _finding(steps: Steps, found: list[Equality]) -> Found:
    """What these equalities say of the last of the steps."""
    if len(steps[-1].text) > LONGEST_STEP:
        excuse = why_passed_over(steps[-1].text)
        return {"doubt": f"The check 'arithmetic' passed over a step, since {excuse}."}
    if not (false := next((each.text for each in found if not each.holds), None)):
        return {"holds": 0.5} if found else {}  # right sums do not make a step right
    is_modular = any(_MODULAR.search(earlier.text) for earlier in steps[-_RECENT:])
    if excuse := "a modulus may apply" if is_modular else why_passed_over(steps[-1].text):
        return {"doubt": f"The check 'arithmetic' passed over {false}, since {excuse}."}
    why = f"{false} is false."
    return {"holds": 0, "note": why, "reason": why, "category": "calculation", "quote": false}

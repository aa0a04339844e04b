"""Is a written equality false? Exact, with no model."""

import re

from slipfinder._checks.base import CheckedStep, Found
from slipfinder._text.equalities import LONGEST_STEP, plain_equalities, why_passed_over

_MODULAR = re.compile(r"(?<![a-z])(?:p?mod|modulo)(?![a-z])|≡|\\equiv", re.IGNORECASE)
_RECENT = 10  # steps, over which a modulus is taken to hold without being said again


class Arithmetic:
    def check(self, step: CheckedStep) -> Found:
        excuse = why_passed_over(step.text)
        if len(step.text) > LONGEST_STEP:
            return {"doubt": f"The check 'arithmetic' passed over a step, since {excuse}."}
        found = list(plain_equalities(step.text))
        if not (false := next((text for text, holds in found if not holds), None)):
            return {"holds": 0.5} if found else {}  # right sums do not make a step right
        if any(_MODULAR.search(earlier.text) for earlier in step.steps[-_RECENT:]):
            excuse = "a modulus may apply"
        if excuse:
            return {"doubt": f"The check 'arithmetic' passed over {false}, since {excuse}."}
        why = f"{false} is false."
        return {"holds": 0, "note": why, "reason": why, "category": "calculation", "quote": false}

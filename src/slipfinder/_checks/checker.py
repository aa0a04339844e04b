"""Run checks on the steps that confidence picks, and meter them."""

import inspect
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

from slipfinder._checks.base import CHECKS, CheckedStep, Found
from slipfinder._config.base import Plugin
from slipfinder._decoding.cost import Meter, Seen
from slipfinder._decoding.driver import Program, together
from slipfinder._decoding.writers import ChainWriter
from slipfinder._errors import SlipfinderError
from slipfinder._models.base import Generate, Model
from slipfinder._tasks.inverses import Inverse
from slipfinder._trace import Finding, Steps


def asks_a_model(check: Plugin) -> bool:
    return inspect.isgeneratorfunction(CHECKS.make(check.model_dump()).check)


@dataclass(frozen=True)
class Checker:
    """One check, with its model and its budget."""

    settings: Plugin
    model: Model | None
    below: float | None = None
    most: int | None = None
    inverses: Sequence[Inverse] = ()
    first: Generate | None = None  # for one solution of a study

    @cached_property
    def check(self) -> Any:
        return CHECKS.make(self.settings.model_dump()).check

    def chosen(self, steps: Steps) -> list[int]:
        """The numbers of the steps to check."""
        ranked = sorted(range(1, len(steps) + 1), key=lambda number: steps[number - 1].confidence)
        doubtful = [n for n in ranked if not self.below or steps[n - 1].confidence < self.below]
        return sorted(doubtful[: self.most])

    def last(
        self, problem: str, steps: Steps, writer: ChainWriter | None, seen: Seen
    ) -> Program[Finding]:
        """About the last of these steps. Text that is in `seen` costs nothing."""
        model: Any = self.model
        found, meter = (
            self.check(CheckedStep(problem, steps, model, writer, self.inverses, self.first)),
            Meter(seen),
        )
        if isinstance(found, Generator):
            found = yield from meter.watch(_within_context(model, found))
        return self._finding(found, meter.tokens.total())

    def all(
        self,
        problem: str,
        steps: Steps,
        writer: ChainWriter | None = None,
        seen: Seen | None = None,
    ) -> Program[Steps]:
        """The steps, the chosen ones with their findings."""
        numbers = self.chosen(steps)
        programs = [self.last(problem, steps[:n], writer, seen or {}) for n in numbers]
        findings = dict(zip(numbers, (yield from together(programs)), strict=True))
        return with_findings(steps, self.settings.name, findings)

    def _finding(self, found: Found, tokens: int) -> Finding:
        if not isinstance(found, Mapping):
            raise SlipfinderError(f"check '{self.settings.name}' gave {found!r:.60}, not a mapping")
        numbers = {key: value for key, value in found.items() if key not in ("note", "states")}
        for key, value in numbers.items():
            if not isinstance(value, Real) or not 0 <= float(value) <= 1:
                raise SlipfinderError(
                    f"check '{self.settings.name}': '{key}' is {value!r:.40}; "
                    "give a number from 0 to 1"
                )
        numbers = {str(key): float(value) for key, value in numbers.items()}
        return Finding(numbers, tokens, str(found.get("note", "")), found.get("states"))


def _within_context(model: Model, program: Program[Found]) -> Program[Found]:
    """A step that is too long for the model is not checked, and spares the rest of its batch."""
    try:
        asks = next(program)
        while all(model.fits(request.prompt) for _, request in asks):
            asks = program.send((yield asks))
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]
    return {"note": "it is past the context of a check's model, and was not checked."}


def with_findings(steps: Steps, check: str, findings: Mapping[int, Finding]) -> Steps:
    return tuple(
        replace(step, checks={**step.checks, check: findings[number]})
        if number in findings
        else step
        for number, step in enumerate(steps, 1)
    )

"""A model is asked whether the step is correct."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from slipfinder._checks.base import CheckedStep, Found
from slipfinder._checks.fence import inert
from slipfinder._models.driver import Program

_SILENT = "The judge said neither yes nor no of some steps."


@dataclass(frozen=True)
class Judge:
    # The question comes last, so that a trace's steps share all that is before it.
    question: str = "Is the last step correct? Answer Yes or No."
    max_tokens: Annotated[int, Field(ge=1)] = 4
    logprobs: bool = True

    def check(self, step: CheckedStep) -> Program[Found]:
        parts = [f"Problem:\n{step.problem}"]
        if step.tools:
            parts.append(f"Tools:\n{step.tools}")
        turns = (part for each in step.steps for part in (each.context, each.text) if part)
        parts += ["Solution so far:\n" + "\n\n".join(turns), self.question]
        text = inert("\n\n".join(parts))
        chance = yield from step.ask(text, self.max_tokens, self.logprobs)
        return {"doubt": _SILENT} if chance is None else {"yes": chance}

"""All that a model may see of a task: its templates and allowed values, and not its rule."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._files import Json
from slipfinder._tasks.base import Problem
from slipfinder._trace.values import Values


@dataclass(frozen=True)
class Scaffold:
    values: Values
    question: str
    line: str
    system: str = ""
    examples: tuple[tuple[str, str], ...] = ()  # question, worked answer
    chat: bool = True  # use the model's chat template, if it has one

    def ask(self, problem: Problem) -> str:
        return fill(self.question, problem)

    def messages(self, question: str) -> tuple[tuple[str, str], ...]:
        turns = [("system", self.system)] if self.system else []
        for asked, answer in self.examples:
            turns += [("user", asked), ("assistant", answer)]
        return (*turns, ("user", question))

    def cue(self, problem: Problem, step: int, previous: str) -> str:
        """The text forced before the value of `step`, counted from 1."""
        given = problem.inputs[step - 1]
        return fill(self.line, problem, step=step, previous=previous, input=given)

    def lines(self, problem: Problem, values: Sequence[str]) -> list[str]:
        """The first steps of a chain, as written."""
        pairs = zip([problem.start, *values], values, strict=False)
        return [self.cue(problem, i, before) + value for i, (before, value) in enumerate(pairs, 1)]

    def to_json(self) -> Json:
        if isinstance(self.values, range):
            return asdict(self) | {"values": {"from": self.values.start, "below": self.values.stop}}
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Json) -> "Scaffold":
        given = stored["values"]
        values = range(given["from"], given["below"]) if isinstance(given, dict) else tuple(given)
        examples = tuple((question, answer) for question, answer in stored["examples"])
        fields: Json = {**stored, "values": values, "examples": examples}
        return cls(**fields)


def fill(template: str, problem: Problem, **more: object) -> str:
    fields = {
        **problem.facts,
        "start": problem.start,
        "depth": len(problem.inputs),
        "inputs": ", ".join(problem.inputs),
        **more,
    }
    try:
        return template.format(**fields)
    except KeyError as error:
        name = error.args[0]
        raise SlipfinderError(f"unknown placeholder {{{name}}}; {suggest(name, fields)}") from None
    except (ValueError, IndexError, AttributeError) as error:
        raise SlipfinderError(
            f"bad template {template!r}: {error}; write a literal brace twice"
        ) from None

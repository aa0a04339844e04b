"""Lines that undo a step: from 472 + 38 = 510, they ask for 510 - 472 and 510 - 38."""

from dataclasses import dataclass

from slipfinder._errors import SlipfinderError
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import draw, solution
from slipfinder._tasks.scaffold import fill

_WORKED_LINES = 16


@dataclass(frozen=True)
class Inverse:
    """Only text. The model does the arithmetic."""

    line: str
    gives: str  # previous or input
    worked: str = ""

    def ask(self, problem: Problem, step: int, previous: str, value: str) -> tuple[str, str]:
        """The text, and what completes it if the step is right."""
        known = {"previous": previous, "input": problem.inputs[step - 1]}
        answer = known.pop(self.gives)
        return self.worked + fill(self.line, problem, step=step, value=value, **known), answer


def inverses_of(task: Task, reverse: str | None = None) -> list[Inverse]:
    """`reverse` is a line from the params, which goes before the task's own."""
    lines = () if reverse else getattr(task, "inverses", ())
    if not lines and (line := reverse or getattr(task, "reverse", None)):
        lines = ((line, "previous"),)
    if any(gives not in ("previous", "input") for _, gives in lines):
        raise SlipfinderError("inverses: each line must give 'previous' or 'input'")
    return [Inverse(line, gives, _worked(task, Inverse(line, gives))) for line, gives in lines]


def _worked(task: Task, inverse: Inverse) -> str:
    problems = (draw(task, "example", 1, index) for index in range(_WORKED_LINES))
    return "".join("".join(inverse.ask(p, 1, p.start, *solution(task, p))) + "\n" for p in problems)

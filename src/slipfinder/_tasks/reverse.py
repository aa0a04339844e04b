"""The prompt that checks a step backwards: from 472 + 38 = 510, it asks 510 - 38."""

from dataclasses import dataclass

from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.build import example_problems, solution
from slipfinder._tasks.scaffold import fill

_WORKED_PROBLEMS = 2


@dataclass(frozen=True)
class ReverseLine:
    """Only text. The model does the arithmetic, and should arrive at the previous value."""

    line: str
    worked: str = ""

    def text(self, problem: Problem, step: int, value: str) -> str:
        given = problem.inputs[step - 1]
        return self.worked + fill(self.line, problem, step=step, value=value, input=given)


def reverse_line(task: Task, line: str | None = None) -> ReverseLine | None:
    """None for a task that has no `reverse` line. The worked lines are from other problems."""
    if not (line := line or getattr(task, "reverse", None)):
        return None
    worked = ""
    for problem in example_problems(task, _WORKED_PROBLEMS):
        values = [problem.start, *solution(task, problem)]
        for step in range(1, len(values)):
            worked += f"{ReverseLine(line).text(problem, step, values[step])}{values[step - 1]}\n"
    return ReverseLine(line, worked)

"""From settings to a task, its scaffold and its problems."""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._plugins import Family
from slipfinder._tasks.base import Problem, Task
from slipfinder._tasks.scaffold import Scaffold
from slipfinder._trace.values import Values, is_value

_BUILT_IN = {
    "cyclic": "slipfinder._tasks.cyclic:Cyclic",
    "totals": "slipfinder._tasks.totals:Totals",
}
TASKS = Family("task", ("values", "question", "line", "problem", "rule"), _BUILT_IN)
make_task: Callable[[Mapping[str, Any]], Task] = TASKS.make
_EXAMPLE_DEPTH = 3


def draw(task: Task, seed: int | str, depth: int, index: int) -> Problem:
    """Chain `index` of a depth. It depends on nothing else, so a larger run keeps it."""
    if seed == "study":  # the published run's own seeds, which give its 600 problems
        return task.problem(Random(80_000_000 + 1000 * (depth - 4) + index), depth)
    return task.problem(Random(f"{seed}/{depth}/{index}"), depth)


def example_problems(task: Task, count: int) -> list[Problem]:
    return [draw(task, "example", _EXAMPLE_DEPTH, index) for index in range(count)]


def check_task(task: Task, problem: Problem) -> None:
    """Refuse a task that no model could get right."""
    if not all(isinstance(text, str) for text in (problem.start, *problem.inputs)):
        raise SlipfinderError("a problem's start and inputs must be strings")
    for value in solution(task, problem):
        if not isinstance(value, str) or not is_value(_values(task), value):
            raise SlipfinderError(
                f"its rule gave {value!r}, which is not the text of any of its values"
            )


def solution(task: Task, problem: Problem) -> list[str]:
    values = [problem.start]
    for step in range(1, len(problem.inputs) + 1):
        values.append(task.rule(problem, values[-1], step))
    return values[1:]


def slips(task: Task, problem: Problem, values: Sequence[str]) -> tuple[bool, ...]:
    """A step is right when it follows from the model's own step before it."""
    pairs = enumerate(zip([problem.start, *values], values, strict=False), 1)
    return tuple(task.rule(problem, before, step) != value for step, (before, value) in pairs)


def make_scaffold(
    task: Task,
    *,
    question: str | None = None,
    line: str | None = None,
    system: str = "",
    examples: int | Sequence[Mapping[str, str]] = 0,
    chat: bool = True,
) -> Scaffold:
    """`examples` gives worked examples, or how many to draw apart from any run's chains."""
    bare = Scaffold(_values(task), question or task.question, line or task.line)
    if isinstance(examples, int):
        drawn = example_problems(task, examples)
        worked = [(bare.ask(p), "\n".join(bare.lines(p, solution(task, p)))) for p in drawn]
    else:
        worked = [(example["question"], example["answer"].rstrip()) for example in examples]
    return Scaffold(bare.values, bare.question, bare.line, system, tuple(worked), chat)


def _values(task: Task) -> Values:
    values = task.values
    if isinstance(values, range) and values.start >= 0 and values.step == 1 and values[1:]:
        return values
    words = tuple(dict.fromkeys(map(str, values)))
    if len(words) < 2 or not all(word and word == word.strip() for word in words):
        raise SlipfinderError("a task needs two or more values, none empty or edged with spaces")
    return words

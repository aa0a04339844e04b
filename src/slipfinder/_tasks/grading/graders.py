"""Whether a solution ends in the right answer, by our grader or by the user's."""

from collections.abc import Callable

from slipfinder._plugins import Family
from slipfinder._settings import Plugin
from slipfinder._tasks.grading.answers import Graded, MathGrader, graded

GRADERS = Family("grader", ["is_right"], {"math": "slipfinder._tasks.grading.answers:MathGrader"})


def grader(settings: Plugin) -> Callable[[str, str], Graded]:
    """A function that grades a text against a reference. A user's does not say what it read."""
    made = GRADERS.make(settings.model_dump())

    def own(solution: str, reference: str) -> Graded:
        is_right = made.is_right(solution, reference)
        return Graded(None if is_right is None else bool(is_right), "")

    return graded if type(made) is MathGrader else own

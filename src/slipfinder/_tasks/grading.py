"""Whether a solution ends in the right answer."""

from collections.abc import Callable

from slipfinder._config.base import Plugin
from slipfinder._plugins import Family

GRADERS = Family("grader", ["is_right"], {"math": "slipfinder._text.answer:MathGrader"})


def grader(settings: Plugin) -> Callable[[str, str], bool]:
    """From a solution's text and the expected answer."""
    made = GRADERS.make(settings.model_dump())
    return lambda solution, answer: bool(made.is_right(solution, answer))

"""Find the step where a language model's reasoning first went wrong.

The names in `__all__` are the public API. Modules that start with an underscore are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slipfinder._errors import SlipfinderError, SlipfinderWarning, naming_what_to_install
from slipfinder._tasks.base import Problem, Task

if TYPE_CHECKING:
    from slipfinder._api.bisecting import bisect
    from slipfinder._api.deciding import causes, compare
    from slipfinder._api.labels import calibrate, evaluate
    from slipfinder._api.locating import locate, repair
    from slipfinder._api.solve import Solution, solve
    from slipfinder._api.watch import watch
    from slipfinder._checks.base import Check, CheckedStep, CheckedTrace
    from slipfinder._localize.calibration import Calibration
    from slipfinder._localize.locator import Location
    from slipfinder._localize.own import Localizer
    from slipfinder._repair.guided.result import Repair
    from slipfinder._replay.result import Bisection
    from slipfinder._study.results import Results, results
    from slipfinder._tasks.grading.answers import grade

__all__ = [
    "Bisection",
    "Calibration",
    "Check",
    "CheckedStep",
    "CheckedTrace",
    "Localizer",
    "Location",
    "Problem",
    "Repair",
    "Results",
    "SlipfinderError",
    "SlipfinderWarning",
    "Solution",
    "Task",
    "bisect",
    "calibrate",
    "causes",
    "compare",
    "evaluate",
    "grade",
    "locate",
    "repair",
    "results",
    "solve",
    "watch",
]

# Imported on first use, so that each command loads only what it needs.
_LAZY = {
    "Bisection": "_replay.result",
    "Calibration": "_localize.calibration",
    "Check": "_checks.base",
    "CheckedStep": "_checks.base",
    "CheckedTrace": "_checks.base",
    "Localizer": "_localize.own",
    "Location": "_localize.locator",
    "Repair": "_repair.guided.result",
    "Results": "_study.results",
    "Solution": "_api.solve",
    "bisect": "_api.bisecting",
    "calibrate": "_api.labels",
    "causes": "_api.deciding",
    "compare": "_api.deciding",
    "evaluate": "_api.labels",
    "grade": "_tasks.grading.answers",
    "locate": "_api.locating",
    "repair": "_api.locating",
    "results": "_study.results",
    "solve": "_api.solve",
    "watch": "_api.watch",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'slipfinder' has no attribute '{name}'")
    with naming_what_to_install():
        return getattr(import_module(f"slipfinder.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__

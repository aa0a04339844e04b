"""Find the step where a language model's reasoning first went wrong.

The names in `__all__` are the public API. Modules that start with an underscore are private.
"""

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._tasks.base import Problem, Task

__all__ = ["Problem", "SlipfinderError", "SlipfinderWarning", "Task"]

"""Who goes on with a trace."""

from collections.abc import Mapping
from typing import Protocol

from slipfinder._models.base import Model, Prompt
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program
from slipfinder._trace.trace import Step, Steps


class Writer(Protocol):
    """A model on one problem. It has no rule and no label."""

    @property
    def model(self) -> Model: ...

    @property
    def seed(self) -> int | str: ...

    @property
    def joint(self) -> str:
        """What it puts between steps."""

    def prompt(self, kept: Steps) -> Prompt:
        """What the step after these follows."""

    def write(self, kept: Steps = (), sample: int | None = None) -> Program[Steps]:
        """`kept`, and the rest: greedy, or the sample of that number, from 1.

        The last step's `value` is the answer: empty if it states none, and None if cut off.
        """

    def same(self, one: str, other: str) -> bool:
        """Whether two answers agree."""

    def shown(self, step: Step) -> str:
        """How a change names it."""

    def new_cost(self, first_pass: Steps = (), worked: tuple[str, ...] = ()) -> Cost:
        """One that has been charged for the first pass, and takes `worked` texts as known."""

    def tokens_by_role(self, cost: Cost, models: Mapping[str, Model]) -> dict[str, int]:
        """The tokens that were counted, by the role of each model."""

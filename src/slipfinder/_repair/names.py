"""The names of repair policies, and the `repair` section of the params."""

import re
from collections.abc import Container
from typing import NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._models.settings import ModelSettings
from slipfinder._settings import Count, Natural, Settings

WAYS = ("reverse", "alone", "resample", "escalate")  # the one-model ways, best first
_PLACES = ("random", "every", "true")
REPAIRS = ("located", *WAYS)
_VOTES = ("vote", "weighted-vote")
_REDOS = ("redo", "redo-random", "restart")  # of free text, each with a number of voters
# Against the known answer: from where the localizer points, anywhere, the start, the true slip.
TESTED = ("tested", "tested-random", "tested-restart", "tested-true")
_WHOLE = ("none", "greedy-redo", "restart", "stronger")


class Policy(NamedTuple):
    name: str
    kind: str
    where: str = ""  # empty for the doubtful steps
    votes: int = 0

    @classmethod
    def parse(cls, name: str) -> "Policy":
        kind, _, last = name.rpartition("-")
        if name in (*_WHOLE, *REPAIRS, "stepwise"):
            return cls(name, name)
        if name in TESTED:
            return cls(name, "tested", last if kind else "")
        if kind in WAYS and last in _PLACES:
            return cls(name, kind, last)
        if kind in (*_VOTES, *_REDOS) and re.fullmatch(r"[3-9]|[1-9][0-9]", last):
            return cls(name, kind, votes=int(last))
        placed = [f"{way}-{place}" for way in WAYS for place in _PLACES]
        known = [*_WHOLE, *REPAIRS, "stepwise", *TESTED, *placed]
        known += [f"{kind}-3" for kind in (*_VOTES, *_REDOS)]
        raise SlipfinderError(f"unknown policy '{name}'; {suggest(name, known)}")

    @staticmethod
    def leading(names: Container[str]) -> str | None:
        """The policy that speaks for repair. It is fixed beforehand, not picked by its result."""
        order = (*REPAIRS, *(f"redo-{voters}" for voters in range(99, 2, -1)), "stepwise")
        return next((name for name in order if name in names), None)

    @property
    def is_vote(self) -> bool:
        return self.kind in _VOTES

    @property
    def follows_doubt(self) -> bool:
        return self.kind in (*REPAIRS, "redo", "stepwise") and not self.where

    def fits(self, is_free: bool) -> bool:
        """Whether it can run on free-form solutions, or else on scaffolded chains."""
        if self.is_vote or self.name in ("none", "restart", "located"):
            return True
        return is_free == (self.kind in (*_REDOS, "stepwise", "tested"))

    @property
    def needs_stronger(self) -> bool:
        return self.kind in ("escalate", "stronger")

    @property
    def sees_answer(self) -> bool:
        return self.kind == "tested"

    @property
    def uses_labels(self) -> bool:
        return self.where == "true"


class RepairSettings(Settings):
    policies: list[str] = []
    stronger: ModelSettings | None = None
    threshold: float = Field(default=0.85, gt=0, le=1)
    check_below: float = Field(default=0.95, gt=0, le=1)
    budget: Count = 8
    tokens: Count = 1000  # that a policy with a test may write for each solution
    temperature: float = Field(default=0.7, ge=0.05, le=5)
    seed: Natural = 0

    @field_validator("policies")
    @classmethod
    def _known(cls, names: list[str]) -> list[str]:
        return [Policy.parse(name).name for name in dict.fromkeys(names) if name != "none"]

    @model_validator(mode="after")
    def _has_its_models(self) -> Self:
        for name in self.policies:
            if Policy.parse(name).needs_stronger and not self.stronger:
                raise ValueError(f"add 'stronger', the model that the policy '{name}' calls")
        return self

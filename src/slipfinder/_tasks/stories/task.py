"""Word problems whose every intermediate value is known: a count that events raise and lower."""

from dataclasses import dataclass
from itertools import accumulate
from random import Random
from typing import Annotated

from pydantic import Field

from slipfinder._errors import suggest
from slipfinder._files import Json
from slipfinder._tasks.stories.first_error import Story, first_error
from slipfinder._tasks.stories.wording import FAMILIES


@dataclass(frozen=True)
class Stories:
    """A run's `depths` give the number of events. With `asides` and `digits`, that is the dial."""

    asides: Annotated[float, Field(ge=0, le=3)] = 0.5  # per story, on average
    digits: Annotated[int, Field(ge=2, le=9)] = 2
    families: tuple[str, ...] = tuple(FAMILIES)

    def __post_init__(self) -> None:
        for name in self.families or [""]:
            if name not in FAMILIES:
                raise ValueError(f"unknown family '{name}'; {suggest(name, FAMILIES)}")

    def draw(self, rng: Random, events: int) -> Json:
        name = rng.choice(self.families)
        family = FAMILIES[name]
        amounts, asides = self._numbers(rng, events)
        told = [
            rng.choice(family.gains if n > 0 else family.losses).format(abs(n)) for n in amounts[1:]
        ]
        totals = list(accumulate(amounts))
        worked = list(map(_worked, told, totals, amounts[1:]))
        for sentence, number in zip(rng.sample(family.asides, len(asides)), asides, strict=True):
            told.insert(rng.randint(0, len(told)), sentence.format(number))
        text = " ".join([family.opening.format(amounts[0]), *told, family.question])
        solution = "\n".join([*worked, f"The answer is {totals[-1]}."])
        facts = {"family": name, "story": Story(amounts, asides)}
        return {"question": text, "answer": totals[-1], "solution": solution, **facts}

    def first_error(self, drawn: Json, steps: list[str], is_right: bool | None) -> int | None:
        return first_error(drawn["story"], steps, is_right)

    def _numbers(self, rng: Random, events: int) -> tuple[list[int], list[int]]:
        """No number stands twice, as a fact or as a total, so each says where it came from."""
        scale = 10 ** (self.digits - 2)
        amounts = [rng.randrange(40 * scale, 80 * scale)]
        used, pool = set(amounts), range(2 * scale, (20 + 3 * events) * scale)
        while len(amounts) <= events:
            change = rng.choice(pool) * rng.choice((1, -1))
            new = {abs(change), sum(amounts) + change}
            if len(new - used) == 2 and min(new) > 1:
                amounts.append(change)
                used |= new
        asides, count = list[int](), int(self.asides + rng.random())
        while len(asides) < count:
            if (number := rng.choice(pool)) not in (*used, *asides):
                asides.append(number)
        return amounts, asides


def _worked(event: str, before: int, change: int) -> str:
    return f"{event[:-1]}: {before} {'+' if change > 0 else '-'} {abs(change)} = {before + change}."

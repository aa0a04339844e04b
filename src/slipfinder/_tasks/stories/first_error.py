"""The first wrong step of a solution to a generated story.

Every value is traced to the facts that it sums up, so steps may merge events, reorder them, or
total the losses first.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

Facts = frozenset[int]  # places in a story's amounts

_MARK = re.compile(r"^\W*(?:step )?\d+[.:)](?!\d)", re.IGNORECASE)
_SUM = r"\(*\d+\)*(?: ?[-+*x×/] ?\(*\d+\)*)+"
_EQUALITY = re.compile(rf"({_SUM}) ?= ?(?:{_SUM} ?= ?)*(-?\d+)")
_UNITS = re.compile(r"(?<=\d)(?: [a-z]{2,}){1,2}(?= [-+=])|\$|(?<=\d),(?=\d{3})")
_MOST_OPERANDS = 8  # of a sentence that shows no sum


class Story(NamedTuple):
    amounts: Sequence[int]  # the start, and each event's change with its sign
    asides: Sequence[int]  # the numbers that do not matter


class _Ledger:
    def __init__(self, story: Story) -> None:
        self.story, self.latest = story, story.amounts[0]
        self.known = {abs(amount): {frozenset([i])} for i, amount in enumerate(story.amounts)}

    def read(self, step: str) -> tuple[bool, Facts]:
        """Whether all that the step claims is right, and the facts that it works with."""
        text = _UNITS.sub("", _MARK.sub("", step)).replace("−", "-")
        is_right, used = True, set[int]()
        for sum_, result in _EQUALITY.findall(text):
            operands = _numbers(sum_)
            if not set(operands) <= set(self.story.asides):  # a sum about an aside harms nothing
                is_right &= _adds_up(sum_, int(result)) and self._claim([operands], int(result))
                used.update(*(facts for n in operands for facts in self._given(n)))
        stated = _numbers(_EQUALITY.sub("", text))
        for number in stated:
            if number not in self.known and number not in self.story.asides:
                near = [*dict.fromkeys([self.latest, *(n for n in stated if n in self.known)])]
                near = near[:_MOST_OPERANDS]
                some = (c for size in range(2, len(near) + 1) for c in combinations(near, size))
                is_right &= self._claim([*some], number)
                used.update(*self.known.get(number, ()))
        return is_right, frozenset(used)

    def _claim(self, ways: Sequence[Sequence[int]], result: int) -> bool:
        found = {facts for operands in ways for facts in self._sums(operands, abs(result))}
        if found:
            self.known.setdefault(abs(result), set()).update(found)
            self.latest = abs(result)
        return bool(found)

    def _sums(self, operands: Sequence[int], result: int) -> Iterator[Facts]:
        """The sets of facts, each fact once, for which these operands give this result."""
        for parts in product(*(self.known.get(number, ()) for number in operands)):
            facts = frozenset().union(*parts)
            total = sum(self.story.amounts[i] for i in facts)
            if len(facts) == sum(map(len, parts)) and abs(total) == result:
                yield facts

    def _given(self, number: int) -> list[Facts]:
        return [facts for facts in self.known.get(number, ()) if len(facts) == 1]


def first_error(story: Story, steps: Sequence[str], is_right: bool | None) -> int | None:
    """The first wrong step, from 1. `is_right` grades the answer, and is None if it was cut off."""
    ledger = _Ledger(story)
    rights, used = zip(*map(ledger.read, steps), strict=True)
    errors = [number for number, right in enumerate(rights, 1) if not right]
    if is_right is False:
        errors.append(len(steps))
        # An event that is never used was skipped where a later one was taken up in its place.
        if skipped := set(range(1, len(story.amounts))).difference(*used):
            errors += [n for n, facts in enumerate(used, 1) if max(facts, default=0) > min(skipped)]
    return min(errors, default=None)


def _numbers(text: str) -> list[int]:
    return [int(digits[:20]) for digits in re.findall(r"\d+", text)]


def _adds_up(sum_: str, result: int) -> bool:
    """With brackets or products, the result alone decides."""
    terms = re.findall(r"[-+]?\d{1,20}", sum_.replace(" ", ""))
    return bool(re.search(r"[(*x×/]", sum_)) or sum(map(int, terms)) == result

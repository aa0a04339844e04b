"""Redo a written solution from its suspect step."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from slipfinder._models.base import Model, opening
from slipfinder._models.writing import Draft, write
from slipfinder._text.split import NUMBERING

TEMPERATURE = 0.7
_NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")


@dataclass(frozen=True)
class Rewrite:
    text: str  # the best new version of the steps from the suspect on
    accepted: bool
    reason: str
    tokens: int


def final_answer(text: str) -> str:
    """The last number in the last line that says anything; without one, that line's words."""
    line = next((line for line in reversed(text.splitlines()) if re.search(r"\w", line)), "")
    line = NUMBERING.sub("", line, count=1)
    if numbers := _NUMBER.findall(line):
        number: str = numbers[-1].replace(",", "")
        return number.rstrip("0").rstrip(".") if "." in number else number
    return " ".join(re.findall(r"\w+", line.lower()))


def prompt_before(model: Model, problem: str, kept: Sequence[str]) -> str:
    joint = "\n\n" if any("\n" in step for step in kept) else "\n"
    start = opening(model, [{"role": "user", "content": problem}])
    return start + "".join(step + joint for step in kept)


def weigh(old: str, drafts: Sequence[Draft]) -> Rewrite:
    """The evidence is agreement: more drafts on one new answer than on the old, which votes too."""
    whole = [draft.text.strip() for draft in drafts if draft.finished and draft.text.strip()]
    votes, was = Counter(map(final_answer, whole)), final_answer(old)
    tokens = sum(draft.tokens for draft in drafts)
    if not whole:
        return Rewrite(drafts[0].text.strip(), False, "no redo came to an end", tokens)
    text = max(whole, key=lambda text: (final_answer(text) != was, votes[final_answer(text)]))
    new = final_answer(text)
    if new == was:
        return Rewrite(text, False, f"every finished redo also ends in {was}", tokens)
    reason = f"{votes[new]} of {len(drafts)} redos end in {new}, and {votes[was]} in the old {was}"
    return Rewrite(text, votes[new] > votes[was] + 1, reason, tokens)


def rewrite(
    model: Model,
    problem: str,
    steps: Sequence[str],
    suspect: int,
    samples: int,
    limit: int,
    seed: int,
) -> Rewrite:
    prompts = [prompt_before(model, problem, steps[: suspect - 1])] * samples
    seeds = range(seed * samples, (seed + 1) * samples)
    return weigh("\n".join(steps), write(model, prompts, seeds, TEMPERATURE, limit))

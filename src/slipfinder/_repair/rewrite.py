"""Redo a written solution from its suspect step."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from slipfinder._models.base import Draft, Model, opening
from slipfinder._models.writing import write
from slipfinder._text.answer import final_answer

TEMPERATURE = 0.7


@dataclass(frozen=True)
class Rewrite:
    text: str  # the best new version of the steps from the suspect on
    accepted: bool
    reason: str
    tokens: int


def prompt_before(model: Model, problem: str, kept: Sequence[str]) -> str:
    joint = "\n\n" if any("\n" in step for step in kept) else "\n"
    start = opening(model, [{"role": "user", "content": problem}])
    return start + "".join(step + joint for step in kept)


def weigh(old: str, drafts: Sequence[Draft]) -> Rewrite:
    """The evidence is agreement: more drafts on one new answer than on the old, which votes too."""
    tokens, was = sum(draft.tokens for draft in drafts), final_answer(old)
    if not (whole := [draft.text.strip() for draft in drafts if draft.finished]):
        cause = "no redo came to an end; raise --max-tokens"
        return Rewrite(drafts[0].text.strip(), False, cause, tokens)
    answers = {text: answer for text in whole if (answer := final_answer(text))}
    if not (votes := Counter(answers[text] for text in whole if text in answers)):
        return Rewrite(whole[0], False, "no redo ends in an answer that can be compared", tokens)
    text = max(answers, key=lambda text: (answers[text] != was, votes[answers[text]]))
    if (new := answers[text]) == was:
        return Rewrite(text, False, f"every redo with an answer also ends in {was}", tokens)
    reason = f"{votes[new]} of {len(drafts)} redos end in {new}"
    reason += f", and {votes[was]} in the old {was}" if was else ""
    return Rewrite(text, votes[new] > votes[was or ""] + 1, reason, tokens)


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

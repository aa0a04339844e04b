"""Repair a free-form solution: a vote among redos from its suspect step, put into words."""

from dataclasses import replace
from typing import NamedTuple

from slipfinder._decoding.driver import Program
from slipfinder._decoding.writers import Writer
from slipfinder._repair.policies import vote
from slipfinder._text.answer import final_answer
from slipfinder._trace import Steps


class Proposal(NamedTuple):
    new: str  # the best new version of the steps from the suspect on
    accepted: bool
    reason: str


def propose(writer: Writer, steps: Steps, suspect: int, samples: int) -> Program[Proposal]:
    was = final_answer("\n".join(step.text for step in steps))
    old = (*steps[:-1], replace(steps[-1], value=was))
    outcome = yield from vote(writer, old, samples, keep=suspect - 1)
    redos = [sample[-1] for sample in outcome.samples]
    if not (whole := [redo for redo in redos if redo.value is not None]):
        return Proposal(redos[0].text, False, "no redo came to an end; raise --max-tokens")
    if not (answered := [redo for redo in whole if redo.value]):
        return Proposal(whole[0].text, False, "no redo ends in an answer that can be compared")

    def votes(answer: str | None) -> int:
        return sum(writer.same(answer or "", redo.value or "") for redo in answered)

    if not (others := [redo for redo in answered if not writer.same(was or "", redo.value or "")]):
        return Proposal(answered[0].text, False, f"every redo with an answer also ends in {was}")
    best = max(others, key=lambda redo: votes(redo.value))
    reason = f"{votes(best.value)} of {samples} redos end in {best.value}"
    reason += f", and {votes(was)} in the old {was}" if was else ""
    return Proposal(best.text, votes(best.value) > votes(was) + bool(was), reason)

"""The model undoes the step, and should get its input back."""

from dataclasses import dataclass

from slipfinder._checks.base import CheckedStep, Found, Needs
from slipfinder._models.base import Prompt
from slipfinder._models.driver import Program
from slipfinder._tasks.picks import support
from slipfinder._tasks.writers.chains import ChainWriter


@dataclass(frozen=True)
class Reverse:
    enough: float = 0.8  # once a line has this support, the others are spared

    needs = Needs(writer=True)

    def check(self, step: CheckedStep) -> Program[Found]:
        assert isinstance(step.writer, ChainWriter)
        writer, number, found = step.writer, len(step.steps), {}
        previous, value = writer.previous(step.steps), str(step.steps[-1].value)
        for inverse in step.inverses:
            text, answer = inverse.ask(writer.problem, number, previous, value)
            found[inverse.gives] = yield from support(writer.decoder, Prompt.plain(text), answer)
            if found[inverse.gives] >= self.enough:
                break
        return found

"""What a policy learns from a localizer: a trace's suspect, and the trust in a step."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from slipfinder._checks.checker import Checker
from slipfinder._localize.calibration import Calibration, evidence_for, judged, predict
from slipfinder._localize.token_methods import with_own_signal
from slipfinder._localize.verdict import LIKELY, Judgement
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program
from slipfinder._tasks.writers.base import Writer
from slipfinder._trace.signals.steps import value_signals
from slipfinder._trace.trace import Step, Steps, Trace, with_findings


@dataclass
class Localizing:
    trace: Trace  # with its stored findings
    checks: Sequence[tuple[Checker, Writer]]
    calibration: Calibration | None  # fitted on other problems; None for the default rule
    signal: str
    cost: Cost
    _consulted: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    @cached_property
    def judgement(self) -> Judgement:
        evidence = evidence_for(self.calibration, [self._signalled(self.trace)], self.signal)
        return judged(self.calibration, evidence)

    @property
    def suspect(self) -> int | None:
        """The suspect's number, or None if the trace is likelier clean than not."""
        judgement = self.judgement
        return None if judgement.p_clean[0] >= LIKELY else int(judgement.suspects[0])

    def trust(self, steps: Steps) -> Program[float]:
        """A check is charged when it is consulted, whether its finding is stored or new.

        One that reads whole traces is not asked again about a part.
        """
        last, trace = len(steps), replace(self.trace, steps=steps)
        for checker, writer in (pair for pair in self.checks if not pair[0].reads_whole):
            findings, consulted = dict(trace.steps[-1].checks), self._consulted[checker.name]
            found = findings.pop(checker.name, None)
            trace = replace(trace, steps=(*steps[:-1], replace(steps[-1], checks=findings)))
            if not checker.budget.takes(steps[-1], spent=len(consulted - {last})):
                continue
            consulted.add(last)
            if not found:
                seen = checker.known(writer) | self.cost.seen
                with self.cost.paused():
                    found = yield from checker.last(trace.problem, steps, writer, seen)
            self.cost.tokens[checker.model] += found.tokens
            trace = with_findings(trace, checker.name, {last: found})
        evidence = evidence_for(self.calibration, [self._signalled(trace)], self.signal)
        return float(predict(self.calibration, evidence)[-1])

    def own_signal(self, step: Step) -> float:
        """The user's signal, or NaN if it gives the step no number."""
        (scored,) = self._signalled(replace(self.trace, steps=(step,))).steps
        return scored.signals[self.signal]

    def _signalled(self, trace: Trace) -> Trace:
        """A value's signals are worked out only where they are needed."""
        steps = tuple(step if step.signals else value_signals(step) for step in trace.steps)
        return with_own_signal([replace(trace, steps=steps)], self.signal)[0]

"""The one runner of checks: for the DAG, the commands, the API, repair and `watch`."""

import inspect
import warnings
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, zip_longest
from numbers import Integral, Real
from statistics import mean
from typing import Any

from slipfinder._checks.base import CHECKS, CheckedStep, CheckedTrace, Needs
from slipfinder._checks.budget import Budget
from slipfinder._errors import (
    RefusedError,
    SlipfinderError,
    SlipfinderWarning,
    TooLongError,
    UnfitModelError,
)
from slipfinder._models.base import Model
from slipfinder._models.cost import Cost, Seen
from slipfinder._models.driver import Program, or_refusal, run, run_all, together, width_for
from slipfinder._settings import Plugin
from slipfinder._tasks.inverses import Inverse
from slipfinder._tasks.writers.base import Writer
from slipfinder._tasks.writers.text import TextWriter
from slipfinder._trace.trace import FINDING_TEXTS, Finding, Step, Steps, Trace

Findings = Mapping[int, Finding]  # by the step's number
_LEAST_GAP = 0.1  # between the scores of plainly right and plainly wrong steps
_WHOLE_AT_ONCE = 64  # traces
_TOO_LONG = "Some of it is past the context of a check's model, and was not checked."


@dataclass(frozen=True)
class Checker:
    """One check, with its model and its budget."""

    settings: Plugin
    model: Any = None  # a Model, if the check asks one
    budget: Budget = field(default_factory=Budget)
    inverses: Sequence[Inverse] = ()
    is_writer: bool = False  # its model wrote the traces, and so has computed their text

    @cached_property
    def check(self) -> Any:
        return CHECKS.make(self.settings.model_dump())

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def reads_whole(self) -> bool:
        """Whether it can judge only a finished trace."""
        return not hasattr(self.check, "check")

    @property
    def needs(self) -> Needs:
        return getattr(self.check, "needs", Needs())

    @cached_property
    def asks_a_model(self) -> bool:
        method = self.check.check_trace if self.reads_whole else self.check.check
        return inspect.isgeneratorfunction(method)

    @cached_property
    def caveats(self) -> list[str]:
        """A check with `trials` is first tried on plainly right and plainly wrong steps."""
        trials = self.needs.trials
        programs = [
            self.last(problem, (Step(text),)) for problem, *texts in trials for text in texts
        ]
        scores = [max(found.numbers.values()) for found in run(together(programs))]
        gaps = [right - wrong for right, wrong in zip(scores[::2], scores[1::2], strict=True)]
        if not gaps or (min(gaps) > 0 and mean(gaps) >= _LEAST_GAP):
            return []
        return [
            f"The check '{self.name}' cannot tell plainly right steps from plainly wrong ones, so "
            "its numbers may be noise. Is it a reward model, and of that convention?"
        ]

    def run(
        self, traces: Sequence[Trace], writers: Sequence[Writer] = (), label: str | None = None
    ) -> list[Findings | RefusedError]:
        """`writers` go on with the traces, where it is known how they were written."""
        for caveat in self.caveats:
            warnings.warn(caveat, SlipfinderWarning, stacklevel=1)
        programs = [or_refusal(self.all(*pair)) for pair in zip_longest(traces, writers)]
        width = width_for(self.model, traces, copies=2)
        # One request a trace would leave a server idle while the slowest of a few ends.
        return run_all(programs, max(width, _WHOLE_AT_ONCE) if self.reads_whole else width, label)

    def all(self, trace: Trace, writer: Writer | None = None) -> Program[Findings]:
        if self.needs.text and not any(step.text for step in trace.steps):
            raise SlipfinderError(f"a check needs the text of the 'steps', which {trace.id} lacks")
        if not (numbers := self.budget.choose(trace.steps)):
            return {}
        if self.needs.ignores_context:
            trace = replace(trace, problem=trace.question)
        if not hasattr(self.check, "check_trace"):
            findings = yield from self._each(trace, numbers, writer)
        else:
            findings = yield from self._whole(trace)
            if not self.reads_whole:
                findings = {number: findings[number] for number in numbers}
        if self.needs.ignores_context and trace.needs_context:
            first = findings[min(findings)]
            doubt = first.doubt or f"The check '{self.name}' did not see what users and tools said."
            findings[min(findings)] = first._replace(doubt=doubt)
        return findings

    def _each(
        self, trace: Trace, numbers: list[int], writer: Writer | None
    ) -> Program[dict[int, Finding]]:
        steps = trace.steps
        seen = self.known(writer, steps if self.is_writer else ()) if writer else {}
        writer = writer or TextWriter.asking(self.model, trace.problem, steps)
        programs = (self.last(trace.problem, steps[:n], writer, seen, trace.tools) for n in numbers)
        if not self.asks_a_model:  # one at a time, so that the prefixes are never all held
            return dict(zip(numbers, map(run, programs), strict=True))
        return dict(zip(numbers, (yield from together([*programs])), strict=True))

    def known(self, writer: Writer, first_pass: Steps = ()) -> Seen:
        """The text that costs this check nothing. A judge's server need not be able to count."""
        if not self.needs.writer:
            return {}
        return writer.new_cost(first_pass, tuple(inverse.worked for inverse in self.inverses)).seen

    def last(
        self,
        problem: str,
        steps: Steps,
        writer: Writer | None = None,
        seen: Seen | None = None,
        tools: str = "",
    ) -> Program[Finding]:
        """Check the last of these steps."""
        writer = writer or TextWriter.asking(self.model, problem, steps)
        step, cost = (
            CheckedStep(problem, steps, self.model, writer, self.inverses, tools),
            Cost(seen),
        )
        found = yield from cost.watch(self._result(self.check.check(step), {"doubt": _TOO_LONG}))
        return self._finding(found)._replace(tokens=cost.tokens.total())

    def _whole(self, trace: Trace) -> Program[dict[int, Finding]]:
        """Check a trace at once. The cost is put down to its first step."""
        reference = trace.reference if self.needs.answer else ""
        given = trace.is_run, trace.tools, trace.failed, trace.scores, reference, trace.after
        shown, cost = CheckedTrace(trace.problem, trace.steps, self.model, *given), Cost()
        try:
            program = self._result(self.check.check_trace(shown), {1: {"doubt": _TOO_LONG}})
            findings = self._findings((yield from cost.watch(program)), len(trace.steps))
        except (RefusedError, UnfitModelError):
            raise
        except SlipfinderError as error:
            raise SlipfinderError(f"trace {trace.id}: {error}") from None
        first = findings[1]._replace(tokens=cost.tokens.total(), saw_answer=bool(reference))
        return findings | {1: first}

    def _findings(self, found: Any, steps: int) -> dict[int, Finding]:
        findings = dict.fromkeys(range(1, steps + 1), Finding({}))
        for number, own in self._mapping(found).items():
            if not isinstance(number, Integral) or number not in findings:
                raise SlipfinderError(
                    f"check '{self.name}' names step {number!r:.40}; give a mapping from step "
                    f"numbers, 1 to {len(findings)}, to what it found"
                )
            findings[int(number)] = self._finding(own)
        return findings

    def _result(self, program: Any, if_too_long: Any) -> Program[Any]:
        """What is too long for the model is not checked, and spares the rest of its batch."""
        if not isinstance(program, Generator):
            return program
        model: Model = self.model
        too_long = TooLongError(_TOO_LONG)
        try:
            asks = next(program)
            while True:
                fit = [model.fits(request.prompt) for _, request in asks]
                answers = iter((yield [*compress(asks, fit)]) if any(fit) else ())
                asks = program.send([next(answers) if fits else too_long for fits in fit])
        except StopIteration as finished:
            return finished.value
        except TooLongError as error:
            if error is not too_long:  # a server's refusal, which leaves the trace out
                raise
            return if_too_long

    def _mapping(self, found: Any) -> Mapping[Any, Any]:
        if not isinstance(found, Mapping):
            raise SlipfinderError(f"check '{self.name}' gave {found!r:.60}, not a mapping")
        return found

    def _finding(self, found: Any) -> Finding:
        numbers = dict(self._mapping(found))
        states, recovered = numbers.pop("states", None), bool(numbers.pop("recovered", False))
        worded = [key for key in FINDING_TEXTS if not isinstance(numbers.get(key), Real)]
        texts: Any = {key: str(numbers.pop(key, None) or "") for key in worded}
        for key, value in numbers.items():
            if not isinstance(value, Real) or not 0 <= float(value) <= 1:
                raise SlipfinderError(
                    f"check '{self.name}': '{key}' is {value!r:.40}; give a number from 0 to 1"
                )
        chances = {str(key): float(value) for key, value in numbers.items()}
        return Finding(chances, states=states, recovered=recovered, **texts)

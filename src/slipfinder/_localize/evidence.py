"""All that a localizer sees: numbers by position, with no text, rule, identity or label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._localize.rows import Flags, Rows, Values
from slipfinder._trace.trace import Trace


@dataclass(frozen=True)
class Checked:
    """One check's findings, step by step."""

    numbers: Mapping[str, Values]
    tokens: Values  # NaN where a step was not checked
    states: NDArray[np.object_]  # a vector, or None
    explained: Flags  # where it gave a reason

    def part(self, steps: Flags) -> "Checked":
        numbers = {key: column[steps] for key, column in self.numbers.items()}
        return Checked(numbers, self.tokens[steps], self.states[steps], self.explained[steps])

    def only(self, steps: Flags) -> "Checked":
        """These findings as if no other steps had been checked."""
        numbers = {key: np.where(steps, column, np.nan) for key, column in self.numbers.items()}
        return replace(self, numbers=numbers, tokens=np.where(steps, self.tokens, np.nan))

    @cached_property
    def highest(self) -> Values:
        """Each step's highest number, or 0 if any is, since that is a proof. NaN if it has none."""
        numbers = np.array([np.nan * self.tokens, *self.numbers.values()])
        return np.where((numbers == 0).any(axis=0), 0, np.fmax.reduce(numbers))

    @cached_property
    def best(self) -> Values:
        """The highest numbers as evidence, in which 0.5 says nothing and so is NaN."""
        return np.where(self.highest == 0.5, np.nan, self.highest)

    @property
    def is_silent(self) -> bool:
        """Whether it gave no step a number, nor a probe anything to be fitted on."""
        return not self.numbers and not self.has_states.any()

    @property
    def has_states(self) -> Flags:
        return np.array([vector is not None for vector in self.states])


@dataclass(frozen=True)
class Evidence:
    rows: Rows
    confidence: Values  # the chosen signal; NaN where a step has none
    doubted: Flags  # traces that were not read whole, and so cannot be called clean
    is_text: Flags  # traces whose confidences sum up the many tokens of free text
    vouches: Flags  # traces whose confidences can show a step to be right
    failed: Flags  # traces that are known to have ended wrongly
    columns: Mapping[str, Values] = field(default_factory=dict)  # other signals, by name
    checks: Mapping[str, Checked] = field(default_factory=dict)

    @classmethod
    def of(cls, traces: Sequence[Trace], signal: str, names: Iterable[str] = ()) -> "Evidence":
        checks = sorted({name for trace in traces for step in trace.steps for name in step.checks})
        return cls(
            Rows([len(trace.steps) for trace in traces]),
            _signal(traces, signal),
            np.array([bool(doubts_of(trace)) for trace in traces]),
            np.array([_is_text(trace) for trace in traces]),
            np.array([not _is_text(t) or meant(signal, [t]) == "choices" for t in traces]),
            np.array([trace.failed for trace in traces]),
            {name: _signal(traces, name) for name in names},
            {name: _checked(traces, name) for name in checks},
        )

    def part(self, traces: Flags) -> "Evidence":
        steps = traces[self.rows.trace]
        return Evidence(
            Rows(self.rows.depths[traces]),
            self.confidence[steps],
            self.doubted[traces],
            self.is_text[traces],
            self.vouches[traces],
            self.failed[traces],
            {name: column[steps] for name, column in self.columns.items()},
            {name: checked.part(steps) for name, checked in self.checks.items()},
        )

    @property
    def unknown(self) -> Flags:
        """The steps of which there is no evidence at all."""
        numbers = [self.confidence, *(checked.best for checked in self.checks.values())]
        return np.asarray(np.isnan(numbers).all(axis=0))

    @property
    def disproved(self) -> Flags:
        """The steps that got a 0, which no other number can outweigh."""
        numbers = [self.confidence, *(checked.highest for checked in self.checks.values())]
        return np.asarray((np.array(numbers) == 0).any(axis=0))

    def check_columns(self) -> dict[str, Values]:
        """Named as `reverse.previous`, with NaN where a step has no such number."""
        checks = self.checks.items()
        return {f"{n}.{key}": column for n, c in checks for key, column in c.numbers.items()}


def _is_text(trace: Trace) -> bool:
    return any("result" in step.signals for step in trace.steps)


def doubts_of(trace: Trace) -> list[str]:
    of_checks = (found.doubt for step in trace.steps for found in step.checks.values())
    return [*trace.doubts, *dict.fromkeys(filter(None, of_checks))]


def shared_signals(traces: Sequence[Trace]) -> list[str]:
    """The signals beside the confidence that every trace has."""
    shared = set.intersection(*(set(trace.steps[0].signals) for trace in traces))
    return sorted(shared - {meant("confidence", traces)})


def meant(signal: str, traces: Sequence[Trace]) -> str:
    """The signal that a name stands for. In text, `confidence` is one of the named ones."""
    named = (n for n in ("choices", "result") if all(n in t.steps[0].signals for t in traces))
    return next(named, signal) if signal == "confidence" else signal


def _checked(traces: Sequence[Trace], name: str) -> Checked:
    found = [step.checks.get(name) for trace in traces for step in trace.steps]
    keys = sorted({key for each in found if each for key in each.numbers})
    numbers = {k: np.array([each and each.numbers.get(k) for each in found], float) for k in keys}
    states = np.fromiter((each and each.states for each in found), object)
    tokens = np.array([each and each.tokens for each in found], float)
    return Checked(numbers, tokens, states, np.array([bool(f and f.reason) for f in found]))


def _signal(traces: Sequence[Trace], name: str) -> Values:
    for trace in traces:
        if any(step.signal(name) is None for step in trace.steps):
            known = ["confidence", *trace.steps[0].signals]
            raise SlipfinderError(
                f"trace {trace.id} has no signal '{name}'; {suggest(name, known)}"
            )
    return np.array([step.signal(name) for trace in traces for step in trace.steps], float)

"""All that a localizer sees: numbers by position, with no text, rule, identity or label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._trace import Trace

# A row per trace and a column per position, with NaN past a trace's end.
Matrix = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class Checked:
    """One check's findings."""

    numbers: Mapping[str, Matrix]
    tokens: Matrix  # NaN where a step was not checked
    states: NDArray[np.object_]  # a vector, or None

    def rows(self, chosen: Flags) -> "Checked":
        numbers = {key: column[chosen] for key, column in self.numbers.items()}
        return Checked(numbers, self.tokens[chosen], self.states[chosen])

    def only(self, steps: Flags) -> "Checked":
        """As if no other steps had been checked."""
        numbers = {key: np.where(steps, column, np.nan) for key, column in self.numbers.items()}
        return Checked(numbers, np.where(steps, self.tokens, np.nan), self.states)

    @property
    def has_states(self) -> Flags:
        return np.asarray(np.vectorize(lambda vector: vector is not None)(self.states))


@dataclass(frozen=True)
class Evidence:
    confidence: Matrix  # the chosen signal
    doubted: Flags  # traces that were not read whole, and so cannot be called clean
    columns: Mapping[str, Matrix] = field(default_factory=dict)  # other signals, by name
    checks: Mapping[str, "Checked"] = field(default_factory=dict)
    strict: Flags | bool = False  # where the signal is `choices`, any doubt at all is telling

    @classmethod
    def of(cls, traces: Sequence[Trace], signal: str, names: Iterable[str] = ()) -> "Evidence":
        doubted = np.array([bool(trace.doubts) for trace in traces])
        checks = sorted({name for trace in traces for step in trace.steps for name in step.checks})
        columns = {name: _signal(traces, name) for name in names}
        findings = {name: _checked(traces, name) for name in checks}
        strict = np.array([meant(signal, [trace]) == "choices" for trace in traces])
        return cls(_signal(traces, signal), doubted, columns, findings, strict)

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.confidence)

    @property
    def depths(self) -> Indices:
        return np.asarray(self.present.sum(axis=1))

    def rows(self, chosen: Flags) -> "Evidence":
        columns = {name: column[chosen] for name, column in self.columns.items()}
        checks = {name: checked.rows(chosen) for name, checked in self.checks.items()}
        strict = np.broadcast_to(self.strict, chosen.shape)[chosen]
        return Evidence(self.confidence[chosen], self.doubted[chosen], columns, checks, strict)

    def check_columns(self) -> dict[str, Matrix]:
        """Named as `reverse.previous`, with NaN where a step has no such number."""
        checks = self.checks.items()
        return {f"{n}.{key}": column for n, c in checks for key, column in c.numbers.items()}


def shared_signals(traces: Sequence[Trace]) -> list[str]:
    """Those beside the confidence that every trace has."""
    shared = set.intersection(*(set(trace.steps[0].signals) for trace in traces))
    return sorted(shared - {meant("confidence", traces)})


def meant(signal: str, traces: Sequence[Trace]) -> str:
    """In text, the confidence is one of the named signals."""
    named = (n for n in ("choices", "result") if all(n in t.steps[0].signals for t in traces))
    return next(named, signal) if signal == "confidence" else signal


def padded(rows: Sequence[Sequence[float | None]]) -> Matrix:
    lengths = np.array([len(row) for row in rows])
    if len(rows) * lengths.max() > _MOST_CELLS:
        raise SlipfinderError(
            f"{len(rows):,} traces of up to {lengths.max():,} steps are past the limit of "
            f"{_MOST_CELLS:,} (traces times the longest); split the file by length"
        )
    matrix = np.full((len(rows), lengths.max()), np.nan)
    values = np.array([value for row in rows for value in row], dtype=float)
    matrix[np.arange(lengths.max()) < lengths[:, None]] = values
    return matrix


def _checked(traces: Sequence[Trace], name: str) -> Checked:
    rows = [[step.checks.get(name) for step in trace.steps] for trace in traces]
    keys = sorted({key for row in rows for found in row if found for key in found.numbers})
    numbers = {
        k: padded([[f.numbers.get(k) if f else None for f in row] for row in rows]) for k in keys
    }
    tokens = padded([[found.tokens if found else None for found in row] for row in rows])
    states = np.full(tokens.shape, None)
    for index, row in enumerate(rows):
        for position, found in enumerate(row):
            states[index, position] = found.states if found else None
    return Checked(numbers, tokens, states)


def _signal(traces: Sequence[Trace], name: str) -> Matrix:
    rows = [[step.signal(name) for step in trace.steps] for trace in traces]
    for trace, row in zip(traces, rows, strict=True):
        if None in row:
            known = ["confidence", *trace.steps[0].signals]
            raise SlipfinderError(
                f"trace {trace.id} has no signal '{name}'; {suggest(name, known)}"
            )
    return padded(rows)

"""Labelled traces as arrays. Only fitting and scoring see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slipfinder._localize.rows import Flags, Indices, Rows, Values
from slipfinder._trace.trace import Trace, with_findings


@dataclass(frozen=True)
class Truth:
    rows: Rows
    slips: Values  # of each step: 1 wrong, 0 right, NaN not judged
    first: Indices  # from 1, with 0 for a clean chain or an unlabelled one
    groups: Indices
    errs_somewhere: Flags  # traces of which nothing is known but that they failed

    @classmethod
    def of(cls, traces: Sequence[Trace]) -> "Truth":
        labels = [
            trace.label.slips if trace.label else [None] * len(trace.steps) for trace in traces
        ]
        slips = np.array([slip for label in labels for slip in label], float)
        first = np.array([(trace.label and trace.label.first_error) or 0 for trace in traces])
        numbers: dict[str, int] = {}
        groups = np.array([numbers.setdefault(trace.cluster, len(numbers)) for trace in traces])
        return cls(Rows(list(map(len, labels))), slips, first, groups, np.zeros(len(traces), bool))

    def with_outcomes(self, traces: Sequence[Trace]) -> "Truth":
        """Judge the unlabelled traces by their outcomes. One passes if all its steps are right."""
        passed, failed = (
            ~self.known & np.array([outcome_of(trace) is each for trace in traces])
            for each in (True, False)
        )
        slips = np.where(passed[self.rows.trace], 0, self.slips)
        return replace(self, slips=slips, errs_somewhere=failed)

    def without_labels(self) -> "Truth":
        return replace(self, slips=np.nan * self.slips, first=0 * self.first)

    def part(self, traces: Flags) -> "Truth":
        slips = self.slips[traces[self.rows.trace]]
        own = self.first[traces], self.groups[traces], self.errs_somewhere[traces]
        return Truth(Rows(self.depths[traces]), slips, *own)

    @property
    def depths(self) -> Indices:
        return self.rows.depths

    @property
    def is_first(self) -> Flags:
        """For each step, whether it is its trace's first slip."""
        return np.asarray(self.rows.position == self.first[self.rows.trace])

    @property
    def at_risk(self) -> Flags:
        """Each judged chain's steps up to its first slip."""
        last = np.where(self.erring, self.first, self.depths * self.known)
        return np.asarray(self.rows.position <= last[self.rows.trace])

    @property
    def known(self) -> Flags:
        """The traces whose steps were judged."""
        return np.asarray(~np.isnan(self.slips[self.rows.starts]))

    @property
    def clean(self) -> Flags:
        return self.known & ~self.erring

    @property
    def erring(self) -> Flags:
        return self.first > 0

    @property
    def erring_problems(self) -> int:
        return len(set(self.groups[self.erring | self.errs_somewhere]))

    @property
    def judged_throughout(self) -> bool:
        """Whether labels go on past the first error. If not, the number of slips is unknown."""
        return bool(np.count_nonzero(~np.isnan(self.slips)) == self.depths[self.known].sum())

    def subsets(self) -> dict[str, Flags]:
        count = self.rows.sum(self.slips == 1) * self.judged_throughout
        return {"single": count == 1, "multi": count > 1, "all": self.erring}


def outcome_of(trace: Trace) -> bool | None:
    return trace.label.answer_correct if trace.passed is None and trace.label else trace.passed


def as_labelled(trace: Trace) -> Trace:
    """Count errors that were put right too, where the label is the first error of any kind."""
    if not trace.label or trace.label.is_decisive:
        return trace
    for number, step in enumerate(trace.steps, 1):
        for name, found in step.checks.items():
            if found.recovered:
                counted = found._replace(numbers=dict.fromkeys(found.numbers, 0.0))
                trace = with_findings(trace, name, {number: counted})
    return trace

"""Labelled traces as arrays. Only fitting and scoring see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slipfinder._localize.evidence import Flags, Indices, Matrix, padded
from slipfinder._trace import Trace


@dataclass(frozen=True)
class Truth:
    slips: Matrix  # 1 wrong, 0 right, NaN not judged
    first: Indices  # from 1, with 0 for a clean chain or an unlabelled one
    depths: Indices
    groups: Indices

    @classmethod
    def of(cls, traces: Sequence[Trace]) -> "Truth":
        slips = padded(
            [trace.label.slips if trace.label else [None] * len(trace.steps) for trace in traces]
        )
        depths = np.array([len(trace.steps) for trace in traces])
        first = np.array([(trace.label and trace.label.first_error) or 0 for trace in traces])
        numbers: dict[str, int] = {}
        groups = np.array([numbers.setdefault(trace.cluster, len(numbers)) for trace in traces])
        return cls(slips, first, depths, groups)

    def rows(self, chosen: Flags) -> "Truth":
        return Truth(*(array[chosen] for array in vars(self).values()))

    @property
    def known(self) -> Flags:
        """The traces whose steps were judged."""
        return np.asarray(~np.isnan(self.slips[:, 0]))

    @property
    def clean(self) -> Flags:
        return self.known & ~self.erring

    @property
    def erring(self) -> Flags:
        return self.first > 0

    @property
    def erring_problems(self) -> int:
        return len(set(self.groups[self.erring]))

    @property
    def judged_throughout(self) -> bool:
        """False where labels stop at the first error, which hides how many slips a chain has."""
        return bool(np.count_nonzero(~np.isnan(self.slips)) == self.depths[self.known].sum())

    def subsets(self) -> dict[str, Flags]:
        count = np.nansum(self.slips, axis=1) * self.judged_throughout
        return {"single": count == 1, "multi": count > 1, "all": self.erring}

"""A localizer of the user's own."""

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from slipfinder._errors import SlipfinderError
from slipfinder._localize.evidence import Evidence
from slipfinder._localize.rows import Values
from slipfinder._plugins import Family

if TYPE_CHECKING:
    import pandas as pd

LOCALIZERS = Family("localizer", ["scores"], {})


class Localizer(Protocol):
    def scores(self, steps: "pd.DataFrame") -> ArrayLike:
        """A number for each row. The highest of a trace is its suspect.

        `steps` has a row per step, with `trace` (a number), `step` (from 1), `confidence`,
        `residual`, and a column for each other signal and each number of a check. It holds no
        text and no label.
        """


def own_scores(name: str, localizer: Localizer, evidence: Evidence, residual: Values) -> Values:
    import pandas as pd

    columns = {"trace": evidence.rows.trace, "step": evidence.rows.position}
    named = {"confidence": evidence.confidence, "residual": residual, **evidence.columns}
    steps = pd.DataFrame({**columns, **named, **evidence.check_columns()})
    scores = np.asarray(localizer.scores(steps), dtype=float)
    if scores.shape != residual.shape or np.isnan(scores).any():
        raise SlipfinderError(f"localizer '{name}': give one number for each row, and no NaN")
    return scores

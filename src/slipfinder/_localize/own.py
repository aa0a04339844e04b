"""A localizer of the user's own."""

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from slipfinder._errors import SlipfinderError
from slipfinder._localize.evidence import Evidence, Matrix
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


def long_table(evidence: Evidence, **more: Matrix) -> "pd.DataFrame":
    import pandas as pd

    rows, positions = np.nonzero(evidence.present)
    named = {"confidence": evidence.confidence, **more, **evidence.columns}
    named |= evidence.check_columns()
    columns = {name: matrix[rows, positions] for name, matrix in named.items()}
    return pd.DataFrame({"trace": rows, "step": positions + 1, **columns})


def own_scores(name: str, localizer: Localizer, evidence: Evidence, residual: Matrix) -> Matrix:
    steps, scores = long_table(evidence, residual=residual), np.full_like(residual, np.nan)
    given = np.asarray(localizer.scores(steps), dtype=float)
    if given.shape != (evidence.depths.sum(),) or np.isnan(given).any():
        raise SlipfinderError(f"localizer '{name}': give one number for each row, and no NaN")
    scores[evidence.present] = given
    return scores

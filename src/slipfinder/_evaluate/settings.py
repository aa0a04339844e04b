"""The `analysis` section of the params."""

from typing import Annotated

from pydantic import AfterValidator, Field

from slipfinder._settings import Count, Natural, Plugin, Settings


def _in_any_case(signal: str) -> str:
    """A function of the user's, as module:function, keeps its case."""
    return signal.strip() if ":" in signal else signal.strip().lower()


class Analysis(Settings):
    signal: Annotated[str, AfterValidator(_in_any_case)] = "confidence"
    min_offset_steps: Count = 20
    resamples: Annotated[Count, Field(ge=100, le=100_000)] = 2000
    folds: Annotated[Count, Field(ge=2, le=100)] = 10
    coverage: float = Field(default=0.9, gt=0, lt=1)
    seed: Natural = 0
    localizers: list[Plugin] = []


class TableSettings(Settings):
    """What only the table of methods uses. No model's job depends on these."""

    signals: list[str] = []  # the user's own, as module:function
    by: str | None = None  # a column of the question file


class AnalysisParams(Analysis, TableSettings):
    pass

"""Write training data from a study, or from a file."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from slipfinder._export import rows
from slipfinder._files import Json, atomic
from slipfinder._trace.text.steps import TextSettings


class Exported(NamedTuple):
    sources: Counter[str]  # of the labels that were written
    left_out: Counter[str]  # by reason


def export_rows(
    source: Path, form: str, out: Path, settings: TextSettings, guesses: bool
) -> Exported:
    """With no row to write, `out` stays as it is."""
    counted = Exported(Counter(), Counter())

    def lines() -> Iterator[str]:
        for row in _rows(source, form, settings):
            if isinstance(row, str):
                counted.left_out[row] += 1
            elif row["label_source"] == "localizer" and not guesses:
                counted.left_out["only a guess, which --guesses includes"] += 1
            else:
                counted.sources[row["label_source"]] += 1
                yield json.dumps(row, ensure_ascii=False) + "\n"

    if first := next(rest := lines(), None):
        with atomic(out) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(chain([first], rest))
    return counted


def _rows(source: Path, form: str, settings: TextSettings) -> Iterator[Json | str]:
    if source.is_dir():  # only then, since the light install cannot read a study
        from slipfinder._study import exports as study
    if form == "pairs":
        pairs = study.pairs(source) if source.is_dir() else rows.pairs(source)
        return (pair if isinstance(pair, str) else rows.pair_row(pair) for pair in pairs)
    labels = study.labels(source) if source.is_dir() else rows.labels(source, settings)
    return (each if isinstance(each, str) else rows.label_row(form, *each) for each in labels)

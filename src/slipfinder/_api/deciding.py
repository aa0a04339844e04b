"""`slipfinder.causes` and `slipfinder.compare`."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slipfinder._api.scorer import Named, Scorer
from slipfinder._api.sources import FilePath, as_documents
from slipfinder._decide.change import Side, compare_sides
from slipfinder._decide.naming import Naming, by_category_alone, by_model
from slipfinder._decide.ranking import rank_causes
from slipfinder._decide.runs import Run, read_runs
from slipfinder._errors import SlipfinderError, naming_what_to_install
from slipfinder._files import Json
from slipfinder._formats.files.lines import name_of
from slipfinder._formats.files.records import documents_of
from slipfinder._trace.text.steps import TextSettings, text_settings

if TYPE_CHECKING:
    from slipfinder._models.cache import Cache

Runs = FilePath | Iterable[Any]
NameCauses = Callable[[list[Run]], Naming]


@naming_what_to_install()
def causes(
    runs: Runs,
    *,
    model: Named | None = None,
    causes: FilePath | None = None,
    fields: Mapping[str, str] | None = None,
    format: str | None = None,
    cache: "Cache" = None,
) -> Json:
    """Rank what makes runs fail. The result is what `slipfinder causes --json` prints.

    `runs` is a file, or the results of `locate` or `bisect`. A `model` assigns each to one of the
    causes in the file `causes`. If that is not there, it proposes them.
    """
    settings = text_settings(fields=fields, format=format)
    return causes_of(runs_in(runs, settings), _namer(model, causes, cache))


@naming_what_to_install()
def compare(
    old: Runs,
    new: Runs,
    *,
    tolerate: float | None = None,
    model: Named | None = None,
    causes: FilePath | None = None,
    fields: Mapping[str, str] | None = None,
    format: str | None = None,
    cache: "Cache" = None,
) -> Json:
    """Pair two sets of runs by task. The result is what `slipfinder compare --json` prints.

    Each set is a file, or raw runs, or the results of `locate`. The result's `gate` is `pass` if
    no fall is shown. With `tolerate`, a fall of more than so many points has to be ruled out.
    """
    settings = text_settings(fields=fields, format=format)
    before, after = runs_in(old, settings), runs_in(new, settings)
    return change_between(before, after, _namer(model, causes, cache), tolerate)


def runs_in(source: Runs, settings: TextSettings, keeps_lines: bool = False) -> list[Run]:
    if isinstance(source, str | os.PathLike):
        return read_runs(documents_of(Path(source)), settings, name_of(Path(source)), keeps_lines)
    records = (each.to_dict() if hasattr(each, "to_dict") else each for each in source)
    return read_runs(as_documents(records), settings, "the input")


def causes_of(runs: list[Run], name_causes: NameCauses) -> Json:
    return rank_causes(runs, name_causes(runs))


def change_between(
    old: list[Run], new: list[Run], name_causes: NameCauses, tolerate: float | None
) -> Json:
    if tolerate is not None and not 0 < tolerate < 100:
        raise SlipfinderError(
            f"tolerate takes points between 0 and 100, such as 10, not {tolerate}"
        )
    names = name_causes(old + new).names
    return compare_sides(Side(old, names[: len(old)]), Side(new, names[len(old) :]), tolerate)


def _namer(model: Named | None, saved: FilePath | None, cache: "Cache") -> NameCauses:
    if model:
        return partial(by_model, Scorer(model, cache=cache).model, Path(saved) if saved else None)
    if saved:
        raise SlipfinderError("`causes` needs a `model`, which assigns each run to one of them")
    return by_category_alone

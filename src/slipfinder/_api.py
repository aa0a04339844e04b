"""`slipfinder.locate` and `slipfinder.calibrate`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._localize import calibration as fitting
from slipfinder._localize.calibration import Calibration
from slipfinder._localize.locate import Location, Locator
from slipfinder._readers.documents import Document
from slipfinder._readers.objects import documents_of
from slipfinder._readers.traces import labelled, read_labelled, read_records
from slipfinder._scorer import Scorer
from slipfinder._text.split import splitter
from slipfinder._text.steps import TextSettings

FilePath = str | os.PathLike[str]


def locate(
    source: Any,
    *,
    method: str | None = None,
    calibration: Calibration | FilePath | None = None,
    signal: str | None = None,
    split: str = "auto",
    pattern: str | None = None,
    thinking: bool | None = None,
    choice: int = 0,
    model: str | Mapping[str, Any] | None = None,
    problem: str | None = None,
    checks: Sequence[str | Mapping[str, Any]] = (),
) -> Location:
    """Find the step that most likely went wrong first.

    `source` is a list of confidences, a record as a dict, an SDK's response, or a stream's chunks.
    It can also be a solution's text, with a local `model` to score it. `choice` picks among a
    response's choices. The other arguments are those of `slipfinder locate`.
    """
    if calibration is not None and not isinstance(calibration, Calibration):
        calibration = Calibration.load(calibration)
    scorer = Scorer(model, problem, checks)
    locator = Locator(method, calibration, signal, scorer.check_names)
    settings = TextSettings(splitter(split, pattern), thinking)
    if isinstance(source, os.PathLike) or (isinstance(source, str) and not (model or checks)):
        raise SlipfinderError(
            "text needs a model to score it; for a file or a JSON string, pass what json.load gives"
        )
    chosen = [record for _, record in read_records(documents_of(source), settings, choice)]
    if errors := [record for record in chosen if isinstance(record, SlipfinderError)]:
        raise errors[0]
    if len(chosen) != 1:
        raise SlipfinderError(
            f"the input holds {len(chosen)} responses with a choice {choice}; give one at a time"
        )
    (record,) = chosen
    assert not isinstance(record, SlipfinderError)
    return locator(scorer(record))


def calibrate(
    traces: FilePath | Iterable[Mapping[str, Any]],
    *,
    coverage: float = 0.9,
    signal: str = "confidence",
    split: str = "auto",
    pattern: str | None = None,
    thinking: bool | None = None,
    model: str | Mapping[str, Any] | None = None,
    checks: Sequence[str | Mapping[str, Any]] = (),
) -> Calibration:
    """Fit the `calibrated` localizer on a file of labelled traces, or on its records as dicts."""
    settings = TextSettings(splitter(split, pattern), thinking)
    if isinstance(traces, str | os.PathLike):
        records = read_labelled(Path(traces), settings=settings)
    else:
        documents = (Document(f"record {i}", dict(record)) for i, record in enumerate(traces, 1))
        records = labelled(read_records(documents, settings))[0]
    return fitting.calibrate(Scorer(model, checks=checks).all(records), signal, coverage)

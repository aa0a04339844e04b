"""The public functions that read responses and labelled traces."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slipfinder._errors import SlipfinderError, naming_what_to_install
from slipfinder._formats.files.documents import Document
from slipfinder._formats.files.objects import documents_in, plain
from slipfinder._formats.labelled import labelled
from slipfinder._formats.reading import Reading, read_file, read_records
from slipfinder._localize import calibration as fitting
from slipfinder._localize.calibration import Calibration
from slipfinder._localize.locator import Location, Locator
from slipfinder._localize.scorer import Named, Scorer
from slipfinder._tasks.grading.traces import with_grades
from slipfinder._trace.text.steps import TextSettings, text_settings
from slipfinder._trace.trace import Trace

if TYPE_CHECKING:
    from slipfinder._models.cache import Cache
    from slipfinder._repair.bisection.result import Bisection
    from slipfinder._repair.guided.result import Repair
    from slipfinder._report.pages import RunResult

FilePath = str | os.PathLike[str]
Labelled = FilePath | Iterable[Mapping[str, Any]]


@naming_what_to_install()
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
    model: Named | None = None,
    problem: str | None = None,
    checks: Sequence[Named] = (),
    fields: Mapping[str, str] | None = None,
    failed: bool = False,
    format: str | None = None,
    cache: "Cache" = None,
) -> Location:
    """Find the step that most likely went wrong first.

    `source` is a list of confidences, a record as a dict, an SDK's response, or a stream's chunks.
    It can also be a solution's text, with a `model` to score it. `choice` picks among a
    response's choices. The other arguments are those of `slipfinder locate`.
    """
    scorer = Scorer(model, problem, checks, cache)
    locator = Locator(method, _loaded(calibration), signal, scorer.check_names)
    settings = text_settings(split, pattern, thinking, problem, fields, failed, format)
    return locator(scorer(_one_trace(source, settings, choice, scorer)))


@naming_what_to_install()
def repair(
    response: Any,
    *,
    model: Named,
    problem: str | None = None,
    checks: Sequence[Named] = (),
    calibration: Calibration | FilePath | None = None,
    samples: int = 4,
    max_tokens: int = 512,
    seed: int = 0,
    split: str = "auto",
    pattern: str | None = None,
    choice: int = 0,
    fields: Mapping[str, str] | None = None,
    failed: bool = False,
    format: str | None = None,
    cache: "Cache" = None,
    accept: Callable[[str], bool] | None = None,
) -> "Repair":
    """Have `model` redo a solution from its suspect step. The result's `text` is the one to use.

    `response` is whatever `locate` takes. `accept` tests a solution's text; without it, redos vote.
    The other arguments are those of `slipfinder repair`.
    """
    from slipfinder._repair.guided.repairer import Repairer

    if not 2 <= samples <= 100 or max_tokens < 1 or not 0 <= seed <= 10**7:
        raise SlipfinderError("give 2 to 100 samples, max_tokens from 1, and a seed of 0 to 10**7")
    scorer = Scorer(model, problem, checks, cache)
    locator = Locator(calibration=_loaded(calibration), checks=scorer.check_names)
    settings = text_settings(split, pattern, None, problem, fields, failed, format)
    trace = _one_trace(response, settings, choice, scorer)
    test = accept and (lambda text: bool(accept(text)))
    (result,) = Repairer(scorer, locator, test, samples, max_tokens, seed).each([trace])
    if isinstance(result, SlipfinderError):
        raise result
    return result


@naming_what_to_install()
def bisect(
    trace: Any,
    *,
    replay: Callable[[dict[str, Any]], Any] | None = None,
    model: Named | None = None,
    accept: Callable[[str], bool | None] | None = None,
    checks: Sequence[Named] = (),
    max_replays: int = 64,
    seed: int = 0,
    parallel: int = 1,
    max_tokens: int = 512,
    problem: str | None = None,
    calibration: Calibration | FilePath | None = None,
    split: str = "auto",
    pattern: str | None = None,
    thinking: bool | None = None,
    choice: int = 0,
    fields: Mapping[str, str] | None = None,
    format: str | None = None,
    cache: "Cache" = None,
) -> "Bisection":
    """Find the step that decided a failure, by running the trace again from several steps.

    `trace` is whatever `locate` takes. `replay(request)` returns True, False, or None where it
    cannot tell. Without it, `model` goes on from the kept steps, and `accept` tests each solution.
    """
    from slipfinder._models.driver import run
    from slipfinder._repair.bisection.bisector import Bisector, failing_test
    from slipfinder._repair.bisection.replayers import by_function, by_model

    if not (replay or model) or (replay and accept):
        raise SlipfinderError("give either `replay`, or a `model` with `accept` or a known answer")
    if min(max_replays, parallel, max_tokens) < 1:
        raise SlipfinderError("max_replays, parallel and max_tokens should be at least 1")
    scorer = Scorer(model, problem, checks, cache)
    scorer.takes_bare_text = True
    locator = Locator(calibration=_loaded(calibration), checks=scorer.check_names)
    settings = text_settings(split, pattern, thinking, problem, fields, False, format)
    read = _one_trace(trace, settings, choice, scorer)
    test = None if replay else failing_test(read, accept)
    if read.passed or not (replay or test):
        raise SlipfinderError("the trace passed, so there is no failure to bisect")
    read = scorer(read)
    if replay:
        again = by_function(read, replay)
    else:
        assert test
        again = by_model(read, scorer.model, test, max_tokens)
    return run(Bisector(locator, max_replays, seed, parallel).bisect(read, again, not replay))


@naming_what_to_install()
def calibrate(
    traces: Labelled,
    *,
    coverage: float = 0.9,
    signal: str = "confidence",
    split: str = "auto",
    pattern: str | None = None,
    thinking: bool | None = None,
    model: Named | None = None,
    checks: Sequence[Named] = (),
    fields: Mapping[str, str] | None = None,
    failed: bool = False,
    format: str | None = None,
    cache: "Cache" = None,
) -> Calibration:
    """Fit the `calibrated` localizer on a file of labelled traces, or on its records as dicts."""
    settings = text_settings(split, pattern, thinking, None, fields, failed, format)
    return calibrated(traces, settings, Scorer(model, None, checks, cache), signal, coverage)


def calibrated(
    source: Labelled, settings: TextSettings, scorer: Scorer, signal: str, coverage: float
) -> Calibration:
    records, _ = labelled(_read(source, settings))
    return fitting.calibrate(scorer.all(records), signal, coverage)


@naming_what_to_install()
def evaluate(
    traces: Labelled,
    *,
    calibration: Calibration | FilePath | None = None,
    signal: str | None = None,
    split: str = "auto",
    pattern: str | None = None,
    thinking: bool | None = None,
    model: Named | None = None,
    checks: Sequence[Named] = (),
    fields: Mapping[str, str] | None = None,
    failed: bool = False,
    format: str | None = None,
    cache: "Cache" = None,
) -> dict[str, Any]:
    """The metrics that `slipfinder evaluate --json` prints, for a file or its records as dicts."""
    settings = text_settings(split, pattern, thinking, None, fields, failed, format)
    return {
        **evaluated(
            traces, settings, Scorer(model, None, checks, cache), calibration, signal
        ).metrics
    }


def evaluated(
    source: Labelled,
    settings: TextSettings,
    scorer: Scorer,
    calibration: Calibration | FilePath | None,
    signal: str | None,
) -> "RunResult":
    from slipfinder._report import of_a_file

    saved = _loaded(calibration)
    locator = Locator(None, saved, signal, scorer.check_names) if saved else None
    records, unlabelled = labelled(_read(source, settings))
    traces = scorer.all(records)
    if locator:
        locator.vet(traces)
        signal = locator.signal_of(traces[0])
    left_out = len(records) - len(traces)
    return of_a_file.evaluate(traces, signal or "confidence", left_out, unlabelled, saved)


def _loaded(given: Calibration | FilePath | None) -> Calibration | None:
    return given if given is None or isinstance(given, Calibration) else Calibration.load(given)


def _read(source: Labelled, settings: TextSettings) -> Iterable[Reading]:
    if isinstance(source, str | os.PathLike):
        return with_grades(read_file(Path(source), settings))
    documents = (Document(f"record {n}", plain(record)) for n, record in enumerate(source, 1))
    return with_grades(read_records(documents, settings))


def _one_trace(source: Any, settings: TextSettings, choice: int, scorer: Scorer) -> Trace:
    is_bare_text = isinstance(source, str) and not (scorer.settings or scorer.takes_bare_text)
    if is_bare_text or isinstance(source, os.PathLike):
        raise SlipfinderError(
            "text needs a model to score it; for a file or a JSON string, pass what json.load gives"
        )
    chosen = [
        record for _, record in with_grades(read_records(documents_in(source), settings, choice))
    ]
    if errors := [record for record in chosen if isinstance(record, SlipfinderError)]:
        raise errors[0]
    if len(chosen) != 1:
        raise SlipfinderError(
            f"the input holds {len(chosen)} responses with a choice {choice}; give one at a time"
        )
    (record,) = chosen
    assert not isinstance(record, SlipfinderError)
    return record

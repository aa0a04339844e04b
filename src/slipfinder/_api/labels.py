"""`slipfinder.calibrate` and `slipfinder.evaluate`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from slipfinder._api.scorer import Named, Scorer
from slipfinder._api.sources import FilePath, Records, load_calibration, read_all
from slipfinder._errors import naming_what_to_install
from slipfinder._formats.labelled import labelled
from slipfinder._localize import calibration as fitting
from slipfinder._localize.calibration import Calibration
from slipfinder._localize.locator import Locator
from slipfinder._trace.text.steps import TextSettings, text_settings

if TYPE_CHECKING:
    from slipfinder._models.cache import Cache
    from slipfinder._report.pages import RunResult


@naming_what_to_install()
def calibrate(
    traces: Records,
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
    """Fit the `calibrated` localizer on each trace's first error, or else on whether it passed."""
    settings = text_settings(split, pattern, thinking, None, fields, failed, format)
    return calibrate_records(traces, settings, Scorer(model, None, checks, cache), signal, coverage)


def calibrate_records(
    source: Records, settings: TextSettings, scorer: Scorer, signal: str, coverage: float
) -> Calibration:
    records, _ = labelled(read_all(source, settings), takes_outcomes=True)
    return fitting.calibrate(scorer.all(records), signal, coverage)


@naming_what_to_install()
def evaluate(
    traces: Records,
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
        **evaluate_records(
            traces, settings, Scorer(model, None, checks, cache), calibration, signal
        ).metrics
    }


def evaluate_records(
    source: Records,
    settings: TextSettings,
    scorer: Scorer,
    calibration: Calibration | FilePath | None,
    signal: str | None,
) -> "RunResult":
    from slipfinder._api.evaluation import evaluate_traces

    saved = load_calibration(calibration)
    locator = Locator(None, saved, signal, scorer.check_names) if saved else None
    records, unlabelled = labelled(read_all(source, settings))
    traces = scorer.all(records)
    if locator:
        locator.vet(traces)
        signal = locator.signal_of(traces[0])
    left_out = len(records) - len(traces)
    return evaluate_traces(traces, signal or "confidence", left_out, unlabelled, saved)

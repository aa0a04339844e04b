"""`slipfinder.locate` and `slipfinder.repair`."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from slipfinder._api.scorer import Named, Scorer
from slipfinder._api.sources import FilePath, load_calibration, read_one
from slipfinder._errors import SlipfinderError, naming_what_to_install
from slipfinder._localize.calibration import Calibration
from slipfinder._localize.locator import Location, Locator
from slipfinder._trace.text.steps import text_settings

if TYPE_CHECKING:
    from slipfinder._models.cache import Cache
    from slipfinder._repair.guided.result import Repair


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
    locator = Locator(method, load_calibration(calibration), signal, scorer.check_names)
    settings = text_settings(split, pattern, thinking, problem, fields, failed, format)
    return locator(scorer(read_one(source, settings, choice, scorer.takes_text)))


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
    locator = Locator(calibration=load_calibration(calibration), checks=scorer.check_names)
    settings = text_settings(split, pattern, None, problem, fields, failed, format)
    trace = read_one(response, settings, choice, scorer.takes_text)
    test = accept and (lambda text: bool(accept(text)))
    (result,) = Repairer(scorer, locator, test, samples, max_tokens, seed).each([trace])
    if isinstance(result, SlipfinderError):
        raise result
    return result

"""`slipfinder repair`."""

import json
from functools import lru_cache
from itertools import islice
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.terminal import say, say_bound
from slipfinder._errors import SlipfinderError

if TYPE_CHECKING:
    from slipfinder._repair.guided.result import Repair

_TOGETHER = 32  # records
_REMEMBERED = 10_000  # solutions, with what the test said of each


@options.with_shared
def repair(
    shared: options.Shared,
    file: Annotated[Path, Argument(help="Traces, logs or solutions. It is only read.")],
    samples: Annotated[int, Option(min=2, max=100, help="Redos that vote.")] = 4,
    max_tokens: Annotated[int, Option(min=1, help="For each redo.")] = 512,
    seed: Annotated[int, Option(min=0, max=10**7)] = 0,
    accept: Annotated[
        str | None,
        Option(help="A command that gets a solution on stdin, and exits with 0 to accept it."),
    ] = None,
    calibration: options.Calibration = None,
    as_json: options.AsJson = False,
) -> None:
    """Redo each solution from its suspect step, and accept the new version only on evidence."""
    from slipfinder._cli.batch import Batch
    from slipfinder._command import CommandTest
    from slipfinder._localize.calibration import Calibration
    from slipfinder._localize.locator import Locator
    from slipfinder._repair.guided.repairer import Repairer, Test

    if not shared.model:
        raise SlipfinderError("give --model, which writes the new steps")
    scorer = shared.scorer()
    fitted = Calibration.load(calibration) if calibration else None
    locator = Locator(calibration=fitted, checks=scorer.check_names)
    batch = Batch([file], shared.settings(), scorer)
    own: Test | None = None if accept is None else lru_cache(_REMEMBERED)(CommandTest(accept))
    if own and shared.dry_run:  # which runs nothing, and bounds the cost as if all failed
        own = _fails

    repairer = Repairer(scorer, locator, own, samples, max_tokens, seed)
    traces = batch.unscored()
    while some := list(islice(traces, _TOGETHER)):
        for result in batch.results(some, repairer.each):
            if not shared.dry_run:
                say(json.dumps(result.to_dict()) if as_json else _as_text(result))
    if shared.dry_run:
        say_bound(scorer.models, batch.read)
    batch.finish()


def _fails(solution: str) -> bool:
    return False


def _as_text(result: "Repair") -> str:
    parts = {
        "kept": "\n".join(result.kept),
        f"old, from step {result.suspect}": "\n".join(result.old),
        "new": result.new,
    }
    shown = "".join(f"{title}:\n{indent(text, '    ')}\n" for title, text in parts.items() if text)
    outcome = "accepted" if result.accepted else "left as it was"
    notes = "".join(f"note: {note}\n" for note in result.notes)
    return f"{result.id}\n{shown}{outcome}: {result.reason}\n{notes}"

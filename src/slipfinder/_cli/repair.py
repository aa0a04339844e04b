"""`slipfinder repair`."""

import json
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.terminal import say

if TYPE_CHECKING:
    from slipfinder._repair.text import Repair
    from slipfinder._trace import Trace


def repair(
    file: Annotated[Path, Argument(help="Traces, logs or solutions. It is only read.")],
    model: Annotated[str, Option(help="Writes the new steps, and scores text without logprobs.")],
    url: options.Url = None,
    key_env: options.KeyEnv = None,
    tokenizer: options.Tokenizer = None,
    samples: Annotated[int, Option(min=2, max=100, help="Redos that vote.")] = 4,
    max_tokens: Annotated[int, Option(min=1, help="For each redo.")] = 512,
    seed: Annotated[int, Option(min=0, max=10**7)] = 0,
    calibration: options.Calibration = None,
    as_json: options.AsJson = False,
    split: options.Split = "auto",
    pattern: options.Pattern = None,
    dtype: options.Dtype = None,
    problem: options.Problem = None,
    checks: options.Check = None,
) -> None:
    """Redo each solution from its suspect step, and accept the new version only on evidence."""
    from slipfinder._cli.batch import Batch
    from slipfinder._localize.calibration import Calibration
    from slipfinder._localize.locate import Locator
    from slipfinder._repair.text import repair_trace
    from slipfinder._scorer import Scorer, check_settings, model_settings
    from slipfinder._text.split import splitter
    from slipfinder._text.steps import TextSettings

    named = model_settings(model, url, dtype=dtype, key_env=key_env, tokenizer=tokenizer)
    scorer = Scorer(named, problem, check_settings(checks))
    fitted = Calibration.load(calibration) if calibration else None
    locator = Locator(calibration=fitted, checks=scorer.check_names)
    batch = Batch([file], TextSettings(splitter(split, pattern), problem=problem or ""), scorer)
    writer = scorer.model

    def redo(trace: "Trace") -> "Repair":
        return repair_trace(trace, locator(trace), writer, samples, max_tokens, seed)

    for _, result in batch.each(batch.traces(), redo):
        say(json.dumps(result.to_dict()) if as_json else _as_text(result))
    batch.finish()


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

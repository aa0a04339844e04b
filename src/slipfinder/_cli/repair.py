"""`slipfinder repair`."""

import json
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.terminal import say
from slipfinder._errors import SlipfinderError
from slipfinder._files import Json

if TYPE_CHECKING:
    from slipfinder._trace import Trace


def repair(
    file: Annotated[Path, Argument(help="Traces, logs or solutions. It is only read.")],
    model: Annotated[str, Option(help="Writes the new steps, and scores text without logprobs.")],
    url: Annotated[str | None, Option(help="Base URL of a server that has the model.")] = None,
    key_env: Annotated[str | None, Option(help="The variable with the server's key.")] = None,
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
    from slipfinder._decoding.cost import Meter
    from slipfinder._decoding.driver import run
    from slipfinder._decoding.text_writer import TextWriter
    from slipfinder._localize.calibration import Calibration
    from slipfinder._localize.locate import Locator
    from slipfinder._models.base import Prompt
    from slipfinder._repair.text import propose
    from slipfinder._scorer import Scorer, check_settings, model_settings
    from slipfinder._text.split import splitter
    from slipfinder._text.steps import TextSettings

    settings = model_settings(model, url, dtype=dtype, key_env=key_env)
    scorer = Scorer(settings, problem, check_settings(checks))
    fitted = Calibration.load(calibration) if calibration else None
    locator = Locator(calibration=fitted, checks=scorer.check_names)
    batch = Batch([file], TextSettings(splitter(split, pattern)), scorer)
    scorer.model.require(Prompt.asking("Go on."))  # an unfit server is no fault of one trace

    def redo(trace: "Trace") -> Json:
        steps = [step.text for step in trace.steps]
        if not any(steps) or not trace.problem:
            raise SlipfinderError(
                "a redo needs the text of the 'steps' and the 'problem'; a model's response "
                "lacks its question, so add 'problem' to the record, or give --problem"
            )
        found = locator(trace)
        result = {"id": trace.id, "verdict": found.verdict, "suspect": found.suspect}
        if found.verdict == "clean":
            unchanged = {"accepted": False, "reason": "it looks clean", "tokens": 0}
            return result | {"kept": steps, "old": [], "new": None, **unchanged}
        writer = TextWriter.asking(
            scorer.model, trace.problem, trace.steps, max_tokens, seed * samples
        )
        meter = Meter()
        proposal = run(meter.watch(propose(writer, trace.steps, found.suspect, samples)))
        result |= {"kept": steps[: found.suspect - 1], "old": steps[found.suspect - 1 :]}
        return result | proposal._asdict() | {"tokens": meter.written}

    for _, result in batch.each(batch.traces(), redo):
        say(json.dumps(result) if as_json else _as_text(result))
    batch.finish()


def _as_text(result: Json) -> str:
    parts = {
        "kept": "\n".join(result["kept"]),
        f"old, from step {result['suspect']}": "\n".join(result["old"]),
        "new": result["new"],
    }
    shown = "".join(f"{title}:\n{indent(text, '    ')}\n" for title, text in parts.items() if text)
    outcome = "accepted" if result["accepted"] else "left as it was"
    return f"{result['id']}\n{shown}{outcome}: {result['reason']}\n"

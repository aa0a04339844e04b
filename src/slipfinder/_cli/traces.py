"""Commands for files of labelled traces."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.terminal import printable, say, tell

Labelled = Annotated[Path, Argument(help="Labelled traces.")]


def evaluate(
    file: Labelled,
    as_json: options.AsJson = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a report here.")] = None,
    calibration: options.Calibration = None,
    signal: options.Signal = None,
    split: options.Split = "auto",
    pattern: options.Pattern = None,
    thinking: options.Thinking = None,
    model: options.Model = None,
    url: options.Url = None,
    key_env: options.KeyEnv = None,
    tokenizer: options.Tokenizer = None,
    dtype: options.Dtype = None,
    checks: options.Check = None,
) -> None:
    """Measure how well confidence finds the first slip in labelled traces."""
    from slipfinder._api import evaluated
    from slipfinder._cli.outputs import refuse_to_overwrite_report
    from slipfinder._lineage.checksums import sha256
    from slipfinder._report.findings import findings
    from slipfinder._scorer import Scorer, check_settings, model_settings
    from slipfinder._stages import evaluate as stages
    from slipfinder._text.split import splitter
    from slipfinder._text.steps import TextSettings

    name = re.sub(r"[^A-Za-z0-9_-]+", "-", file.name.split(".")[0]).strip("-") or "traces"
    if out:
        refuse_to_overwrite_report(out, name, file)
    named = model_settings(model, url, dtype=dtype, key_env=key_env, tokenizer=tokenizer)
    scorer = Scorer(named, checks=check_settings(checks))
    settings = TextSettings(splitter(split, pattern), thinking)
    result = evaluated(file, settings, scorer, calibration, signal)
    if as_json:
        say(json.dumps(result.metrics, indent=1))
    else:
        for found in findings(result.metrics):
            evidence = [found.text] if found.bars else [found.sentence, found.text]
            say(f"{found.question} {found.lead}\n{' '.join(evidence).strip()}\n")
    if out:
        given = {"--signal": signal, "--split": split != "auto" and split, "--pattern": pattern}
        given |= {"--model": model, "--dtype": dtype, "--url": url, "--key-env": key_env}
        given |= {
            "--tokenizer": tokenizer,
            "--calibration": calibration.name if calibration else None,
        }
        given |= {"--out": "report"}
        words = [file.name, *(word for pair in given.items() if pair[1] for word in pair)]
        words += [] if thinking is None else ["--thinking" if thinking else "--no-thinking"]
        words += [word for check in checks or () for word in ("--check", check)]
        shown = [" ".join(printable(word).splitlines()) for word in words]
        source = [shown[0], (file.is_file() and sha256(file)) or "n/a"]
        command = shlex.join(["slipfinder", "evaluate", *shown])
        files = [shown[0], *([printable(calibration.name)] if calibration else [])]
        tell(f"Report: {stages.save(out, name, result, source, command, files)}")


def calibrate(
    file: Labelled,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the calibration.")],
    coverage: Annotated[
        float, Option(help="How often candidates should hold the first slip.")
    ] = 0.9,
    signal: options.Signal = None,
    split: options.Split = "auto",
    pattern: options.Pattern = None,
    thinking: options.Thinking = None,
    model: options.Model = None,
    url: options.Url = None,
    key_env: options.KeyEnv = None,
    tokenizer: options.Tokenizer = None,
    dtype: options.Dtype = None,
    checks: options.Check = None,
) -> None:
    """Fit a localizer on labelled traces."""
    from slipfinder import _api
    from slipfinder._cli.outputs import CALIBRATION, refuse_to_overwrite
    from slipfinder._scorer import check_settings, model_settings

    refuse_to_overwrite(out, [file], CALIBRATION)
    fitted = _api.calibrate(
        file,
        coverage=coverage,
        signal=signal or "confidence",
        split=split,
        pattern=pattern,
        thinking=thinking,
        model=model_settings(model, url, dtype=dtype, key_env=key_env, tokenizer=tokenizer),
        checks=check_settings(checks),
    )
    fitted.save(out)
    say(f"Fitted on {fitted.traces:,} traces. Use it with --calibration {shlex.quote(str(out))}")

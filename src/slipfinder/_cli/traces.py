"""Commands for files of labelled traces."""

import json
import re
import shlex
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.terminal import say, tell
from slipfinder._files import printable

Labelled = Annotated[Path, Argument(help="Labelled traces.")]


@options.with_shared
def evaluate(
    shared: options.Shared,
    file: Labelled,
    as_json: options.AsJson = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a report here.")] = None,
    calibration: options.Calibration = None,
    signal: options.Signal = None,
) -> None:
    """Measure how well confidence finds the first slip in labelled traces."""
    from slipfinder._api.labels import evaluate_records
    from slipfinder._cli.outputs import refuse_to_overwrite_report
    from slipfinder._cli.show import show_table
    from slipfinder._files import sha256
    from slipfinder._report import method_table, of_a_file
    from slipfinder._report.findings import findings

    name = re.sub(r"[^A-Za-z0-9_-]+", "-", file.name.split(".")[0]).strip("-") or "traces"
    if out:
        refuse_to_overwrite_report(out, name, file)
    if shared.dry_run:
        return _dry_run(file, shared)
    result = evaluate_records(file, shared.settings(), shared.scorer(), calibration, signal)
    if as_json:
        say(json.dumps(result.metrics, indent=1))
    else:
        for found in findings(result.metrics):
            evidence = [found.text] if found.bars else [found.sentence, found.text]
            say(f"{found.question} {found.lead}\n{' '.join(evidence).strip()}\n")
        if result.metrics["methods"]:
            show_table(method_table.tables(result.metrics)[0])
    if not (as_json or out):
        tell("--json has every figure, and --out writes a report.")
    if out:
        given = {"--signal": signal, "--calibration": calibration and calibration.name}
        own = (str(word) for pair in given.items() if pair[1] for word in pair)
        words = [file.name, *own, *shared.words(), "--out", "report"]
        shown = [" ".join(printable(word).splitlines()) for word in words]
        source = [shown[0], (file.is_file() and sha256(file)) or "n/a"]
        command = shlex.join(["slipfinder", "evaluate", *shown])
        files = [shown[0], *([printable(calibration.name)] if calibration else [])]
        tell(f"Report: {of_a_file.save(out, name, result, source, command, files)}")


@options.with_shared
def calibrate(
    shared: options.Shared,
    file: Labelled,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the calibration.")],
    coverage: Annotated[
        float, Option(help="How often candidates should hold the first slip.")
    ] = 0.9,
    signal: options.Signal = None,
) -> None:
    """Fit a localizer on each trace's first error, or else on whether it passed."""
    from slipfinder._api.labels import calibrate_records
    from slipfinder._cli.outputs import CALIBRATION, refuse_to_overwrite

    refuse_to_overwrite(out, [file], CALIBRATION)
    if shared.dry_run:
        return _dry_run(file, shared)
    fitted = calibrate_records(
        file, shared.settings(), shared.scorer(), signal or "confidence", coverage
    )
    fitted.save(out)
    say(f"Fitted on {fitted.traces:,} traces. Use it with --calibration {shlex.quote(str(out))}")


def _dry_run(file: Path, shared: options.Shared) -> None:
    from slipfinder._cli.terminal import say_bound
    from slipfinder._tasks.grading.traces import read_labelled

    records = read_labelled(file, settings=shared.settings())
    with warnings.catch_warnings(action="ignore"):  # of the stand-in's replies
        shared.scorer().each(records)
    say_bound(shared.models, len(records))

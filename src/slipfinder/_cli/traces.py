"""Commands for files of labelled traces."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipfinder._cli.terminal import printable, say, tell


def evaluate(
    file: Annotated[Path, Argument(help="Labelled traces.")],
    as_json: Annotated[bool, Option("--json", help="Print the metrics as JSON.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a report here.")] = None,
    signal: Annotated[str, Option(help="What stands for confidence.")] = "confidence",
) -> None:
    """Measure how well confidence finds the first slip in labelled traces."""
    from slipfinder._lineage.checksums import sha256
    from slipfinder._readers.traces import read_labelled
    from slipfinder._report.findings import findings
    from slipfinder._stages import evaluate as stages

    result = stages.evaluate(read_labelled(file), signal)
    if as_json:
        say(json.dumps(result.metrics, indent=1))
    else:
        say("\n\n".join(f"{f.question} {f.lead}\n{f.text}" for f in findings(result.metrics)))
    if out:
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", file.name.split(".")[0]).strip("-") or "traces"
        shown = printable(file.name).replace("\n", " ")
        command = shlex.join(["slipfinder", "evaluate", shown, "--signal", signal, "--out", "."])
        source = [shown, (file.is_file() and sha256(file)) or "n/a"]
        tell(f"Report: {stages.save(out, name, result, source, command)}")

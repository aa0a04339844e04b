"""`slipfinder export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.outputs import EXPORT, refuse_to_overwrite
from slipfinder._cli.terminal import tell
from slipfinder._errors import SlipfinderError


class ExportFormat(StrEnum):
    trl = "trl"
    processbench = "processbench"
    pairs = "pairs"


def export(
    source: Annotated[Path, Argument(help="A study folder, or a file.")],
    form: Annotated[ExportFormat, Option("--format", case_sensitive=False)],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the JSON Lines.")],
    guesses: Annotated[
        bool, Option("--guesses", help="Also write what only a localizer or a vote decided.")
    ] = False,
    split: options.Split = "auto",
    pattern: options.Pattern = None,
    thinking: options.Thinking = None,
    fields: options.Fields = None,
) -> None:
    """Write step labels, or repaired solutions as preference pairs. No model runs."""
    from slipfinder._api.exporting import export_rows

    if not (source.is_dir() or source.is_file()):
        raise SlipfinderError(f"{source}: there is no such file or folder")
    refuse_to_overwrite(out, [source], EXPORT)
    settings = options.Shared(
        split=split, pattern=pattern, thinking=thinking, fields=fields
    ).settings()
    sources, left_out = export_rows(source, form, out, settings, guesses)
    for reason, number in left_out.items():
        tell(f"left out {number:,}: {reason}")
    if not sources:
        raise SlipfinderError(f"{source}: there is nothing to export as {form}")
    counts = ", ".join(f"{name} {number:,}" for name, number in sources.items())
    tell(f"Wrote {out}. Rows by the source of their label: {counts}.")

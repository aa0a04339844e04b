"""`slipfinder export`."""

import json
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.outputs import EXPORT, refuse_to_overwrite
from slipfinder._cli.terminal import tell
from slipfinder._errors import SlipfinderError

if TYPE_CHECKING:
    from slipfinder._files import Json
    from slipfinder._trace.text.steps import TextSettings


class Format(StrEnum):
    trl = "trl"
    processbench = "processbench"
    pairs = "pairs"


def export(
    source: Annotated[Path, Argument(help="A study folder, or a file.")],
    form: Annotated[Format, Option("--format", case_sensitive=False)],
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
    from slipfinder._files import atomic

    if not (source.is_dir() or source.is_file()):
        raise SlipfinderError(f"{source}: there is no such file or folder")
    refuse_to_overwrite(out, [source], EXPORT)
    settings = options.Shared(
        split=split, pattern=pattern, thinking=thinking, fields=fields
    ).settings()
    sources, left_out = Counter[str](), Counter[str]()
    with atomic(out) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        for row in _rows(source, form, settings):
            if isinstance(row, str):
                left_out[row] += 1
            elif row["label_source"] == "localizer" and not guesses:
                left_out["only a guess, which --guesses includes"] += 1
            else:
                sources[row["label_source"]] += 1
                file.write(json.dumps(row, ensure_ascii=False) + "\n")
        for reason, number in left_out.items():
            tell(f"left out {number:,}: {reason}")
        if not sources:
            raise SlipfinderError(f"{source}: there is nothing to export as {form}")
    counts = ", ".join(f"{name} {number:,}" for name, number in sources.items())
    tell(f"Wrote {out}. Rows by the source of their label: {counts}.")


def _rows(source: Path, form: Format, settings: "TextSettings") -> Iterator["Json | str"]:
    from slipfinder._export import rows as exports
    from slipfinder._export.rows import label_row, pair_row

    if source.is_dir():  # only then, since the light install cannot read a study
        from slipfinder._study import exports as study
    if form == Format.pairs:
        pairs = study.pairs(source) if source.is_dir() else exports.pairs(source)
        return (pair if isinstance(pair, str) else pair_row(pair) for pair in pairs)
    labels = study.labels(source) if source.is_dir() else exports.labels(source, settings)
    return (each if isinstance(each, str) else label_row(form, *each) for each in labels)

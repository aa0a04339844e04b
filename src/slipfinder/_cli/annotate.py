"""`slipfinder annotate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from slipfinder._cli.terminal import tell
from slipfinder._errors import SlipfinderError


class StoreName(StrEnum):
    phoenix = "phoenix"
    langfuse = "langfuse"


def annotate(
    file: Annotated[Path, Argument(help="Lines of 'locate --json' or 'bisect --json'.")],
    to: Annotated[StoreName, Option(case_sensitive=False, help="The kind of store.")],
    url: Annotated[str, Option(help="Its address.")],
) -> None:
    """Put each verdict, with its reason, on the suspect's own span in a tracing store."""
    from slipfinder._decide.runs import located_runs
    from slipfinder._export.client import StoreError
    from slipfinder._export.stores import STORES
    from slipfinder._formats.files.records import documents_of

    store, runs = STORES[to](url), [run for _, run in located_runs(documents_of(file))]
    placed = [
        (run.id, run.found, run.found.source)
        for run in runs
        if run.found and run.found.source and run.found.source.span_id
    ]
    if not placed:
        raise SlipfinderError(
            f"{file}: no suspect has a span id; locate the spans that the store itself exported"
        )
    refused = 0
    for name, found, source in placed:
        try:
            store.send(name, found, source)
        except StoreError:
            raise
        except SlipfinderError as error:
            refused += 1
            tell(f"error: {name}: {error}")
    lacking = len(runs) - len(placed)
    note = f" {lacking:,} have no suspect with a span id." if lacking else ""
    tell(f"Annotated {len(placed) - refused:,} of {len(runs):,} traces.{note}")
    if refused:
        raise Exit(2)

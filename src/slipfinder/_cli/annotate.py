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
    from slipfinder._formats.verdicts import read_verdicts
    from slipfinder._report.stores import STORES, Sender, StoreError

    sender, verdicts = Sender(STORES[to], url), list(read_verdicts(file))
    placed = [(each, each.source) for each in verdicts if each.source and each.source.span_id]
    if not placed:
        raise SlipfinderError(
            f"{file}: no suspect has a span id; locate the spans that the store itself exported"
        )
    refused = 0
    for found, source in placed:
        try:
            sender.send(found, source)
        except StoreError:
            raise
        except SlipfinderError as error:
            refused += 1
            tell(f"error: {found.id}: {error}")
    lacking = len(verdicts) - len(placed)
    note = f" {lacking:,} have no suspect with a span id." if lacking else ""
    tell(f"Annotated {len(placed) - refused:,} of {len(verdicts):,} traces.{note}")
    if refused:
        raise Exit(2)

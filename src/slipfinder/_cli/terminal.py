"""What every command says. All that reaches the terminal passes through here."""

import sys
from typing import TYPE_CHECKING

from slipfinder._files import printable


def say(text: object) -> None:
    print(printable(text))


def tell(text: object) -> None:
    """Print progress, a warning or an error."""
    print(printable(text), file=sys.stderr)


if TYPE_CHECKING:
    from slipfinder._models.models import Models
    from slipfinder._models.prices import Bill


def tell_spending(models: "Models") -> None:
    for model, options in models.dropped_options().items():
        tell(
            f"note: the server of '{model}' rejects these options, which were dropped: "
            f"{', '.join(options)}."
        )
    spent = models.meter
    if not models.is_dry and (spent.requests or spent.reused):
        tell(
            f"Used {spent.read + spent.written:,} tokens ({spent.read:,} read, {spent.written:,} "
            f"written) in {spent.requests:,} requests; {spent.reused:,} replies were reused from "
            f"the cache.{money(spent.bill, 'about')}"
        )


def say_bound(models: "Models", traces: int) -> None:
    say(f"Dry run, with no model called. Traces: {traces:,}.")
    bound = models.meter
    if not (bound.requests or bound.reused):
        say("No request would be made.")
        return
    say(
        f"Requests: at most {bound.requests:,}, with every retry. Already cached: {bound.reused:,}."
    )
    say(
        f"Tokens: at most {bound.read:,} read (their bytes; a quarter of that is likelier), and at "
        f"most {bound.written:,} written.{money(bound.bill, 'at most')}"
    )
    say(f"The first prompt:\n\n{bound.first_prompt or bound.first_read}")


def money(bill: "Bill", how: str) -> str:
    """A sentence with the price, or nothing if that is not known."""
    if (dollars := bill.dollars()) is None:
        return ""
    return f" At list prices, that is {how} ${dollars:,.{2 if dollars >= 1 else 4}f}."

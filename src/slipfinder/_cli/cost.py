"""What a command says of its cost: beforehand, in a dry run, and at its end."""

from typing import TYPE_CHECKING

from slipfinder._cli.terminal import say, tell

if TYPE_CHECKING:
    from slipfinder._models.models import Models
    from slipfinder._scorer import Scorer


def tell_spending(models: "Models") -> None:
    for model, options in models.dropped_options().items():
        tell(
            f"note: the server of '{model}' rejects these options, which were dropped: "
            f"{', '.join(options)}."
        )
    spent = models.spending
    if spent.requests or spent.reused:
        tell(
            f"Used {spent.read + spent.written:,} tokens ({spent.read:,} read, {spent.written:,} "
            f"written) in {spent.requests:,} requests; {spent.reused:,} replies were reused from "
            "the cache."
        )


def say_bound(scorer: "Scorer", traces: int) -> None:
    say(f"Dry run, with no model called. Traces: {traces:,}.")
    if not (bound := scorer.models.bound) or not (bound.requests or bound.cached):
        say("No request would be made.")
        return
    say(
        f"Requests: at most {bound.requests:,}, with every retry. Already cached: {bound.cached:,}."
    )
    say(
        f"Tokens: at most {bound.read:,} read (their bytes; a quarter of that is likelier), and at "
        f"most {bound.written:,} written."
    )
    say(f"The first prompt:\n\n{bound.first_prompt or bound.first_read}")

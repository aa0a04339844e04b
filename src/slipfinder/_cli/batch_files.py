"""--batch-in and --batch-out, around any command that asks a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from slipfinder._cli.outputs import BATCH, refuse_to_overwrite
from slipfinder._cli.terminal import money, tell
from slipfinder._errors import PendingError, SlipfinderError

if TYPE_CHECKING:
    from slipfinder._cli.options import OfModel


@contextmanager
def batch_files(chosen: "OfModel") -> Iterator[None]:
    from slipfinder._models.batches import bound_of, write_batch
    from slipfinder._models.served.batch_results import take_in
    from slipfinder._models.spending import Spending

    if chosen.dry_run or not (cache := chosen.models.cache):
        raise SlipfinderError("batch files work through the cache; drop --no-cache and --dry-run")
    refuse_to_overwrite(chosen.batch_out, [chosen.batch_in], BATCH)
    if chosen.batch_in:
        lines = list(take_in(chosen.batch_in, cache, spent := Spending()))
        for fault in filter(None, lines):
            tell(f"warning: {fault}")
        tell(
            f"Took in {lines.count(None):,} of {len(lines):,} results, which used "
            f"{spent.read + spent.written:,} tokens.{money(spent.bill, 'about')}"
        )
    try:
        yield
    except PendingError:
        if not chosen.batch_out:
            raise
    finally:
        if chosen.batch_out and (waiting := chosen.models.waiting):
            write_batch(chosen.batch_out, waiting)
            tokens, bill = bound_of(waiting)
            tell(
                f"Wrote {len(waiting):,} requests to {chosen.batch_out}, of at most {tokens:,} "
                f"tokens.{money(bill, 'at most')} When they are answered, run this command again "
                "with --batch-in RESULTS."
            )
    if chosen.batch_out and not chosen.models.waiting:
        write_batch(chosen.batch_out, {})
        tell(f"The cache lacks no reply, so {chosen.batch_out} is empty.")

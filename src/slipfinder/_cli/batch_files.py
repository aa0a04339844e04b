"""--batch-in and --batch-out, around any command that asks a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from slipfinder._cli.outputs import BATCH, refuse_to_overwrite
from slipfinder._cli.terminal import tell
from slipfinder._errors import PendingError, SlipfinderError

if TYPE_CHECKING:
    from slipfinder._cli.options import OfModel


@contextmanager
def batch_files(chosen: "OfModel") -> Iterator[None]:
    from slipfinder._models.batches import write_batch
    from slipfinder._models.served.batch_results import take_in

    if chosen.dry_run or not (cache := chosen.models.cache):
        raise SlipfinderError("batch files work through the cache; drop --no-cache and --dry-run")
    refuse_to_overwrite(chosen.batch_out, [chosen.batch_in], BATCH)
    if chosen.batch_in:
        lines = list(take_in(chosen.batch_in, cache))
        for fault in filter(None, lines):
            tell(f"warning: {fault}")
        tell(f"Took in {lines.count(None):,} of {len(lines):,} results.")
    try:
        yield
    except PendingError:
        if not chosen.batch_out:
            raise
    finally:
        if chosen.batch_out and (waiting := chosen.models.waiting):
            write_batch(chosen.batch_out, waiting)
            tell(
                f"Wrote {len(waiting):,} requests to {chosen.batch_out}. When they are answered, "
                "run this command again with --batch-in RESULTS."
            )
    if chosen.batch_out and not chosen.models.waiting:
        write_batch(chosen.batch_out, {})
        tell(f"The cache lacks no reply, so {chosen.batch_out} is empty.")

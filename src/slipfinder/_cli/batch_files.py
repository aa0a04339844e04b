"""--batch-in and --batch-out, around any command that asks a model."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from slipfinder._cli.outputs import BATCH, refuse_to_overwrite
from slipfinder._cli.terminal import money, tell
from slipfinder._errors import PendingError, SlipfinderError

if TYPE_CHECKING:
    from slipfinder._cli.options import OfModel
    from slipfinder._models.served.batch_files import Outbox


@contextmanager
def batch_files(chosen: "OfModel") -> Iterator[None]:
    from slipfinder._models.meter import Meter
    from slipfinder._models.served.batch_files import Outbox, is_our_batch, take_in

    if chosen.dry_run or not (cache := chosen.models.cache):
        raise SlipfinderError("batch files work through the cache; drop --no-cache and --dry-run")
    refuse_to_overwrite(chosen.batch_out, [chosen.batch_in], BATCH)
    if (
        chosen.batch_out
        and chosen.batch_out.is_file()
        and not is_our_batch(chosen.batch_out, cache)
    ):
        raise SlipfinderError(f"{chosen.batch_out}: it holds something else; name a new place")
    outbox = chosen.models.outbox = Outbox()
    if chosen.batch_in:
        lines = list(take_in(chosen.batch_in, cache, spent := Meter()))
        for fault in filter(None, lines):
            tell(f"warning: {fault}")
        tell(
            f"Took in {lines.count(None):,} of {len(lines):,} results, which used "
            f"{spent.read + spent.written:,} tokens.{money(spent.bill, 'about')}"
        )
    try:
        yield
    except PendingError:
        if chosen.batch_in:  # whoever takes results in expects verdicts
            raise
    finally:
        # After results came in, the last round's requests must not stay there to be sent again.
        if chosen.batch_out and (outbox.bodies or chosen.batch_in or not sys.exception()):
            _write(outbox, chosen.batch_out, cache)


def _write(outbox: "Outbox", path: Path, cache: Path) -> None:
    from slipfinder._models.served.batch_files import bound_of

    written = outbox.write(path, cache)
    if not outbox.bodies:
        return tell(f"There is nothing to ask, so {path} is empty.")
    tokens, bill = bound_of(written)
    tell(
        f"Wrote {len(written):,} requests to {path}, of at most {tokens:,} tokens."
        f"{money(bill, 'at most')} When they are answered, run this command again with "
        "--batch-in RESULTS."
    )
    if left := len(outbox.bodies) - len(written):
        tell(f"{left:,} more do not fit in one batch. Keep --batch-out then, to write those.")

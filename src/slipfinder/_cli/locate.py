"""`slipfinder locate`."""

import heapq
import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from slipfinder._cli import options
from slipfinder._cli.tally import Tally
from slipfinder._cli.terminal import say, tell
from slipfinder._errors import SlipfinderError

if TYPE_CHECKING:
    from slipfinder._files import Json
    from slipfinder._localize.locator import Location
    from slipfinder._trace.trace import Trace

_IN_FULL, _IN_SUMMARY, _IN_PAGE = 3, 20, 5000  # traces


class Doubt(StrEnum):
    slip = "slip"
    unclear = "unclear"


@options.with_shared
def locate(
    shared: options.Shared,
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="Logs or traces; - or none for stdin.")
    ] = None,
    method: Annotated[
        str | None,
        Option(
            help="first-slip, calibrated, checked, detrended or raw.",
            rich_help_panel=options.EVIDENCE,
        ),
    ] = None,
    calibration: options.Calibration = None,
    signal: options.Signal = None,
    as_json: options.AsJson = False,
    html: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Also write a page to explore and label.",
            rich_help_panel=options.OUTPUT,
        ),
    ] = None,
    fail_on: Annotated[
        Doubt | None,
        Option(
            case_sensitive=False,
            help="Exit with 1 if any trace has this verdict or a worse one, and else with 2 if "
            "any has a doubt.",
            rich_help_panel=options.OUTPUT,
        ),
    ] = None,
) -> None:
    """Say which step went wrong first."""
    from slipfinder._api.scorer import not_done
    from slipfinder._cli.batch import Batch, files_or_stdin
    from slipfinder._cli.cores import can_share, on_every_core
    from slipfinder._cli.outputs import PAGE, refuse_to_overwrite
    from slipfinder._formats.plain import label_keys
    from slipfinder._localize.calibration import Calibration
    from slipfinder._localize.locator import Locator, line_without_steps

    files = files_or_stdin(files)
    refuse_to_overwrite(html, [*files, calibration], PAGE)
    scorer = shared.scorer()
    fitted = Calibration.load(calibration) if calibration else None
    locator = Locator(method, fitted, signal, scorer.check_names)

    lines: list[str] = []

    def write(line: "Json") -> None:
        """Lines wait for the first record that can be read. Without one, all is refused."""
        if as_json and not shared.dry_run:
            lines.append(json.dumps(line))
        if lines and (batch.read or batch.skipped):
            say("\n".join(lines))
            lines.clear()

    def on_gap(trace: "Trace", why: SlipfinderError) -> None:
        write(line_without_steps(trace, why))

    batch: Batch = Batch(files, shared.settings(), scorer, on_gap)
    if shared.dry_run:
        return batch.dry_run()
    if locator.method == "detrended":  # the one method that has to see every trace first
        locator.learn_trend(traces := list(batch.traces()))
        located = batch.each(traces, locator)
    elif can_share(batch):
        located = on_every_core(batch, locator, keeps_steps=bool(html))
    else:
        located = batch.each(batch.traces(), locator)

    tally = Tally()

    def tallied() -> Iterator[tuple["Trace", "Location"]]:
        for trace, location in located:
            tally.add(location)
            if as_json:
                write(location.to_dict() | label_keys(trace.label))
            yield trace, location

    # Only the most doubtful are held, so that memory does not grow with the input.
    held = heapq.nsmallest(_IN_PAGE if html else _IN_SUMMARY, tallied(), key=_doubt)
    if held and not as_json:
        _show([location for _, location in held], tally)
    if held and html:
        from slipfinder._report.pages import write_locations

        write_locations(html, held, tally.verdicts, batch.missing())
        tell(f"Page: {html}")
    if fail_on and batch.unpaid:
        raise SlipfinderError(
            f"--fail-on cannot pass: {not_done(batch.unpaid[0][1], len(batch.unpaid), batch.read)}"
        )
    batch.finish()
    if fail_on and (tally.verdicts["slip"] or tally.verdicts[fail_on]):
        raise Exit(1)
    if fail_on and (unjudged := tally.doubted + batch.skipped):
        raise SlipfinderError(
            f"--fail-on cannot pass what was not judged whole: {unjudged:,} of "
            f"{batch.read + batch.skipped:,} traces have doubts. {tally.first_doubt}".strip()
        )


def _doubt(pair: tuple["Trace", "Location"]) -> tuple[int, float]:
    location = pair[1]
    p_clean = location.p_clean if location.has_evidence else 1
    return ("slip", "unclear", "clean").index(location.verdict), p_clean


def _show(held: list["Location"], tally: Tally) -> None:
    from slipfinder._cli.show import show_footer, show_many, show_one

    if len(held) > _IN_FULL:
        show_many(held[:_IN_SUMMARY], tally)
    else:
        for location in held:
            show_one(location)
            say("")
    show_footer(held[0])

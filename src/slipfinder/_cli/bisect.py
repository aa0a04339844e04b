"""`slipfinder bisect`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.terminal import say_bound, tell
from slipfinder._errors import SlipfinderError
from slipfinder._files import cache_home, digest

if TYPE_CHECKING:
    from slipfinder._cli.batch import Batch
    from slipfinder._trace.trace import Trace

_SECONDS = 600
_TOGETHER = 16  # solutions, whose replays share a model's passes


@options.with_shared
def bisect(
    shared: options.Shared,
    file: Annotated[Path, Argument(help="Failed runs, or wrong solutions.")],
    replay: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="Gets a request on stdin, runs your agent on from the kept steps with its real "
            'tools, and prints {"passed": true}, false or null.',
        ),
    ] = None,
    accept: Annotated[
        str | None,
        Option(
            metavar="COMMAND", help="With --model: gets a solution, and exits with 0 to pass it."
        ),
    ] = None,
    max_replays: Annotated[int, Option(min=1, max=10_000, help="For each trace.")] = 64,
    parallel: Annotated[int, Option(min=1, max=64, help="Replays of a trace at once.")] = 1,
    max_tokens: Annotated[int, Option(min=1, help="For each replay by --model.")] = 512,
    seed: Annotated[int, Option(min=0)] = 0,
    calibration: options.Calibration = None,
    as_json: options.AsJson = False,
    html: options.Html = None,
) -> None:
    """Prove which step decided a failure, by running it again from several steps."""
    from slipfinder._api.bisecting import Bisecting
    from slipfinder._api.sources import load_calibration
    from slipfinder._cli.batch import Batch
    from slipfinder._cli.bisections import report, say_first
    from slipfinder._cli.outputs import PAGE, refuse_to_overwrite
    from slipfinder._command import Command, CommandTest
    from slipfinder._localize.locator import Locator
    from slipfinder._replay.bisector import Bisector
    from slipfinder._replay.journal import Journal
    from slipfinder._replay.replayers import CommandReplay

    if (replay is None and not shared.model) or (replay is not None and accept is not None):
        raise SlipfinderError(
            "give either --replay COMMAND, or --model with --accept or --field answer=PATH"
        )
    refuse_to_overwrite(html, [file, calibration], PAGE)
    scorer = shared.scorer(needs_evidence=False)
    locator = Locator(calibration=load_calibration(calibration), checks=scorer.check_names)
    bisector = Bisector(locator, max_replays, seed, parallel)
    batch = Batch([file], shared.settings(), scorer)
    command = (
        None if replay is None else Command.parse("--replay", replay, shared.timeout or _SECONDS)
    )
    if shared.dry_run:
        most = f"{command.seconds:g} seconds" if command else f"{max_tokens:,} new tokens"
        say_first(list(batch.results([*_failed(batch)], scorer.each_apart)), bisector, most)
        if scorer.checks:
            say_bound(scorer.models, batch.read)
        return batch.finish()
    answer = None
    if command:
        name = digest([command.words, Path.cwd(), file.resolve()])
        answer = CommandReplay(
            command, Journal(cache_home() / "searches" / name, not shared.no_cache)
        )
    test = None if accept is None else CommandTest(accept)
    bisecting = Bisecting(scorer, bisector, answer, test, max_tokens)
    traces, at_once = _failed(batch), 1 if answer else _TOGETHER
    parts = iter(lambda: list(islice(traces, at_once)), [])
    report(
        (found for part in parts for found in batch.results(part, bisecting.each)), as_json, html
    )
    if answer:
        answer.journal.delete()
        if answer.reused:
            tell(f"note: it went on from {answer.reused:,} replays of an interrupted search.")
    batch.finish()


def _failed(batch: "Batch") -> Iterator["Trace"]:
    skipped = 0
    for trace in batch.unscored():
        if trace.passed:
            skipped += 1
        else:
            yield trace
    if skipped:
        tell(f"note: skipped {skipped:,} {'trace' if skipped == 1 else 'traces'} that passed.")

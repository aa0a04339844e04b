"""`slipfinder bisect`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._errors import SlipfinderError

_SECONDS = 600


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
    from slipfinder._cli.batch import Batch
    from slipfinder._cli.bisecting import by_command, by_own_model, report
    from slipfinder._cli.outputs import PAGE, refuse_to_overwrite
    from slipfinder._localize.calibration import Calibration
    from slipfinder._localize.locator import Locator
    from slipfinder._repair.bisection.bisector import Bisector
    from slipfinder._repair.command import Command

    if (replay is None and not shared.model) or (replay is not None and accept is not None):
        raise SlipfinderError(
            "give either --replay COMMAND, or --model with --accept or --field answer=PATH"
        )
    refuse_to_overwrite(html, [file, calibration], PAGE)
    scorer = shared.scorer
    scorer.takes_bare_text = True
    fitted = Calibration.load(calibration) if calibration else None
    locator = Locator(calibration=fitted, checks=scorer.check_names)
    bisector = Bisector(locator, max_replays, seed, parallel)
    batch = Batch([file], shared.settings(), scorer)
    if replay is None:
        found = by_own_model(batch, bisector, accept, max_tokens, shared.dry_run)
    else:
        command = Command.parse("--replay", replay, shared.timeout or _SECONDS)
        found = by_command(batch, bisector, command, not shared.no_cache, shared.dry_run)
    report(found, as_json, html)
    batch.finish()

"""`slipfinder bisect`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slipfinder._cli import options, record
from slipfinder._cli.terminal import say_bound, tell
from slipfinder._errors import SlipfinderError
from slipfinder._files import cache_home, digest

if TYPE_CHECKING:
    from collections.abc import Callable

    from slipfinder._cli.batch import Batch
    from slipfinder._replay.replayers import Replays
    from slipfinder._trace.trace import Trace

_TOGETHER = 16  # solutions, whose replays share a model's passes


@options.with_shared
def bisect(
    shared: options.Shared,
    file: Annotated[Path, Argument(help="Failed runs, or wrong solutions.")],
    agent: Annotated[
        list[str] | None, Argument(help="For a recording: your agent's command, after --.")
    ] = None,
    test: record.Test = None,
    reset: record.Reset = None,
    rescue: Annotated[
        str | None,
        Option(metavar="MODEL", help="A stronger model of the same provider, for the live turns."),
    ] = None,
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
    from slipfinder._api.bisecting import Bisecting, by_model
    from slipfinder._api.sources import load_calibration
    from slipfinder._cli.batch import Batch
    from slipfinder._cli.bisections import report, say_first
    from slipfinder._cli.outputs import PAGE, refuse_to_overwrite
    from slipfinder._command import Command, CommandTest
    from slipfinder._localize.locator import Locator
    from slipfinder._replay.bisector import Bisector
    from slipfinder._replay.journal import Journal
    from slipfinder._replay.replayers import ByRequest, CommandReplay

    ways = [bool(agent), replay is not None, accept is not None]
    if sum(ways) > 1 or not (agent or replay is not None or shared.model):
        raise SlipfinderError(
            "give either your agent's command after --, or --replay COMMAND, or --model with "
            "--accept or --field answer=PATH"
        )
    if not agent and (test or reset or rescue):
        raise SlipfinderError("--test, --reset and --rescue go with an agent's command, after --")
    refuse_to_overwrite(html, [file, calibration], PAGE)
    scorer = shared.scorer(needs_evidence=False)
    locator = Locator(calibration=load_calibration(calibration), checks=scorer.check_names)
    bisector = Bisector(locator, max_replays, seed, parallel)
    batch = Batch([file], shared.settings(), scorer)
    seconds = shared.timeout or record.SECONDS
    command = None if replay is None else Command.parse("--replay", replay, seconds)
    failed, passing = _apart(batch)
    if shared.dry_run:
        most = f"{seconds:g} seconds" if command or agent else f"{max_tokens:,} new tokens"
        say_first(list(batch.results(failed, scorer.each_apart)), bisector, most, bool(agent))
        if scorer.checks:
            say_bound(scorer.models, batch.read)
        return batch.finish()
    with ExitStack() as stack:
        journal, at_once = None, 1 if agent or command else _TOGETHER
        if agent:
            from slipfinder._replay.agent.replays import AgentReplays
            from slipfinder._replay.agent.runs import agent_for

            commands = record.commands_for(agent, test, reset, seconds)
            running = stack.enter_context(agent_for(commands, scorer.models.meter, left_out=[file]))
            replays_of: Callable[[Trace], Replays] = partial(
                AgentReplays, agent=running, rescue=rescue
            )
        elif command:
            name = digest([command.words, Path.cwd(), file.resolve()])
            journal = Journal(cache_home() / "searches" / name, not shared.no_cache)
            replays_of = partial(ByRequest, answer=CommandReplay(command), journal=journal)
        else:
            replays_of = by_model(
                scorer, None if accept is None else CommandTest(accept), max_tokens
            )
        bisecting = Bisecting(scorer, bisector, replays_of, passing)
        parts = (failed[start : start + at_once] for start in range(0, len(failed), at_once))
        results = (found for part in parts for found in batch.results(part, bisecting.each))
        report(results, as_json, html)
    if journal:
        journal.delete()
        if journal.reused:
            tell(f"note: it went on from {journal.reused:,} replays of an interrupted search.")
    batch.finish()


def _apart(batch: "Batch") -> tuple[list["Trace"], list["Trace"]]:
    """The traces that may have failed, and those that passed."""
    traces = list(batch.unscored())
    if passing := [trace for trace in traces if trace.passed]:
        noun = "trace" if len(passing) == 1 else "traces"
        tell(f"note: skipped {len(passing):,} {noun} that passed.")
    return [trace for trace in traces if not trace.passed], passing

"""`slipfinder record`, and the options for an agent's command, which `bisect` shares."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from slipfinder._cli import options
from slipfinder._cli.terminal import tell
from slipfinder._errors import SlipfinderError

if TYPE_CHECKING:
    from slipfinder._replay.agent.runs import Commands

SECONDS = 600
Test = Annotated[
    str | None,
    Option(
        metavar="COMMAND",
        help="Runs after the agent, in its folder. Status 0 passes, and 125 cannot tell.",
    ),
]
Reset = Annotated[
    str | None,
    Option(metavar="COMMAND", help="Runs before the agent, to reset state outside the folder."),
]


def commands_for(
    words: list[str], test: str | None, reset: str | None, seconds: float
) -> "Commands":
    from slipfinder._command import Command
    from slipfinder._replay.agent.runs import Commands

    return Commands(
        Command.of_words("the agent", words, seconds),
        None if test is None else Command.parse("--test", test, seconds),
        None if reset is None else Command.parse("--reset", reset, seconds),
    )


def record(
    command: Annotated[list[str], Argument(help="Your agent, after --.")],
    out: Annotated[Path, Option(metavar="FILE", help="Gets a line for each run.")],
    tasks: Annotated[
        Path | None, Option(metavar="FILE", help="A task on each line, for the agent's stdin.")
    ] = None,
    slips: Annotated[
        Path | None,
        Option("--from", metavar="BISECTED", help="Begin each run just before a proved slip."),
    ] = None,
    trials: Annotated[int, Option(min=1, max=10_000, help="Runs of each task.")] = 1,
    parallel: Annotated[int, Option(min=1, max=64, help="Runs at once.")] = 1,
    test: Test = None,
    reset: Reset = None,
    logprobs: Annotated[
        bool, Option("--logprobs", help="Ask the server for them, and keep them from the agent.")
    ] = False,
    token_limit: options.TokenLimit = None,
    timeout: options.Timeout = None,
) -> None:
    """Run an unchanged agent, and keep all that it and its model say."""
    from slipfinder._api.recording import record_runs, waiting_runs
    from slipfinder._models.meter import Meter
    from slipfinder._replay.agent.recording_file import recording_file
    from slipfinder._replay.agent.runs import agent_for
    from slipfinder._replay.agent.tasks import Task, slips_in, tasks_in

    if tasks and slips:
        raise SlipfinderError("give either --tasks or --from")
    given = tasks_in(tasks) if tasks else [Task("1", "")]
    if slips:
        given = slips_in(slips, has_test=test is not None)
    commands, meter = commands_for(command, test, reset, timeout or SECONDS), Meter(token_limit)
    left_out = [out, *filter(None, [slips])]
    with recording_file(out) as file, agent_for(commands, meter, logprobs, left_out) as agent:
        waiting = waiting_runs(agent, given, trials, file)
        if file.runs:
            tell(f"note: {out} has {len(file.runs):,} runs, which stay. To start anew, delete it.")
        for line in record_runs(agent, waiting, parallel, file):
            tell(" ".join([f"{line['id']}: {_OUTCOMES[line['passed']]}.", *line["notes"]]))
        for _, model in sorted(agent.proxy.upstream.without_logprobs):
            tell(f"note: the server refused to give logprobs for '{model}'.")
    counts = Counter(_OUTCOMES[run["passed"]] for run in file.runs.values())
    tell(f"Runs in {out}: {', '.join(f'{n:,} {outcome}' for outcome, n in counts.most_common())}.")
    tell(f"Used {meter.read + meter.written:,} tokens in {meter.requests:,} calls.")


_OUTCOMES = {True: "passed", False: "failed", None: "undecided"}

"""Take a file's failed traces through `bisect`, and show each result as it comes."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from textwrap import indent

from rich.console import Console
from rich.table import Table
from rich.text import Text

from slipfinder._cli.batch import Batch
from slipfinder._cli.show import shortened
from slipfinder._cli.terminal import say, say_bound, tell
from slipfinder._errors import RefusedError
from slipfinder._files import printable
from slipfinder._models.cache import cache_folder
from slipfinder._models.driver import Program, or_refusal, run, together
from slipfinder._repair.bisection.bisector import Bisector, failing_test
from slipfinder._repair.bisection.replayers import CommandReplay, by_model, by_request, request_for
from slipfinder._repair.bisection.result import BisectedStep, Bisection, conclusion
from slipfinder._repair.command import Command, CommandTest
from slipfinder._repair.guided.repairer import Test, test_of
from slipfinder._report.words import count
from slipfinder._trace.trace import Trace

_TOGETHER = 16  # solutions, whose replays share a model's passes
_BAR, _MOST_ROWS = 10, 40


def _failed(batch: Batch) -> Iterator[tuple[str, Trace]]:
    skipped = 0
    for place, trace in batch.unscored():
        if trace.passed:
            skipped += 1
        else:
            yield place, trace
    if skipped:
        tell(f"note: skipped {count(skipped, 'trace')} that passed.")


def by_command(
    batch: Batch, bisector: Bisector, command: Command, stores: bool, is_dry: bool
) -> Iterator[Bisection]:
    traces = (each for placed in _failed(batch) for each in batch.scored([placed]))
    if is_dry:
        _say_first(batch, bisector, traces, f"each of up to {command.seconds:g} seconds")
        return
    folder = cache_folder(stores)
    answer = CommandReplay(command, folder and folder.with_name("replays"))
    bisected = batch.each(traces, lambda t: run(bisector.bisect(t, by_request(t, answer))))
    yield from (found for _, found in bisected)
    if answer.reused:
        tell(
            f"note: {answer.reused:,} replays were reused from an earlier search with this "
            "command; --no-cache runs them again."
        )


def by_own_model(
    batch: Batch, bisector: Bisector, accept: str | None, max_tokens: int, is_dry: bool
) -> Iterator[Bisection]:
    own: Test | None = None if accept is None else CommandTest(accept)
    if is_dry:
        traces = batch.scored(list(_failed(batch)))
        _say_first(batch, bisector, traces, f"each of up to {max_tokens:,} new tokens")
        return

    def wrong() -> Iterator[tuple[str, Trace]]:
        for trace, test in batch.each(_failed(batch), lambda trace: failing_test(trace, own)):
            if test:
                yield trace.place, trace
            else:
                tell(f"note: {trace.id} passes the test, and is skipped.")

    def search(trace: Trace) -> Program[Bisection | RefusedError]:
        test = test_of(trace, own)
        assert test
        replay = by_model(trace, batch.scorer.model, test, max_tokens)
        return or_refusal(bisector.bisect(trace, replay, surely_fails=True))

    waiting = wrong()
    while some := list(islice(waiting, _TOGETHER)):
        scored = [trace for _, trace in batch.scored(some)]
        for trace, found in zip(scored, run(together(list(map(search, scored)))), strict=True):
            if isinstance(found, Bisection):
                yield found
            else:
                batch.fault(trace.place, found)


def _say_first(
    batch: Batch, bisector: Bisector, placed: Iterable[tuple[str, Trace]], each: str
) -> None:
    traces = [trace for _, trace in placed]
    say(
        f"Dry run, with nothing replayed. Failed traces: {len(traces):,}. Replays: at most "
        f"{len(traces) * bisector.max_replays:,}, {each}."
    )
    if traces:
        (keep,) = bisector.start(traces[0], False)[1].next_places(1)
        request = request_for(traces[0], keep, bisector.seed_for(keep, 0))
        say(f"The first request:\n{json.dumps(request, default=str)}")
    if batch.scorer.checks:
        say_bound(batch.scorer.models, len(traces))


def report(results: Iterable[Bisection], as_json: bool, html: Path | None) -> None:
    held = []
    for found in results:
        if as_json:
            print(json.dumps(found.to_dict()), flush=True)
        else:
            _show(found)
        held += [found] if html else []
    if html and held:
        from slipfinder._report.bisections import write_bisections

        write_bisections(html, held)
        tell(f"Page: {html}")


def _bar(step: BisectedStep) -> str:
    """The pass rate from 0 to 1: solid up to its interval, and shaded within it."""
    low, high = round(step.low * _BAR), round(step.high * _BAR)
    return f"{'█' * low + '░' * (high - low):·<{_BAR}} {step.pass_rate:.2f}"


def _show(found: Bisection) -> None:
    console, table = Console(), Table(box=None, pad_edge=False, header_style="dim")
    for title in ("", "step", "pass rate from here", "passed", "decisive"):
        table.add_column(title, justify="right", no_wrap=True, min_width=len(title))
    table.add_column("")
    for number, step in enumerate(found.steps, 1):
        is_suspect = number == found.suspect
        if is_suspect or step.tried or len(found.steps) <= _MOST_ROWS:
            line = Text(printable(" ".join(step.text.split())), no_wrap=True, overflow="ellipsis")
            counts = f"{step.passed}/{step.tried}" if step.tried else ""
            figures = str(number), _bar(step), counts, f"{step.p_decisive:.2f}"
            table.add_row(
                ">" if is_suspect else "", *figures, line, style="bold" if is_suspect else ""
            )
    console.print(Text(printable(found.id), "bold"), table, sep="\n")
    say(conclusion(found))
    if found.suspect:
        step = found.steps[found.suspect - 1]
        source = f" ({step.source})" if str(step.source or "") else ""
        say(f"step {found.suspect}{source}:\n{indent(shortened(step.text, 2000), '    ')}")
    if found.repair and found.repair.step:
        say(
            f"a passing replay did this "
            f"instead:\n{indent(shortened(found.repair.step, 2000), '    ')}"
        )
    say("".join(f"note: {note}\n" for note in found.notes))

"""What `bisect` prints."""

import json
from collections.abc import Iterable
from pathlib import Path
from textwrap import indent

from rich.console import Console
from rich.table import Table
from rich.text import Text

from slipfinder._cli.show import shortened
from slipfinder._cli.terminal import say, tell
from slipfinder._files import printable
from slipfinder._replay.bisector import Bisector
from slipfinder._replay.contrast import marked
from slipfinder._replay.requests import request_for
from slipfinder._replay.result import BisectedStep, Bisection
from slipfinder._replay.sentences import conclusion
from slipfinder._trace.trace import Trace

_BAR, _MOST_ROWS, _MOST_OTHERS = 10, 40, 5


def say_first(traces: list[Trace], bisector: Bisector, most: str, is_recording: bool) -> None:
    say(
        f"Dry run, with nothing replayed. Failed traces: {len(traces):,}. Replays: at most "
        f"{len(traces) * bisector.max_replays:,}, each of up to {most}."
    )
    if traces and not is_recording:
        keep = bisector.start(traces[0])[1].next_moves(1)[0].keep
        request = request_for(traces[0], keep, bisector.seed_for(keep, 0))
        say(f"The first request:\n{json.dumps(request, default=str)}")


def report(results: Iterable[Bisection], as_json: bool, html: Path | None) -> None:
    held = []
    for found in results:
        if as_json:
            print(json.dumps(found.to_dict()), flush=True)
        else:
            _show(found)
        held += [found] if html else []
    if html:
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
            bar = _bar(step) if found.has_curve else "-"
            figures = str(number), bar, counts, f"{step.p_decisive:.2f}"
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
    for other in found.others[1:_MOST_OTHERS]:
        action = shortened(" ".join(marked(other.action, found.action).split()), 200)
        say(f"also weighed: {action}, which passed {other.passed} of {other.tried} times")
    say("".join(f"note: {note}\n" for note in found.notes))

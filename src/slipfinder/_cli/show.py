"""A location, or a summary of many, for a terminal."""

import math
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from slipfinder._cli.tally import Tally
from slipfinder._files import printable
from slipfinder._localize.locator import LocatedStep, Location
from slipfinder._localize.verdict import LIKELY
from slipfinder._report.words import count

_STYLES = {"clean": "bold green", "slip": "bold red", "unclear": "bold yellow"}
_FOLDED_TURN, _FOLDED_CONTEXT, _SUSPECTS_CONTEXT = 800, 240, 4000  # characters
_UNCALIBRATED = "Probabilities are uncalibrated; 'slipfinder calibrate' fits them to your model."


def _text(text: object, style: str = "") -> Text:
    """As a Text, so that rich finds no markup in it."""
    return Text(printable(text), style)


def shortened(text: str, longest: int) -> str:
    """Without its middle, to fit a terminal. No check and no stored file gets this."""
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are not shown]\n{text[-half:]}"


def _marked(text: str, quote: str) -> Text:
    """With signs too, since a pipe has no styles."""
    before, found, after = text.partition(quote)
    return _text(before) + _text(f"«{found}»", "underline") + _text(after) if found else _text(text)


def verdict_line(location: Location) -> str:
    suspect = location.steps[location.suspect - 1]
    if location.verdict == "clean":
        why = ", low only for its length" * (location.p_clean < LIKELY)
        return f"clean: no step needs redoing (p_clean {location.p_clean:.2f}{why})"
    if location.verdict == "slip":
        whose = f", by {location.agent}" if location.agent else ""
        chance = f"p_first_slip {suspect.p_first_slip:.2f}"
        return f"slip: redo from step {location.suspect}{whose} ({chance})"
    others = [str(step) for step in location.candidates if step != location.suspect]
    rivals = ", ".join(others[:6]) + ", ..." * (len(others) > 6)
    return f"unclear: step {location.suspect} is the best guess" + f"; also {rivals}" * bool(others)


def _weakest(step: LocatedStep, signal: str) -> str:
    if not step.weakest or step.weakest.probability is None:
        return ""
    text, chance, alternatives = step.weakest
    weighed = ", ".join(f"{other!r} {share:.2f}" for other, share in alternatives[:4])
    return (
        f"weakest token for '{signal}': {text!r} {chance:.2f}"
        + f"; it also weighed {weighed}" * bool(weighed)
    )


def show_one(location: Location) -> None:
    console, table = Console(), Table(box=None, pad_edge=False, header_style="dim")
    for title in ("", "step", "confidence", "first slip"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("", overflow="fold")
    for number, step in enumerate(location.steps, 1):
        marked = number == location.suspect and location.verdict != "clean"
        confidence = "-" if math.isnan(step.confidence) else f"{step.confidence:.2f}"
        figures = f"{number}", confidence, f"{step.p_first_slip:.2f}"
        style = _STYLES[location.verdict] if marked else ""
        text = _text(step.text if step.context is None else shortened(step.text, _FOLDED_TURN))
        if marked:
            text = _marked(step.text, location.quote) if location.quote else _text(step.text)
        if step.agent:
            text = _text(f"{step.agent}: ", "bold") + text
        if step.context:
            context = shortened(step.context, _SUSPECTS_CONTEXT if marked else _FOLDED_CONTEXT)
            table.add_row("", "", "", "", _text(context, "dim"))
        table.add_row(">" * marked, *figures, text, style=style)
        if found := ", ".join(f"{name} {value:.2f}" for name, value in step.checks.items()):
            table.add_row("", "", "", "", _text(found, "dim"))
        if marked and (weakest := _weakest(step, location.signal)):
            table.add_row("", "", "", "", _text(weakest, "italic"))
    if location.after:
        table.add_row("", "", "", "", _text(shortened(location.after, _FOLDED_CONTEXT), "dim"))
    console.print(_text(location.id, "bold"), table, sep="\n")
    console.print(_text(verdict_line(location), _STYLES[location.verdict]), soft_wrap=True)
    if location.reason or location.category:
        kind = f" ({location.category})" if location.category else ""
        console.print(_text(f"why{kind}: {location.reason or ''}"), soft_wrap=True)
    if location.tokens:
        console.print(_text(f"The checks cost {location.tokens:,} tokens.", "dim"))
    for part in location.left_out:
        console.print(_text(f"left out: {part}", "dim"), soft_wrap=True)
    for note in location.notes:
        if note == f"Step {location.suspect}: {location.reason}":
            continue
        console.print(_text(f"note: {note}"), soft_wrap=True)


def show_many(doubtful: Sequence[Location], tally: Tally) -> None:
    verdicts = tally.verdicts
    console, table = Console(), Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("id", overflow="fold", max_width=40)
    for title in ("verdict", "p_clean", "suspect"):
        table.add_column(title, no_wrap=True, min_width=len(title))
    table.add_column("")
    for location in doubtful:
        text = " ".join(location.steps[location.suspect - 1].text.split())
        verdict = Text(location.verdict, _STYLES[location.verdict])
        step = f"{location.suspect} of {len(location.steps)}"
        excerpt = _text(text if len(text) <= 60 else f"{text[:57]}...")
        table.add_row(_text(location.id), verdict, f"{location.p_clean:.2f}", step, excerpt)
    counts = ", ".join(f"{verdicts[name]:,} {name}" for name in ("slip", "unclear", "clean"))
    line = f"{count(verdicts.total(), 'trace')}: {counts}."
    if len(doubtful) < verdicts.total():
        line += f" These are the {len(doubtful)} most doubtful; --json has all."
    console.print(table)
    console.print(_text(line, "bold"), soft_wrap=True)
    if tally.tokens:
        console.print(_text(f"The checks cost {tally.tokens:,} tokens.", "dim"))
    for note, number in tally.notes.most_common(5):
        console.print(_text(f"note on {count(number, 'trace')}: {note}"), soft_wrap=True)
    if tally.categories:
        console.print(_text("What goes wrong most:", "bold"))
    for category, number in tally.categories.most_common(10):
        example = " ".join(tally.examples[category].split())[:200]
        console.print(_text(f"{number:5,}  {category}, as in {example}"), soft_wrap=True)


def show_footer(location: Location) -> None:
    if not location.calibrated:
        Console().print(_text(_UNCALIBRATED, "dim"), soft_wrap=True)

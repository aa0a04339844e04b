"""A location, or a summary of many, for a terminal."""

import math
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from slipfinder._cli.tally import Tally
from slipfinder._files import printable
from slipfinder._localize.locator import LocatedStep, Location
from slipfinder._localize.verdict import LIKELY
from slipfinder._report.words import count

if TYPE_CHECKING:
    from slipfinder._report import tables
    from slipfinder._report.decisions import Decision

_CAUSES_IN_FULL, _PIPED_WIDTH = 5, 170
_STYLES = {"clean": "bold green", "slip": "bold red", "unclear": "bold yellow"}
_FOLDED_TURN, _FOLDED_CONTEXT, _SUSPECTS_CONTEXT = 800, 240, 4000  # characters
_MOST_IN_FULL, _AROUND = 8, 1  # turns: of a longer run, only those around the suspect are in full
_SYSTEM_PROMPT = re.compile(r"(?:system|developer): .*?(?=\n\n(?:user|assistant): |\Z)", re.DOTALL)
_UNCALIBRATED = "Probabilities are uncalibrated; 'slipfinder calibrate' fits them to your model."


def _text(text: object, style: str = "") -> Text:
    """Wrap a user's text, so that rich finds no markup in it."""
    return Text(printable(text), style)


def shortened(text: str, longest: int) -> str:
    """The text without its middle, to fit a terminal. No check and no stored file gets this."""
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are not shown]\n{text[-half:]}"


def _marked(text: str, quote: str) -> Text:
    """The text with the quote marked, by signs too, since a pipe has no styles."""
    before, found, after = text.partition(quote)
    return _text(before) + _text(f"«{found}»", "underline") + _text(after) if found else _text(text)


def verdict_line(location: Location) -> str:
    suspect = location.steps[location.suspect - 1]
    if location.verdict == "clean":
        why = ", low only for its length" if location.p_clean < LIKELY else ""
        return f"clean: no step needs redoing (p_clean {location.p_clean:.2f}{why})"
    if location.verdict == "slip":
        whose = f", by {location.agent}" if location.agent else ""
        chance = f"p_first_slip {suspect.p_first_slip:.2f}"
        return f"slip: redo from step {location.suspect}{whose} ({chance})"
    if not location.has_evidence:
        return "unclear: there is no evidence for or against any step"
    others = [str(step) for step in location.candidates if step != location.suspect]
    rivals = ", ".join(others[:6]) + (f" and {len(others) - 6:,} more" if len(others) > 6 else "")
    return f"unclear: step {location.suspect} is the best guess" + (
        f"; also {rivals}" if others else ""
    )


def _weakest(step: LocatedStep, signal: str) -> str:
    if not step.weakest or step.weakest.probability is None:
        return ""
    text, chance, alternatives, _ = step.weakest
    weighed = ", ".join(f"{other!r} {share:.2f}" for other, share in alternatives[:4])
    return f"weakest token for '{signal}': {text!r} {chance:.2f}" + (
        f"; it also weighed {weighed}" if weighed else ""
    )


def _names_a_suspect(location: Location) -> bool:
    return location.verdict != "clean" and location.has_evidence


def _one_line(text: str, style: str = "") -> Text:
    line = _text(" ".join(text[:_FOLDED_TURN].split()), style)
    line.no_wrap, line.overflow = True, "ellipsis"
    return line


def _add_context(table: Table, context: str, longest: int) -> None:
    if system := _SYSTEM_PROMPT.match(context):
        table.add_row("", "", "", "", _one_line(system[0], "dim"))
        context = context[system.end() :].lstrip()
    if context:
        table.add_row("", "", "", "", _text(shortened(context, longest), "dim"))


def _add_step(table: Table, location: Location, number: int) -> None:
    step = location.steps[number - 1]
    marked = number == location.suspect and _names_a_suspect(location)
    confidence = "-" if math.isnan(step.confidence) else f"{step.confidence:.2f}"
    figures = f"{number}", confidence, f"{step.p_first_slip:.2f}" if location.has_evidence else "-"
    is_long = location.is_run and len(location.steps) > _MOST_IN_FULL
    if is_long and (abs(number - location.suspect) > _AROUND or not location.has_evidence):
        table.add_row("", *figures, _one_line(f"{step.agent or ''} {step.text}"))
        return
    text = _text(step.text if step.context is None else shortened(step.text, _FOLDED_TURN))
    if marked:
        text = _marked(step.text, location.quote) if location.quote else _text(step.text)
    if step.agent:
        text = _text(f"{step.agent}: ", "bold") + text
    if step.context:
        _add_context(table, step.context, _SUSPECTS_CONTEXT if marked else _FOLDED_CONTEXT)
    style = _STYLES[location.verdict] if marked else ""
    table.add_row((">" if marked else ""), *figures, text, style=style)
    if found := ", ".join(f"{name} {value:.2f}" for name, value in step.checks.items()):
        table.add_row("", "", "", "", _text(found, "dim"))
    if marked and (weakest := _weakest(step, location.signal)):
        table.add_row("", "", "", "", _text(weakest, "italic"))


def show_one(location: Location) -> None:
    console, table = Console(), Table(box=None, pad_edge=False, header_style="dim")
    for title in ("", "step", "confidence", "first slip"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("", overflow="fold")
    for number in range(1, len(location.steps) + 1):
        _add_step(table, location, number)
    if location.after:
        table.add_row("", "", "", "", _text(shortened(location.after, _FOLDED_CONTEXT), "dim"))
    console.print(_text(location.id, "bold"), table, sep="\n")
    console.print(_text(verdict_line(location), _STYLES[location.verdict]), soft_wrap=True)
    source = str(location.steps[location.suspect - 1].source or "")
    if source and _names_a_suspect(location):
        console.print(_text(f"source: {source}"), soft_wrap=True)
    if location.reason or location.category:
        kind = f" ({location.category})" if location.category else ""
        console.print(_text(f"why{kind}: {location.reason or ''}"), soft_wrap=True)
    advice = {"blame": location.blame, "fix": location.fix}
    advice["put right later"] = ", ".join(f"step {number}" for number in location.recovered)
    for name in filter(advice.get, advice):
        console.print(_text(f"{name}: {advice[name]}"), soft_wrap=True)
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
        figures = f"{location.p_clean:.2f}", step, excerpt
        table.add_row(_text(location.id), verdict, *(figures if location.has_evidence else "--"))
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
    if location.has_evidence and not location.calibrated:
        Console().print(_text(_UNCALIBRATED, "dim"), soft_wrap=True)


def show_table(given: "tables.Table") -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for title in given.header:
        table.add_column(title, overflow="fold")
    for row in given.rows:
        table.add_row(*map(_text, row))
    console = Console() if sys.stdout.isatty() else Console(width=_PIPED_WIDTH)
    console.print(_text(f"\n{given.caption}", "bold"), table, sep="\n")


def show_decision(decision: "Decision") -> None:
    console = Console()
    for sentence in decision.sentences:
        console.print(_text(sentence), soft_wrap=True)
    for table in decision.tables:
        show_table(table)
    for cause in decision.causes[:_CAUSES_IN_FULL]:
        console.print(_text(f"\n{cause['name']}", "bold"))
        lines = [f"{each['place']}: {each['reason']}" for each in cause["examples"]]
        for line in [*lines, f"fix: {cause['fix']}"] if cause["fix"] else lines:
            console.print(_text(f"  {line}"), soft_wrap=True)

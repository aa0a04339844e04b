"""The page of `bisect`: the pass rate along the steps, and what a passing replay did."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from slipfinder._files import Json, printable, write_text
from slipfinder._replay.result import Bisection
from slipfinder._replay.sentences import conclusion
from slipfinder._report.explorer import line_view, packed
from slipfinder._report.pages import environment
from slipfinder._report.words import count

_WIDTH, _HEIGHT = 600, 160


def write_bisections(path: Path, found: Sequence[Bisection]) -> None:
    views = [{"found": each, "conclusion": conclusion(each), **_curve(each)} for each in found]
    chains, texts = packed(line_view(each.to_dict()) for each in found)
    page = environment().get_template("bisect.html.j2")
    text = page.render(views=views, summary=_summary(found), chains=chains, texts=texts)
    write_text(path, printable(text))


def _summary(found: Sequence[Bisection]) -> str:
    if not found:
        return "No run was bisected."
    verdicts = Counter(each.verdict for each in found)
    counts = ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())
    replays = count(sum(each.replays for each in found), "replay")
    return f"{count(len(found), 'run')}: {counts}. That took {replays}."


def _curve(found: Bisection) -> Json:
    """Points for an SVG. Each step has a stretch of the same width."""
    each = _WIDTH / len(found.steps)

    def line(rates: list[float]) -> list[str]:
        ends = ((n + end, rate) for n, rate in enumerate(rates) for end in (0, 1))
        return [f"{at * each:.1f},{(1 - rate) * _HEIGHT:.1f}" for at, rate in ends]

    band = (
        line([step.high for step in found.steps]) + line([step.low for step in found.steps])[::-1]
    )
    rates = line([step.pass_rate for step in found.steps])
    return {"band": " ".join(band), "rates": " ".join(rates), "each": each}

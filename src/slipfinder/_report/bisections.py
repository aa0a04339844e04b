"""The page of `bisect`: the pass rate along the steps, and what a passing replay did."""

from collections.abc import Sequence
from pathlib import Path

from slipfinder._files import Json, printable, write_text
from slipfinder._replay.result import Bisection
from slipfinder._replay.sentences import conclusion
from slipfinder._report.pages import environment

_WIDTH, _HEIGHT = 600, 160


def write_bisections(path: Path, found: Sequence[Bisection]) -> None:
    views = [{"found": each, "conclusion": conclusion(each), **_curve(each)} for each in found]
    write_text(path, printable(environment().get_template("bisect.html.j2").render(views=views)))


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

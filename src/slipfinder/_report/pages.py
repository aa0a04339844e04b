"""Render the report's HTML and Markdown."""

import base64
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from slipfinder._evaluation.metrics import Metrics
from slipfinder._files import Json, write_json, write_text
from slipfinder._localize.locate import Location
from slipfinder._report.explorer import chain_view, sampling_note, within_budget
from slipfinder._report.findings import GENERAL_CAVEATS, caveats, findings
from slipfinder._report.sections import sections
from slipfinder._report.summary import summary
from slipfinder._report.tables import Table, side_by_side
from slipfinder._report.words import count
from slipfinder._trace import Trace


@dataclass(frozen=True)
class RunResult:
    metrics: Metrics
    chains: list[Json]  # for the explorer
    ran: list[Json] = field(default_factory=list)  # what each shard recorded


def markdown_text(text: object) -> str:
    """Text that Markdown shows as it is, in a table cell too."""
    flat = re.sub(r"[\x00-\x20\x7f-\x9f]+", " ", str(text))
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", flat)


def environment() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.PackageLoader("slipfinder._report"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    found.filters["md"] = markdown_text
    return found


def write_report(
    folder: Path,
    runs: Mapping[str, RunResult],
    lineage: Sequence[Table],
    commands: Sequence[str],
    notes: Sequence[str] = (),
) -> None:
    """The figures are already in `folder`."""

    def embedded(run: str, figure: str) -> str:
        image = (folder / "figures" / run / f"{figure}.svg").read_bytes()
        return "data:image/svg+xml;base64," + base64.b64encode(image).decode()

    metrics = {name: run.metrics for name, run in runs.items()}
    shown = {name: within_budget(run.chains, len(runs)) for name, run in runs.items()}
    content = {
        "runs": [_view(name, run) for name, run in runs.items()],
        "side_by_side": side_by_side(metrics),
        "caveats": [*notes, *GENERAL_CAVEATS],
        "lineage": lineage,
        "commands": commands,
        "embedded": embedded,
        "chains": [view | {"run": name} for name, views in shown.items() for view in views],
        "sampled": sampling_note(shown, {name: m["chains"] for name, m in metrics.items()}),
    }
    for page in ("report.html", "report.md"):
        write_text(folder / page, environment().get_template(f"{page}.j2").render(content))
    write_json(folder / "metrics.json", metrics)
    write_json(folder / "summary.json", summary(metrics))


def write_locations(
    path: Path, located: Sequence[tuple[Trace, Location]], verdicts: Counter[str], signal: str
) -> None:
    """The explorer alone, for a user's own traces."""
    views = (chain_view(t, signal, at.suspect, at.verdict, notes=at.notes) for t, at in located)
    chains = within_budget(views)
    counts = ", ".join(f"{verdicts[name]:,} {name}" for name in ("slip", "unclear", "clean"))
    note = "The most doubtful come first."
    if len(chains) < verdicts.total():
        note = f"To stay small, this page holds {len(chains):,} of them, the most doubtful first."
    if not located[0][1].calibrated:
        note += " Verdicts are uncalibrated."
    summary = f"{count(verdicts.total(), 'trace')}: {counts}."
    page = environment().get_template("locate.html.j2")
    write_text(path, page.render(chains=chains, summary=summary, note=note))


def _view(name: str, run: RunResult) -> Json:
    about = [*run.metrics["models"], count(run.metrics["chains"], "chain")]
    return {
        "name": name,
        "about": ", ".join(about),
        "findings": findings(run.metrics),
        "limited": bool(run.metrics["limits"]),
        "sections": sections(run.metrics),
        "caveats": caveats(run.metrics, run.ran),
    }

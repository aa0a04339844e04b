"""Render the report's HTML and Markdown."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from slipfinder._files import Json, write_json, write_text
from slipfinder._report.findings import GENERAL_CAVEATS, caveats, findings
from slipfinder._report.sections import sections
from slipfinder._report.tables import Table, side_by_side
from slipfinder._report.words import count


@dataclass(frozen=True)
class RunResult:
    metrics: Json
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
    folder: Path, runs: Mapping[str, RunResult], lineage: Sequence[Table], commands: Sequence[str]
) -> None:
    """The figures are already in `folder`."""

    def embedded(run: str, figure: str) -> str:
        image = (folder / "figures" / run / f"{figure}.svg").read_bytes()
        return "data:image/svg+xml;base64," + base64.b64encode(image).decode()

    metrics = {name: run.metrics for name, run in runs.items()}
    content = {
        "runs": [_view(name, run) for name, run in runs.items()],
        "side_by_side": side_by_side(metrics),
        "caveats": GENERAL_CAVEATS,
        "lineage": lineage,
        "commands": commands,
        "embedded": embedded,
    }
    for page in ("report.html", "report.md"):
        write_text(folder / page, environment().get_template(f"{page}.j2").render(content))
    write_json(folder / "metrics.json", metrics)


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

"""Render the report's HTML and Markdown."""

import base64
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json, clipped, printable, write_json, write_text
from slipfinder._localize.locator import Location
from slipfinder._report import comparison
from slipfinder._report.caveats import GENERAL_CAVEATS, caveats
from slipfinder._report.explorer import located_view, packed, sampling_note, within_budget
from slipfinder._report.findings import findings
from slipfinder._report.origin import Origin
from slipfinder._report.sections import Section, sections
from slipfinder._report.summary import summary
from slipfinder._report.tables import beside_study, study_alone
from slipfinder._report.words import by_signal, count
from slipfinder._trace.trace import Trace

_MOST_OPEN = 3  # runs; more are folded away
_MOST_DRAWN = 12  # runs; of more, a page embeds only the main figure


@dataclass(frozen=True)
class RunResult:
    metrics: Metrics
    chains: list[Json]  # for the explorer
    ran: list[Json] = field(default_factory=list)  # what each shard recorded
    notes: list[str] = field(default_factory=list)  # what a server did otherwise than asked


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
    found.filters |= {"md": markdown_text, "by_signal": by_signal}
    return found


def write_report(
    folder: Path,
    runs: Mapping[str, RunResult],
    origin: Origin,
    notes: Sequence[str] = (),
    tasks: Sequence[str] = (),
) -> None:
    """The figures are already in `folder`."""

    def embedded(path: str) -> str:
        return (
            "data:image/svg+xml;base64," + base64.b64encode((folder / path).read_bytes()).decode()
        )

    metrics = {name: run.metrics for name, run in runs.items()}
    traced = {name: run.chains for name, run in runs.items() if run.chains}
    shown = {name: within_budget(chains, len(traced)) for name, chains in traced.items()}
    seeds = comparison.seeds_of(metrics)
    own = [name for name in runs if name not in seeds]
    content = {
        "runs": [_view(name, runs, is_brief=len(own) > _MOST_DRAWN) for name in own],
        "folded": len(runs) > _MOST_OPEN or any("sweep" in each for each in metrics.values()),
        "compared": _compared(metrics),
        "about": _about(metrics, tasks),
        "has_methods": any(each["methods"] for each in metrics.values()),
        "caveats": [*notes, *GENERAL_CAVEATS],
        "origin": origin,
        "signal": next(iter(metrics.values()))["signal"],
        "embedded": embedded,
        "chains": [view | {"run": name} for name, views in shown.items() for view in views],
        "sampled": sampling_note(shown, {name: m["chains"] for name, m in metrics.items()}),
    }
    for page in ("report.html", "report.md"):
        text = environment().get_template(f"{page}.j2").render(content)
        write_text(folder / page, printable(text))
    write_json(folder / "metrics.json", metrics)
    write_json(folder / "summary.json", summary(metrics))


def write_locations(
    path: Path,
    located: Sequence[tuple[Trace, Location]],
    verdicts: Counter[str],
    missing: Sequence[str] = (),
) -> None:
    """The explorer alone, for a user's own traces, with the means to label them."""
    chains, texts = packed(located_view(*pair) for pair in located)
    counts = ", ".join(f"{verdicts[name]:,} {name}" for name in ("slip", "unclear", "clean"))
    if len(chains) < verdicts.total():
        held = f"This page holds only {len(chains):,} of them, the most doubtful that fit."
        missing = [f"{held} Those are no fair sample to calibrate on.", *missing]
    content = {
        "summary": f"{count(verdicts.total(), 'trace')}: {counts}.",
        "missing": missing,
        "is_calibrated": located[0][1].calibrated,
        "signal": located[0][1].signal,
    }
    page = environment().get_template("locate.html.j2")
    write_text(path, page.render(content, chains=chains, texts=texts))


def _compared(runs: Mapping[str, Metrics]) -> Json:
    able = {name: m for name, m in runs.items() if m["dataset"] and not m["limits"]}
    tables = [comparison.table(runs), comparison.differences(runs)] if len(runs) > 1 else []
    signal = next(iter(runs.values()))["signal"]
    return {
        "sentence": by_signal(comparison.sentence(runs), signal) if tables else "",
        "leads": [comparison.lead(name, runs) for name in runs if "lead" in runs[name]],
        "tables": [table.by_signal(signal) for table in tables if table.rows],
        "study": [beside_study(metrics, name) for name, metrics in able.items()],
        "published": None if able else study_alone(),
    }


def _about(runs: Mapping[str, Metrics], tasks: Sequence[str]) -> str:
    models = list(dict.fromkeys(model for each in runs.values() for model in each["models"]))
    named = {"Model": models, "Task": tasks}
    return " ".join(
        f"{kind}{'s' if names[1:] else ''}: {clipped(', '.join(names), 300)}."
        for kind, names in named.items()
        if names
    )


def _view(name: str, runs: Mapping[str, RunResult], is_brief: bool) -> Json:
    run, metrics = runs[name], {name: run.metrics for name, run in runs.items()}
    parts = sections(run.metrics)
    if pools := run.metrics.get("sweep", {}).get("pools"):
        seeds = comparison.table({seed: metrics[seed] for seed in pools})
        seeds = seeds.by_signal(run.metrics["signal"])
        parts.append(Section("Each seed", None, "All above pools these.", "", [seeds]))
    if is_brief:
        parts = [part._replace(figure=None) if n else part for n, part in enumerate(parts)]
    return {
        "name": name,
        "title": comparison.label(name, metrics),
        "about": ", ".join([*run.metrics["models"], count(run.metrics["chains"], "trace")]),
        "findings": findings(run.metrics),
        "limited": bool(run.metrics["limits"]),
        "sections": parts,
        "caveats": [*caveats(run.metrics, run.ran), *run.notes],
    }

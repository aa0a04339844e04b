"""The stages in order, and where each puts its files. The rules repeat these paths."""

from typing import NamedTuple

FIGURES = ("trend", "localization", "dip", "selective", "reliability", "repair")
PLOTS = ("trend", "localization", "dip")


class Stage(NamedTuple):
    folder: str
    outputs: tuple[str, ...]
    is_shard: bool = False


def _stage(folder: str, *suffixes: str, is_shard: bool = False) -> Stage:
    return Stage(folder, tuple(f"results/{folder}/{{name}}{s}" for s in suffixes), is_shard)


STAGES = {
    "chains": _stage("chains", ".json", is_shard=True),
    "decode": _stage("logits", ".safetensors", is_shard=True),
    "score": _stage("scores", ".parquet", is_shard=True),
    "traces": _stage("traces", ".parquet"),
    "means": _stage("means", ".parquet"),
    "residuals": _stage("residuals", ".parquet"),
    "localize": _stage("localization", ".json", ".parquet"),
    "redo": _stage("redone", ".json", is_shard=True),
    "repair": _stage("repair", ".json"),
    "figures": Stage(
        "figures",
        (
            *(f"reports/figures/{{name}}/{f}.{kind}" for f in FIGURES for kind in ("svg", "png")),
            *(f"reports/plots/{plot}/{{name}}.csv" for plot in PLOTS),
        ),
    ),
    "report": Stage("report", ("reports/report.html", "reports/report.md", "reports/metrics.json")),
}

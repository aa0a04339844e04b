"""The jobs that lead to a recorded run's traces."""

from pathlib import Path
from typing import Any

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._models.settings import ServedSettings
from slipfinder._study.datasets import DATASETS
from slipfinder._study.graph import Graph, RunSource, Slice
from slipfinder._study.params import FileRun
from slipfinder._study.records.labelling import LabelledRecords
from slipfinder._study.records.opening import ScoreWithSource, StoredRecords
from slipfinder._trace.signals.steps import TEXT_SIGNALS
from slipfinder._trace.text.steps import text_settings


def plan(graph: Graph, name: str, run: FileRun) -> RunSource:
    source: dict[str, Any] = {"dataset": run.dataset, "fields": run.fields or None}
    text_settings("auto", None, fields=run.fields)  # which refuses an unknown name
    if run.dataset:
        if run.dataset not in DATASETS:
            raise SlipfinderError(f"dataset: unknown; {suggest(run.dataset, DATASETS)}")
        dataset = DATASETS[run.dataset]
        files = {each.path: each.sha256 for each in (dataset, *dataset.judges)}
    else:
        source["file"] = path = Path(str(run.file)).expanduser()
        if (checksum := graph.checksums(path)) is None:
            raise SlipfinderError(f"file: there is no file '{run.file}'")
        files = {path.name: checksum}
    shards, optional = [], dict[str, Any]()
    if run.checks:
        optional = {
            "is_optional": isinstance(run.model, ServedSettings) or None,
            "skips_runs": True,
        }
    if run.model:
        for shard in range(run.shards):
            score = ScoreWithSource(
                model=run.model, shard=shard, shards=run.shards, **optional, **source
            )
            shards.append(graph.add(f"part{shard}", score, files=files))
        source["model_name"] = run.model.title
    labelled = LabelledRecords(has_checks=bool(run.checks), **source)
    traces = graph.add(name, labelled, shards, files=files)
    readings = (StoredRecords(part=(n, run.shards)) for n in range(run.shards))
    parts = [Slice(f"part{n}", [traces], reading) for n, reading in enumerate(readings)]
    return RunSource(traces, parts, ("confidence", *TEXT_SIGNALS))

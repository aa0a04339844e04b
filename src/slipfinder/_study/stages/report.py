"""Write the report, with the manifest of what it rests on."""

from typing import NamedTuple

from slipfinder._evaluate.analyse import analyse
from slipfinder._evaluate.paired import Outcomes, lead, paired
from slipfinder._evaluate.settings import TableSettings
from slipfinder._files import Json, atomic, read_json, write_text
from slipfinder._localize.token_methods import with_own_signal
from slipfinder._report import comparison
from slipfinder._report.comparison_figure import draw_comparison
from slipfinder._report.explorer import chain_view, sample
from slipfinder._report.method_table import write_methods
from slipfinder._report.pages import RunResult, write_report
from slipfinder._study.declared import Report
from slipfinder._study.job import AnyJob, Job
from slipfinder._study.stages.figures import read_metrics, remove_other_figures
from slipfinder._study.stages.localize import read_trend
from slipfinder._study.stages.provenance import origin_of
from slipfinder._study.store.findings import checked_traces
from slipfinder._study.store.tables import read_table
from slipfinder._study.sweeps import Swept


class _Reported(NamedTuple):
    result: RunResult
    by_confidence: Outcomes
    label_free: Outcomes  # with its checks too


def run(job: Job[Report]) -> None:
    records = {need: read_json(need.record) for need in job.ancestors()}
    count = len(job.params.runs)
    found = {
        each.name: _result(each, records, count, job.params.table)
        for each in job.upstream("repair")
    }
    runs, places = {name: each.result for name, each in found.items()}, job.params.places
    analysis = job.upstream("localize")[0].params
    drawing = analysis.resamples, analysis.seed
    for name, result in runs.items():
        if name in places:
            result.metrics["sweep"] = places[name].model_dump()
        for other in _references(name, list(runs), places):
            outcomes = found[name].by_confidence, found[other].by_confidence
            if difference := paired(*outcomes, *drawing):
                result.metrics.setdefault("paired", {})[other] = difference
    folder, metrics = job.outputs[0].parent, {name: each.metrics for name, each in runs.items()}
    for first, second in comparison.front_runners(metrics):
        difference = lead(found[first].label_free, found[second].label_free, *drawing)
        metrics[first]["lead"] = {"over": second, **difference}
    write_text(folder / "comparison.csv", comparison.as_csv(metrics))
    write_methods(folder, metrics)
    for kind, image in draw_comparison(metrics).items():
        with atomic(folder / f"comparison.{kind}") as scratch:
            scratch.write_bytes(image)
    write_report(folder, runs, origin_of(job, records), job.params.notes, job.params.tasks)
    remove_other_figures({each.name for each in job.upstream("figures")})


def _result(
    repair: AnyJob, records: dict[AnyJob, Json], runs: int, table: TableSettings
) -> _Reported:
    (located,), sources = repair.upstream("localize"), repair.upstream("traces")
    shards = (shard for each in sources for shard in each.needs if shard.params.models)
    ran = [records[shard]["ran"] | {"stage": shard.stage} for shard in shards]
    metrics = read_metrics(located, repair, sum(len(shard.get("left_out", ())) for shard in ran))
    traces = with_own_signal(list(checked_traces(located)), located.params.signal)
    picks = read_table(located.outputs[1])
    if table.signals or table.by:  # these come only now, so that no repair depends on them
        again = analyse(traces, read_trend(located), located.params, asked=table).metrics
        metrics["methods"], metrics["methods_by"] = again["methods"], table.by
    method, alone = metrics["label_free"], picks["suspect_first-slip"].to_numpy()
    suspects, verdicts = picks[f"suspect_{method}"].to_numpy(), picks[f"verdict_{method}"]
    repairs, signal = read_json(repair.outputs[0])["chains"], metrics["signal"]
    rows = sample(len(traces), runs) if len(sources) == 1 else []  # a pool's are its seeds'
    chains = [
        chain_view(traces[i], signal, int(suspects[i]), verdicts[i])
        | {"repair": repairs.get(traces[i].id), "by_confidence": int(alone[i])}
        for i in rows
    ]
    later = [records[shard]["ran"] for shard in (*located.needs, *repair.needs)]
    metrics["refused"] = len({name for each in later for name in each.get("refused", ())})
    notes = dict.fromkeys(note for each in (*ran, *later) for note in each.get("caveats", ()))
    by_confidence = Outcomes.of(traces, alone)
    result = RunResult(metrics, chains, ran, list(notes))
    return _Reported(result, by_confidence, Outcomes.of(traces, suspects))


def _references(name: str, runs: list[str], places: dict[str, Swept]) -> list[str]:
    """What a run is compared with: in a sweep, its like with the first value of one key."""
    pooled = {member for place in places.values() for member in place.pools}
    if name in pooled:
        return []
    if not (own := places.get(name)):
        first = next(run for run in runs if run not in places)
        return [first] if first != name else []
    cells = {n: p.settings for n, p in places.items() if p.sweep == own.sweep and n not in pooled}
    first_values = next(iter(cells.values()))
    wanted = [own.settings | {key: value} for key, value in first_values.items()]
    return [other for other, settings in cells.items() if other != name and settings in wanted]

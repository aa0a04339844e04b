"""Write the report, with the manifest of what it rests on."""

from collections.abc import Iterator

from slipfinder._files import Json, read_json
from slipfinder._lineage.job import AnyJob, Job
from slipfinder._report.explorer import chain_view, sample
from slipfinder._report.pages import RunResult, write_report
from slipfinder._report.tables import Table
from slipfinder._stages.figures import read_metrics
from slipfinder._stages.stages import Report
from slipfinder._tables import read_table, read_traces

_COMMANDS = (
    "snakemake                                 # or: dvc repro",
    "slipfinder verify                         # is anything missing, altered or stale?",
    "slipfinder lineage reports/report.html    # the tree back to the chains",
)
_FACTS = ("model", "revision", "device", "dtype", "engine")
_MOST_LISTED = 500


def run(job: Job[Report]) -> None:
    records = {need: read_json(need.record) for need in _ancestors(job, set())}
    runs, models = {}, []
    stages = zip(*map(job.upstream, ("traces", "localize", "repair")), strict=True)
    for traces, located, repair in stages:
        ran = [records[shard]["ran"] for shard in traces.needs if shard.params.models]
        left_out = sum(len(shard.get("left_out", ())) for shard in ran)
        metrics, repaired = read_metrics(located, repair, left_out), read_json(repair.outputs[0])
        rows = sample(metrics["chains"], len(job.params.runs))
        chains = _chains(traces, located, rows, metrics["signal"], repaired["chains"])
        runs[traces.name] = RunResult(metrics, chains, ran)
        for shard in repair.upstream("redo"):
            ran = [*ran, *filter(None, [records[shard]["ran"].get("stronger")])]
        ran = [*ran, *(records[c]["ran"] for c in located.upstream("check") if c.params.models)]
        facts = {tuple(str(shard.get(fact) or "n/a") for fact in _FACTS) for shard in ran}
        models += [[traces.name, *row] for row in sorted(facts)]
    header = ["Run", "Model", "Revision", "Device", "Precision", "Engine"]
    lineage = [Table("What ran", header, models)] if models else []
    write_report(
        job.outputs[0].parent, runs, [*lineage, _manifest(records)], _COMMANDS, job.params.notes
    )


def _chains(
    source: AnyJob, located: AnyJob, rows: list[int], signal: str, repairs: Json
) -> list[Json]:
    traces, picks = read_traces(source.outputs[0]), read_table(located.outputs[1])
    suspects, verdicts = picks["suspect_first-slip"], picks["verdict_first-slip"]
    return [
        chain_view(
            traces[i], signal, int(suspects[i]), verdicts[i], repair=repairs.get(traces[i].id)
        )
        for i in rows
    ]


def _ancestors(job: AnyJob, seen: set[AnyJob]) -> Iterator[AnyJob]:
    for need in job.needs:
        if need not in seen:
            seen.add(need)
            yield from _ancestors(need, seen)
            yield need


def _manifest(records: dict[AnyJob, Json]) -> Table:
    rows = [
        [path, record["stage"], checksum[:12], record["key"][:12]]
        for record in records.values()
        if record["stage"] != "figures"
        for path, checksum in (record["files"] | record["outputs"]).items()
    ]
    caption = "Artifact manifest"
    if len(rows) > _MOST_LISTED:
        caption += f": the last {_MOST_LISTED} of {len(rows):,} files"
    return Table(caption, ["File", "Stage", "SHA-256", "Key"], rows[-_MOST_LISTED:])

"""What checks found: a shard has a row for each checked step, and a column for each number."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from slipfinder._files import encodable
from slipfinder._study.job import AnyJob
from slipfinder._study.store.tables import read_table, read_traces, write_table
from slipfinder._trace.trace import FINDING_TEXTS, Finding, Trace, with_findings

_NUMBER = "number_"


def write_findings(path: Path, traces: Mapping[str, Mapping[int, Finding]]) -> None:
    rows = [
        {"trace": name, "step": number, "tokens": found.tokens, "saw_answer": found.saw_answer}
        | {key: encodable(getattr(found, key)) for key in FINDING_TEXTS}
        | {"recovered": found.recovered}
        | {"states": b"" if found.states is None else np.asarray(found.states, "<f2").tobytes()}
        | {_NUMBER + key: value for key, value in found.numbers.items()}
        for name, findings in traces.items()
        for number, found in findings.items()
    ]
    write_table(path, pd.DataFrame(rows, columns=None if rows else ["trace", "step"]))


def read_findings(path: Path) -> dict[str, dict[int, Finding]]:
    """Read them by trace and step. Version 2 has no text but the note, and 3 no `saw_answer`."""
    table, findings = read_table(path), defaultdict[str, dict[int, Finding]](dict)
    numbers = {key: key.removeprefix(_NUMBER) for key in table if key.startswith(_NUMBER)}
    for row in table.to_dict("records"):
        given = {name: row[key] for key, name in numbers.items() if pd.notna(row[key])}
        states = np.frombuffer(row["states"], "<f2") if row["states"] else None
        texts = {key: row.get(key, "") for key in FINDING_TEXTS}
        saw_answer = row.get("saw_answer", texts["note"].startswith("It was shown the known"))
        found = Finding(given, row["tokens"], states=states, saw_answer=saw_answer, **texts)
        findings[row["trace"]][row["step"]] = found._replace(recovered=row.get("recovered", False))
    return findings


def members(job: AnyJob) -> dict[AnyJob, str]:
    """Each `traces` job of a run or a pool, with what its ids begin with in this job's tables."""
    sources = job.upstream("traces")
    return {source: (f"{source.name}/" if len(sources) > 1 else "") for source in sources}


def shards_of(source: AnyJob, shards: list[AnyJob]) -> list[AnyJob]:
    """The shards that work on the traces of this job."""
    own = {source, *source.upstream("decode")}
    return [shard for shard in shards if not own.isdisjoint(shard.needs)]


def with_stored(traces: dict[str, Trace], checks: list[AnyJob]) -> dict[str, Trace]:
    checked = dict(traces)
    for shard in checks:
        for name, findings in read_findings(shard.outputs[0]).items():
            checked[name] = with_findings(checked[name], shard.params.check.name, findings)
    return checked


def checked_traces(located: AnyJob) -> Iterator[Trace]:
    for source, prefix in members(located).items():
        named = source.params.named(read_traces(source.outputs[0]))
        for trace in with_stored(named, shards_of(source, located.upstream("check"))).values():
            yield replace(trace, id=prefix + trace.id)

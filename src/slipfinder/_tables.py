"""Parquet tables with a format version, and traces as a table of steps."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from slipfinder._errors import check_version
from slipfinder._files import atomic, encodable
from slipfinder._trace import Label, Step, Token, Trace

Columns = dict[str, list[Any]]
_SIGNAL = "signal_"


def write_table(path: Path, columns: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        pq.write_table(pa.table(dict(columns), metadata={"slipfinder_version": "1"}), scratch)


def read_table(path: Path) -> Columns:
    table = pq.ParquetFile(path).read()
    check_version(int(table.schema.metadata[b"slipfinder_version"]), 1, path)
    return dict(table.to_pydict())


def write_traces(path: Path, traces: Sequence[Trace]) -> None:
    rows = [(t, number, step) for t in traces for number, step in enumerate(t.steps, 1)]
    signals = sorted({name for *_, step in rows for name in step.signals})
    columns: Columns = {
        "trace": [trace.id for trace, _, _ in rows],
        "step": [number for _, number, _ in rows],
        "text": [step.text for *_, step in rows],
        "confidence": [step.confidence for *_, step in rows],
        **{_SIGNAL + name: [step.signals.get(name) for *_, step in rows] for name in signals},
        "allowed_mass": [step.allowed_mass for *_, step in rows],
        "value": [step.value for *_, step in rows],
        "start": [trace.start for trace, _, _ in rows],
        "weakest": [step.weakest and json.dumps(step.weakest) for *_, step in rows],
        "slip": [trace.label and trace.label.slips[number - 1] for trace, number, _ in rows],
        "answer_correct": [trace.label and trace.label.answer_correct for trace, _, _ in rows],
        **{key: [getattr(t, key) for t, _, _ in rows] for key in ("problem", "group", "model")},
    }
    for key in ("trace", "text", "problem", "group", "model"):
        columns[key] = list(map(encodable, columns[key]))
    write_table(path, columns)


def read_traces(path: Path) -> list[Trace]:
    table = read_table(path)
    table = {key: [None] * len(table["step"]) for key in ("value", "start")} | table
    signals = {k.removeprefix(_SIGNAL): v for k, v in table.items() if k.startswith(_SIGNAL)}

    def step(row: int) -> Step:
        found = {name: values[row] for name, values in signals.items() if values[row] is not None}
        weakest = None
        if table["weakest"][row]:
            text, probability, others = json.loads(table["weakest"][row])
            weakest = Token(text, probability, tuple(map(tuple, others)))
        more = {key: table[key][row] for key in ("allowed_mass", "value")}
        return Step(table["text"][row], table["confidence"][row], found, weakest, **more)

    traces = []
    for first, members in groupby(
        range(len(table["step"])), lambda row: row - table["step"][row] + 1
    ):
        rows = list(members)
        slips = tuple(table["slip"][row] for row in rows)
        label = None if slips[0] is None else Label(slips, table["answer_correct"][first])
        about = {key: table[key][first] for key in ("problem", "group", "model", "start")}
        traces.append(Trace(table["trace"][first], tuple(map(step, rows)), label=label, **about))
    return traces

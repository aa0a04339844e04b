"""Parquet tables with a format version, and traces as a long table of steps."""

import json
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from slipfinder._errors import check_version
from slipfinder._files import Json, atomic, encodable
from slipfinder._trace.trace import CUT_OFF, Label, Source, Step, Token, Trace

_VERSION = 5
_SIGNAL = "signal_"
_ABOUT = ("problem", "group", "model", "dataset", "tools", "scores", "after")
_FLAGS = ("failed", "is_run", "cut_off", "is_graded")
_OF_STEP = ("text", "agent", "context", "lead")
# Columns that earlier versions lack.
_ADDED: Json = {
    "calls": "[]",
    "value_tokens": "[]",
    "columns": "{}",
    "source": "null",
    "passed": None,
    "reference": "",
    "answer_read": "",
    "ungraded": False,
    "failed": False,
    "is_run": False,
    "blamed": "",
}
_ADDED |= dict.fromkeys(
    ("dataset", "tools", "scores", "after", "known", "agent", "context", "lead"), ""
)


def write_table(path: Path, frame: pd.DataFrame) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with atomic(path) as scratch:
        pq.write_table(
            table.replace_schema_metadata({"slipfinder_version": f"{_VERSION}"}), scratch
        )


def read_table(path: Path) -> pd.DataFrame:
    table = pq.ParquetFile(path).read()
    check_version(int(table.schema.metadata[b"slipfinder_version"]), _VERSION, path)
    return table.to_pandas()


def write_traces(path: Path, traces: Sequence[Trace]) -> None:
    rows = [_row(trace, number) for trace in traces for number in range(1, len(trace.steps) + 1)]
    write_table(path, pd.DataFrame(rows))


def _row(trace: Trace, number: int) -> Json:
    step, label = trace.steps[number - 1], trace.label
    return {
        "trace": encodable(trace.id),
        "step": number,
        **{key: encodable(getattr(step, key)) for key in _OF_STEP},
        "confidence": step.confidence,
        **{_SIGNAL + name: value for name, value in sorted(step.signals.items())},
        "allowed_mass": step.allowed_mass,
        "value": step.value,
        "weakest": step.weakest and json.dumps(step.weakest),
        "tokens": json.dumps(step.tokens),
        "value_tokens": json.dumps(step.value_tokens),
        "columns": json.dumps(trace.columns),
        "calls": json.dumps(step.calls),
        "source": json.dumps(step.source),
        "passed": trace.passed,
        "slip": label and label.slips[number - 1],
        "answer_correct": label and label.answer_correct,
        "label_source": label.source if label else "",
        "reference": encodable(label.reference) if label else "",
        "answer_read": encodable(label.read) if label else "",
        "ungraded": bool(label and label.is_ungraded),
        **{key: encodable(getattr(trace, key)) for key in _ABOUT},
        "kind": trace.kind,
        "start": trace.start,
        **{key: getattr(trace, key) for key in _FLAGS},
        "blamed": encodable(label.agent) if label else "",
        "known": encodable(trace.reference),
        **{key: json.dumps(getattr(trace, key)) for key in ("doubts", "notes")},
    }


def read_traces(path: Path) -> list[Trace]:
    steps = read_table(path)
    if "kind" not in steps:
        steps = _from_version_1(steps)
    if "label_source" not in steps:
        steps = _from_version_3(steps)
    steps = steps.assign(**{key: value for key, value in _ADDED.items() if key not in steps})
    rows = steps.astype(object).where(steps.notna(), None).to_dict("records")
    starts = [*steps.index[steps["step"] == 1], len(rows)]  # ids need not be distinct
    return [_trace(rows[start:stop]) for start, stop in pairwise(starts)]


def _from_version_1(steps: pd.DataFrame) -> pd.DataFrame:
    """It stored no kind, and each kind had signals of its own."""
    steps = steps.assign(kind="plain", value=None, start=None, tokens="[]", doubts="[]", notes="[]")
    for signal, kind in (("signal_margin", "chain"), ("signal_numbers", "text")):
        if signal in steps:
            steps.loc[steps[signal].notna(), "kind"] = kind
    return steps


def _from_version_3(steps: pd.DataFrame) -> pd.DataFrame:
    """It kept these flags as sentences among the doubts and the notes."""
    noted = steps["notes"].str.extract(r"Its label's source is: (\w+)", expand=False)
    usual = np.where(steps.get("label_is_estimate", False), "rollouts", "user")
    return steps.assign(
        cut_off=steps["doubts"].str.contains(CUT_OFF, regex=False),
        is_graded=steps["notes"].str.contains("Graded against the known answer:"),
        label_source=np.where(noted.notna(), noted, usual),
    )


def _trace(rows: list[Json]) -> Trace:
    first, slips = rows[0], tuple(row["slip"] for row in rows)
    about = {key: first[key] for key in (*_ABOUT, *_FLAGS, "kind", "start", "passed")}
    about["reference"] = first["known"]
    about |= {key: tuple(json.loads(first[key])) for key in ("doubts", "notes")}
    about["columns"] = json.loads(first["columns"])
    grading = first["reference"], first["answer_read"], first["ungraded"], first["blamed"]
    label = Label(slips, first["answer_correct"], first["label_source"], *grading)
    is_labelled = label.judges_steps or label.answer_correct is not None
    return Trace(
        first["trace"], tuple(map(_step, rows)), label=label if is_labelled else None, **about
    )


def _step(row: Json) -> Step:
    named = (key for key in row if key.startswith(_SIGNAL) and row[key] is not None)
    signals = {key.removeprefix(_SIGNAL): row[key] for key in named}
    weakest = row["weakest"] and Token.from_json(json.loads(row["weakest"]))
    tokens = tuple(map(Token.from_json, json.loads(row["tokens"])))
    return Step(
        confidence=math.nan if row["confidence"] is None else row["confidence"],
        signals=signals,
        weakest=weakest,
        tokens=tokens,
        value_tokens=tuple(map(Token.from_json, json.loads(row["value_tokens"]))),
        calls=tuple(json.loads(row["calls"])),
        source=Source(*source) if (source := json.loads(row["source"])) else None,
        **{key: row[key] for key in (*_OF_STEP, "allowed_mass", "value")},
    )

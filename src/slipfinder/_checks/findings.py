"""A shard of one check: a row per checked step, and a column per number."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from slipfinder._files import encodable
from slipfinder._tables import read_table, write_table
from slipfinder._trace import FINDING_TEXTS, Finding

_NUMBER = "number_"


def write_findings(path: Path, traces: Mapping[str, Mapping[int, Finding]]) -> None:
    rows = [
        {"trace": name, "step": number, "tokens": found.tokens, "saw_answer": found.saw_answer}
        | {key: encodable(getattr(found, key)) for key in FINDING_TEXTS}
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
        findings[row["trace"]][row["step"]] = found
    return findings

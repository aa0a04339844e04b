"""`slipfinder.results`: a finished study as tidy tables. It reads those of any release."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._files import Json, read_json, sha256
from slipfinder._localize.formulas import first_slip
from slipfinder._localize.rows import Rows
from slipfinder._study.store.tables import read_table

REPORT = "results/report/report.lineage.json"
_OF_TRACE = ["problem", "group", "model", "answer_correct"]
_COUNTS = ("chains", "problems", "steps", "clean_chains", "step_error_rate")


@dataclass(frozen=True)
class Results:
    """docs/reference.md lists the columns."""

    steps: pd.DataFrame
    traces: pd.DataFrame
    metrics: pd.DataFrame
    _study: "Study" = field(repr=False, compare=False)

    def logits(self, run: str) -> Iterator[dict[str, Any]]:
        """Each shard of a run: its arrays by name, with its `texts` and the ids of its `traces`."""
        from safetensors import safe_open

        repairs = self._study.needs(self._study.record(REPORT), "repair")
        if not (own := [each for each in repairs if each["name"] == run]):
            raise SlipfinderError(f"no run '{run}'; {suggest(run, [r['name'] for r in repairs])}")
        for traces in self._study.needs(own[0], "traces"):
            for shard in self._study.needs(traces, "decode"):
                with safe_open(self._study.output(shard), "numpy") as file:
                    header = json.loads(file.metadata()["slipfinder"])
                    arrays = {name: file.get_tensor(name) for name in set(file.keys())}
                if "solutions" in header:
                    counts = [each["tokens"] for each in header["solutions"]]
                    arrays["chain"] = np.arange(len(counts)).repeat(counts)
                asked = read_json(
                    self._study.output(self._study.needs(shard, "chains")[0]), newest=2
                )
                names = list(asked.get("problems") or asked["questions"])
                yield arrays | {"texts": header["texts"], "traces": names}


def results(folder: str | os.PathLike[str] = ".") -> Results:
    """What the study's last report rests on."""
    study = Study(Path(folder))
    report = study.record(REPORT)
    places, steps, traces, metrics = report["params"].get("places", {}), [], [], []
    reported = _reported(study)
    swept = {key: None for place in places.values() for key in place["settings"]}
    for repair in study.needs(report, "repair"):
        (located,), place = study.needs(repair, "localize"), places.get(repair["name"], {})
        about = {"run": repair["name"], **swept, **place.get("settings", {})}
        stored = read_json(study.output(located)) | read_json(study.output(repair))["metrics"]
        stored["methods"] = reported.get(repair["name"], {}).get("methods", [])
        rows = pd.DataFrame(_metrics(stored), columns=["metric", "method", "value", "low", "high"])
        metrics.append(_keyed(rows, about | {"pooled": bool(place.get("pools"))}))
        if not place.get("pools"):
            own = _steps(study, located)
            whole = _traces(own, read_table(study.output(located, 1)))
            others = _other_columns(study, located)
            traces.append(
                _keyed(
                    whole.join(others.rename(columns={key: f"question_{key}" for key in whole})),
                    about,
                )
            )
            steps.append(_keyed(own.drop(columns=_OF_TRACE), about))
    frames = (pd.concat(each, ignore_index=True) for each in (steps, traces, metrics))
    by_step, by_trace, figures = (frame.infer_objects() for frame in frames)
    return Results(by_step, by_trace, figures, study)


@dataclass(frozen=True)
class Study:
    folder: Path

    def record(self, path: str) -> Json:
        if not (self.folder / path).is_file():
            raise SlipfinderError(
                f"{self.folder / path} is missing; name a study folder, after 'snakemake' or "
                "'dvc pull' has run there"
            )
        return read_json(self.folder / path)

    def needs(self, record: Json, stage: str) -> list[Json]:
        found = [need for need in map(self.record, record["needs"]) if need["stage"] == stage]
        for path, checksum in (pair for need in found for pair in need["outputs"].items()):
            if not checksum == record["inputs"].get(path) == sha256(self.folder / path):
                raise SlipfinderError(
                    f"{self.folder / path} is not what the report was made from; run 'snakemake'"
                )
        return found

    def output(self, record: Json, index: int = 0) -> Path:
        return self.folder / str(list(record["outputs"])[index])


def _keyed(frame: pd.DataFrame, about: Json) -> pd.DataFrame:
    keys = pd.DataFrame({key: [value] * len(frame) for key, value in about.items()}, dtype=object)
    return pd.concat([keys, frame.drop(columns=list(about), errors="ignore")], axis=1)


def _reported(study: Study) -> Json:
    """The report's own metrics, whose table of methods has the user's signals too."""
    path = study.folder / "reports/metrics.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _other_columns(study: Study, located: Json) -> pd.DataFrame:
    table = read_table(study.output(study.needs(located, "traces")[0]))
    return pd.DataFrame([*map(json.loads, table[table["step"] == 1].get("columns", ()))])


def _steps(study: Study, located: Json) -> pd.DataFrame:
    (source,), (residuals,) = study.needs(located, "traces"), study.needs(located, "residuals")
    table, signal = read_table(study.output(source)), located["params"]["signal"]
    number = (table["step"] == 1).cumsum() - 1  # a file's ids need not be distinct
    detrended = read_table(study.output(residuals))
    if ":" in signal:  # the user's own, which only that stage stores
        table[f"signal_{signal}"] = detrended["signal"]
    steps = table[["trace", "step", "text", "confidence", *_OF_TRACE]].assign(
        slip=table["slip"].astype("boolean"),
        residual=detrended["residual"],
        **table.filter(like="signal_"),
    )
    steps["signal"] = signal  # behind `residual` and `p_first_slip`
    chosen = table[signal if signal == "confidence" else f"signal_{signal}"].to_numpy()
    chances = np.exp(first_slip(Rows(np.bincount(number)), chosen))
    steps["p_first_slip"] = np.where(np.isnan(chosen), np.nan, chances)
    for shard in study.needs(located, "check"):
        names = number.astype(str) if shard["params"].get("part") else table["trace"]
        found = read_table(study.output(shard)).set_index(["trace", "step"]).filter(like="number_")
        aligned = found.reindex(pd.MultiIndex.from_arrays([names, table["step"]]))
        for key, column in aligned.reset_index(drop=True).items():
            name = f"{shard['params']['check']['name']}.{key.removeprefix('number_')}"
            steps[name] = column.fillna(steps[name]) if name in steps else column
    return steps


def _traces(steps: pd.DataFrame, picks: pd.DataFrame) -> pd.DataFrame:
    number = (steps["step"] == 1).cumsum()
    firsts = steps[steps["step"] == 1].reset_index(drop=True)
    slipped = steps["step"].where(steps["slip"].fillna(False)).groupby(number).min()
    traces = firsts[["trace", *_OF_TRACE]].assign(
        answer_correct=firsts["answer_correct"].astype("boolean"),
        steps=number.value_counts(sort=False).to_numpy(),
        labelled=firsts["slip"].notna(),
        first_error=slipped.astype("Int64").array,
        p_clean=(1 - steps["p_first_slip"].groupby(number).sum(min_count=1)).clip(0).to_numpy(),
    )
    return traces.join(picks.drop(columns="trace"))


def _metrics(stored: Json) -> Iterator[list[Any]]:
    def row(metric: str, method: str | None, found: Any) -> list[Any]:
        parts = found if isinstance(found, dict) else {"value": found}
        figures = (parts.get(key) for key in ("value", "low", "high"))
        return [metric, method, *(np.nan if value is None else value for value in figures)]

    erring = stored["localization"]["all"]
    yield from (row(key, None, stored[key]) for key in _COUNTS)
    yield row("erring_chains", None, erring["n"])
    yield row("accuracy", None, stored.get("accuracy", stored["final_accuracy"]))
    by_method = {
        "first_slip_found": erring["intervals"],
        "gain_on_baseline": erring["gain"],
        "step_auroc": stored["auroc_intervals"],
    }
    for metric, methods in by_method.items():
        yield from (row(metric, method, found) for method, found in methods.items())
    for method, verdicts in (*stored["verdicts"].items(), *stored.get("answers", {}).items()):
        estimates = {k: v for k, v in verdicts.items() if isinstance(v, dict) and "value" in v}
        yield from (row(metric, method, found) for metric, found in estimates.items())
    for at in stored["methods"]:
        keys = "first_slips", "gain", "over_guess", "step_auroc", "step_auprc", "f1", "tokens"
        yield from (row(f"table_{key}", at["method"], at[key]) for key in keys if at.get(key))
    for policy, at in stored["repair"].items():
        for key in ("accuracy", "gain", "cost"):
            bounds = {"value": at[key], "low": at.get(f"{key}_low"), "high": at.get(f"{key}_high")}
            yield row(f"repair_{key}", policy, bounds)

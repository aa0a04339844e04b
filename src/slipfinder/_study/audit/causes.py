"""Why a job will run: how it differs from the one that last stood in its place."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from slipfinder._files import Json
from slipfinder._study.job import AnyJob, keyed_settings
from slipfinder._study.plan import Plan
from slipfinder._study.store.copies import stored_records
from slipfinder._study.store.freshness import Freshness

_MOST_NAMED = 3  # files or modules
# Where a stage's params come from in params.yaml, if not from the key of that name in its run.
_SECTIONS = {
    "decode": {"top_k", "all_logits"},
    "analysis": {"signal", "min_offset_steps", "resamples", "folds", "coverage", "localizers"},
    "repair": {"policies", "stronger", "threshold", "budget", "check_below"},
}
_SEEDED = {"localize": "analysis", "repair": "analysis", "redo": "repair"}
_RENAMED = {"model_name": "model.name", "reverse": "prompt.reverse", "checker": "checks.model"}


class Reasons:
    def __init__(self, plan: Plan, disk: Freshness) -> None:
        self.plan, self.disk = plan, disk
        self.records = {path.as_posix(): record for path, record in stored_records().items()}
        self.of = cache(self._of)
        self._used = cache(self._used_by)

    def _of(self, job: AnyJob) -> list[str]:
        """Why a job will run, with the causes of the jobs before it. Empty if it is current."""
        if not (fault := self.disk.fault(job)):
            return []
        inherited = [cause for need in job.needs for cause in self.of(need)]
        own = list(self._own(job)) if self.disk.own_fault(job) else []
        return list(dict.fromkeys([*own, *inherited])) or [self._otherwise(job, fault.cause)]

    def previous(self, job: AnyJob) -> Json | None:
        """The record of the job that last had this one's place."""
        if record := self.disk.record(job.record):
            return record
        for run in job.runs:
            if record := self._used(run).get((job.stage, job.label)):
                return record
        return None

    def _own(self, job: AnyJob) -> Iterator[str]:
        if not (old := self.previous(job)):
            new_runs = [run for run in job.runs if not self._used(run)]
            yield from (f"run {run} has no results yet" for run in new_runs)
            if not new_runs and not any(map(self.of, job.needs)) and job.runs:
                yield f"run {job.runs[0]} has a new shard of {job.stage}"
            return
        if old["key"] == job.key:
            fault = self.disk.own_fault(job)
            assert fault
            yield fault.cause if fault.kind == "stale" else f"{fault.path} is {fault.kind}"
            return
        before = keyed_settings(job.stage, old["params"], old["files"])
        now = keyed_settings(job.stage, job.recorded_params, job.files)
        for change in changes(before["params"], now["params"]):
            if change.key.partition(".")[0] not in ("notes", "places"):
                yield str(change._replace(key=_in_params(job, change.key)))
        yield from _changed("file", before["files"], now["files"])
        if "modules" in old:
            yield from _changed("module", old["modules"], job.modules)
        elif old["code"] != job.code:
            yield "the code has changed"

    def _otherwise(self, job: AnyJob, cause: str) -> str:
        old, needs = self.previous(job), [need.record.as_posix() for need in job.needs]
        if old and old["needs"] != needs:
            return f"{job.stage} {job.name} now reads other shards"
        return f"{job.outputs[0]}: {cause}"

    def _used_by(self, run: str) -> dict[tuple[str, str], Json]:
        """The shards that the run's last results rest on, by stage and label."""
        own = (j for j in self.plan.jobs.values() if run in j.runs and not j.params.layout.is_shard)
        waiting, found = [job.record.as_posix() for job in own], dict[str, Json]()
        while waiting:
            if (at := waiting.pop()) not in found and at in self.records:
                found[at] = self.records[at]
                waiting += found[at]["needs"]
        by_age = sorted(found.values(), key=lambda record: record["ran"]["at"])
        return {(r["stage"], r["name"].removesuffix(f"-{r['key'][:16]}")): r for r in by_age}


def _in_params(job: AnyJob, key: str) -> str:
    """The key of params.yaml that sets this one of a job's params."""
    first, dot, rest = key.partition(".")
    if not job.runs:
        return key
    run = f"runs.{job.runs[0]}"
    if section := next((name for name, keys in _SECTIONS.items() if first in keys), None):
        return f"{section}.{key}"
    if first in ("seed", "temperature") and job.stage in _SEEDED:
        return f"{_SEEDED[job.stage]}.{key}"
    if first in ("start", "stop"):
        return f"{run}, the {first} of shard {job.label}"
    if job.stage == "check" and first in ("check", "below", "most"):
        return f"{run}.checks.{job.params.check.name}.{rest or first}"
    if job.stage == "rollouts" and first in ("samples", "temperature"):
        return f"{run}.labels.{key}"
    return f"{run}.{_RENAMED.get(first, first)}{dot}{rest}"


def _changed(kind: str, old: Json, new: Json) -> Iterator[str]:
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    yield from (f"{kind} {name} has changed" for name in names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        yield f"more {kind}s have changed"


class Difference(NamedTuple):
    key: str
    old: Any
    new: Any

    def __str__(self) -> str:
        return f"{self.key}: {_shown(self.old)} -> {_shown(self.new)}"


def changes(old: Any, new: Any, key: str = "") -> Iterator[Difference]:
    """What differs between two settings, by dotted key. A key that one lacks counts as unset."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            yield from changes(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield Difference(key, old, new)


def _shown(value: Any) -> str:
    is_word = isinstance(value, str) and value.isprintable() and value.strip()
    text = value if is_word else "unset" if value is None else json.dumps(value, default=str)
    return text if len(text) <= 80 else f"{text[:77]}..."

"""Score repair: the study's oracle, and the policies that ran with the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import pandas as pd

from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._evaluate.metrics import RepairMetrics
from slipfinder._evaluate.policies import (
    Trial,
    at_equal_tokens,
    oracle_repair,
    oracle_trial,
    repair_metrics,
)
from slipfinder._evaluate.tested import tested_metrics
from slipfinder._files import Json, read_json, write_json
from slipfinder._localize.truth import Truth
from slipfinder._repair.names import TESTED, Policy
from slipfinder._settings import Plugin
from slipfinder._study.declared import Repair
from slipfinder._study.job import Job
from slipfinder._study.store.findings import members, shards_of
from slipfinder._study.store.tables import read_table, read_traces
from slipfinder._tasks.grading.graders import grader
from slipfinder._trace.trace import Trace


def run(job: Job[Repair]) -> None:
    traces = [trace for each in members(job) for trace in read_traces(each.outputs[0])]
    truth, table = Truth.of(traces), read_table(job.input("localize", 1))
    suspects = table.filter(like="suspect_").items()
    picks = {name.removeprefix("suspect_"): column.to_numpy() for name, column in suspects}
    skipped = _why_skipped(job)
    policies, equal, changed = ({}, None, {}) if skipped else _score(job, table, truth, traces)
    metrics = RepairMetrics(
        oracle_repair=oracle_repair(picks, truth), repair=policies, repair_skipped=skipped
    )
    if equal:
        metrics["equal_tokens"] = equal
    if not skipped and (tested := _tested(job, table, truth)):
        metrics["tested"] = tested
    write_json(job.outputs[0], {"version": 1, "metrics": metrics, "chains": changed}, None)


def _why_skipped(job: Job[Repair]) -> str | None:
    if job.params.impossible:
        return job.params.impossible
    if not job.params.grader and read_json(job.input("localize"))["limits"]:
        return "This run cannot answer the question, so repair has nothing to go on."
    return None if job.upstream("redo") else "repair.policies lists no policy."


def _results(job: Job[Repair]) -> Iterator[tuple[str, str, Json]]:
    """Each stored result, with its trace's name and its policy's."""
    for source, prefix in members(job).items():
        for shard in shards_of(source, job.upstream("redo")):
            for name, by_policy in read_json(shard.outputs[0])["chains"].items():
                yield from ((prefix + name, *each) for each in by_policy.items())


def _tested(job: Job[Repair], located: pd.DataFrame, truth: Truth) -> Json:
    found: dict[str, Json] = defaultdict(dict)
    for name, policy, result in _results(job):
        if policy in TESTED:
            found[policy][name] = result
    results = {p: [found[p][name] for name in located["trace"]] for p in TESTED if p in found}
    boot = Bootstrap(truth.groups, job.params.resamples, job.params.seed)
    return tested_metrics(results, boot) if results else {}


def _score(
    job: Job[Repair], located: pd.DataFrame, truth: Truth, traces: list[Trace]
) -> tuple[Json, Json | None, Json]:
    """The metrics by policy and at equal tokens, and the leading policy's changes."""
    shards = (read_json(shard.outputs[0]) for shard in job.upstream("redo"))
    sizes = {role: size for each in shards for role, size in each["parameters"].items()}
    references = {
        name: t.label.reference for name, t in zip(located["trace"], traces, strict=True) if t.label
    }
    is_right = grading(job.params.grader)
    results = pd.DataFrame(
        {"trace": name, "policy": policy, **result, "correct": is_right(result, references[name])}
        for name, policy, result in _results(job)
        if policy not in TESTED
    )
    results = results.drop_duplicates(["trace", "policy"], keep="last").set_index("trace")
    trials = {
        policy: _trial(policy, rows.loc[located["trace"]])
        for policy, rows in results.groupby("policy", sort=False)
    }
    if not job.params.grader:
        suspects = located["suspect_detrended"].to_numpy()
        trials["oracle"] = oracle_trial(trials["none"], suspects, truth)
    # A server that does not state its size is priced like the first model.
    weights = {
        role: size / sizes["model"] if all(sizes.values()) else 1.0 for role, size in sizes.items()
    }
    boot = Bootstrap(truth.groups, job.params.resamples, job.params.seed)
    changed = results[(results["policy"] == Policy.leading(trials)) & results["changes"].map(bool)]
    shown = changed.drop(columns="solution", errors="ignore").to_dict("index")
    equal = at_equal_tokens(trials, boot) if job.params.grader else None
    return repair_metrics(trials, weights, truth, boot), equal, shown


def grading(settings: Plugin | None) -> Callable[[Json, str], bool]:
    """A test of a policy's result against the reference. One that was cut off is not right."""
    if not settings:
        return lambda result, reference: bool(result["values"][-1] == reference)
    grade = grader(settings)
    return lambda result, reference: (
        result["values"][-1] is not None and bool(grade(result["solution"], reference).is_right)
    )


def _trial(policy: str, rows: pd.DataFrame) -> Trial:
    correct, checked, redone = (rows[key].to_numpy() for key in ("correct", "checked", "redone"))
    tokens = {role: column.to_numpy() for role, column in pd.DataFrame([*rows["tokens"]]).items()}
    return Trial(correct, checked, redone, tokens, Policy.parse(policy).uses_labels)

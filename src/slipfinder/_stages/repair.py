"""Score repair: the study's oracle, and the policies that ran with the model."""

from collections import defaultdict

import numpy as np

from slipfinder._config.policies import Policy
from slipfinder._decoding.storage import read_problems
from slipfinder._evaluation.bootstrap import Bootstrap
from slipfinder._evaluation.oracle import RECORDED, oracle_repair
from slipfinder._evaluation.repair import Trial, oracle_trial, repair_metrics
from slipfinder._evaluation.truth import Truth
from slipfinder._files import Json, read_json, write_json
from slipfinder._lineage.job import Job
from slipfinder._localize.evidence import Indices
from slipfinder._tables import read_table, read_traces
from slipfinder._tasks.build import make_task, solution


def run(job: Job) -> None:
    truth = Truth.of(read_traces(job.input("traces")))
    table, prefix = read_table(job.input("localize", 1)), "suspect_"
    picks = {k.removeprefix(prefix): np.array(v) for k, v in table.items() if k.startswith(prefix)}
    metrics = {"oracle_repair": oracle_repair(picks, truth), "repair": {}}
    stored: Json = {"version": 1, "metrics": metrics, "chains": {}}
    if not (skipped := _why_skipped(job)):
        metrics["repair"], stored["chains"] = _score(job, table["trace"], picks["detrended"], truth)
    stored["metrics"] = metrics | {"repair_skipped": skipped}
    write_json(job.outputs[0], stored, None)


def _why_skipped(job: Job) -> str | None:
    if "task" not in job.params:
        return RECORDED
    if read_json(job.input("localize"))["limits"]:
        return "This run cannot answer the question, so repair has nothing to go on."
    if not job.upstream("redo"):
        return "repair.policies lists no policy."
    return None


def _score(job: Job, names: list[str], suspects: Indices, truth: Truth) -> tuple[Json, Json]:
    """The metrics by policy, and what the leading policy did to each chain that it changed."""
    task = make_task(job.params["task"])
    answers = {
        name: solution(task, problem)[-1]
        for shard in job.upstream("chains")
        for name, problem in read_problems(shard.outputs[0])[1].items()
    }
    results: dict[str, Json] = defaultdict(dict)
    sizes: Json = {}
    for shard in job.upstream("redo"):
        stored = read_json(shard.outputs[0])
        sizes |= stored["parameters"]
        for name, by_policy in stored["chains"].items():
            for policy, result in by_policy.items():
                results[policy][name] = result | {"correct": result["values"][-1] == answers[name]}

    trials = {p: _trial(p, [found[name] for name in names]) for p, found in results.items()}
    trials["oracle"] = oracle_trial(trials["none"], suspects, truth)
    # A server that does not state its size is priced like the first model.
    weights = {
        role: size / sizes["model"] if all(sizes.values()) else 1.0 for role, size in sizes.items()
    }
    boot = Bootstrap(truth.groups, job.params["resamples"], job.params["seed"])
    leading = Policy.leading(results)
    changed = {name: r for name, r in results.get(leading or "", {}).items() if r["changes"]}
    return repair_metrics(trials, weights, truth, boot), changed


def _trial(policy: str, rows: list[Json]) -> Trial:
    correct, checked, redone = (
        np.array([r[k] for r in rows]) for k in ("correct", "checked", "redone")
    )
    tokens = {role: np.array([row["tokens"][role] for row in rows]) for role in rows[0]["tokens"]}
    return Trial(correct, checked, redone, tokens, Policy.parse(policy).uses_labels)

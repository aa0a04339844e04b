"""What is current, what will run and why, and what that costs. Nothing here writes a result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from slipfinder._files import Json
from slipfinder._study.audit.causes import Reasons
from slipfinder._study.declared import STAGES
from slipfinder._study.job import AnyJob
from slipfinder._study.plan import Plan
from slipfinder._study.running.workload import rough_tokens
from slipfinder._study.store import copies
from slipfinder._study.store.freshness import Freshness

_MOST_CAUSES = 5


def status(plan: Plan) -> Json:
    disk = Freshness(plan.checksums)
    lost = (j for j in plan.jobs.values() if j.params.layout.is_shard and disk.own_fault(j))
    stored = {job: found for job in lost if (found := copies.find(job))}
    moved = {path: copy for found in stored.values() for path, copy in found.items()}
    causes = Reasons(plan, Freshness(plan.checksums, moved))
    timed = [record for record in causes.records.values() if record["ran"].get("size")]
    jobs = []
    for job in plan.jobs.values():
        why = causes.of(job)
        state = "will run" if why else "stored" if job in stored else "current"
        about = {"stage": job.stage, "name": job.name, "runs": job.runs}
        cost = _cost(job, timed) if why and job.params.models else {}
        jobs.append(about | {"state": state, "causes": why} | cost)
    costly = [job for job in jobs if "tokens" in job]
    seconds = [job["seconds"] for job in costly]
    cost = {
        "shards": len(costly),
        "tokens": sum(job["tokens"] for job in costly),
        "seconds": None if None in seconds else sum(seconds),
    }
    return {"version": 1, "jobs": jobs, "cost": cost}


def _cost(job: AnyJob, timed: Sequence[Json]) -> Json:
    """Scaled by what like jobs took. A time needs one of the same stage and model."""
    size, model = rough_tokens(job), job.recorded_params["model"]
    alike = [record for record in timed if record["stage"] == job.stage]
    named = [r for r in alike if r["params"]["model"]["name"] == model["name"]]
    same = [r for r in named if r["params"]["model"] == model] or named

    def scaled(records: Sequence[Json], fact: str) -> int | None:
        ran = [record["ran"] for record in records if fact in record["ran"]]
        total = sum(each["size"] for each in ran)
        return round(size * sum(each[fact] for each in ran) / total) if total else None

    tokens = scaled(same or alike, "tokens_computed")
    return {"tokens": tokens or size, "seconds": scaled(same, "seconds")}


def as_lines(found: Json) -> Iterator[str]:
    by_stage, told = defaultdict(list), set[str]()
    for job in found["jobs"]:
        by_stage[job["stage"]].append(job)
    for stage in filter(by_stage.get, STAGES):
        states = [job["state"] for job in by_stage[stage]]
        counts = (
            f"{states.count(s)} {s}" for s in ("current", "stored", "will run") if s in states
        )
        causes = dict.fromkeys(cause for job in by_stage[stage] for cause in job["causes"])
        new = [cause for cause in causes if cause not in told]
        told.update(new)
        yield f"{stage:10}{', '.join(counts)}" + (
            ", for the causes above" if bool(causes) and not new else ""
        )
        yield from (f"{'':12}{cause}" for cause in new[:_MOST_CAUSES])
        if more := new[_MOST_CAUSES:]:
            yield f"{'':12}and {len(more)} more causes; --json has all"
    yield _cost_line(found["cost"]) if told else "Everything is current."


def _cost_line(cost: Json) -> str:
    if not cost["shards"]:
        return "Cost: no model has to run."
    line = (
        f"Cost: {cost['shards']} shard{('s' if cost['shards'] > 1 else '')}, about "
        f"{cost['tokens']:,} tokens"
    )
    if (seconds := cost["seconds"]) is None:
        return f"{line}. No earlier record gives the time for all of them."
    took = f"{seconds} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    return f"{line} and {took} of one job's time, going by earlier records."


def mark_outdated(tree: Json, plan: Plan) -> None:
    """Add to an ancestry what only the plan can show."""
    causes = Reasons(plan, Freshness(plan.checksums))
    wanted = {job.key for job in plan.jobs.values() if not causes.disk.fault(job)}
    why = {old["key"]: causes.of(j) for j in plan.jobs.values() if (old := causes.previous(j))}
    for record in tree["jobs"].values():
        if record["key"] not in wanted and not record["faults"]:
            found = why.get(record["key"]) or ["no run in params.yaml uses it"]
            record["faults"].append(f"stale: {'; '.join(found[:_MOST_CAUSES])}")

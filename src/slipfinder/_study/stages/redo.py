"""Apply the repair policies to one shard's traces."""

from slipfinder._errors import RefusedError
from slipfinder._files import Json, write_json
from slipfinder._models.base import Model
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program, run_all, together, width_for
from slipfinder._models.models import Models
from slipfinder._progress import left_out
from slipfinder._repair.attempt import attempt
from slipfinder._repair.case import Case
from slipfinder._repair.loop import Work
from slipfinder._repair.names import Policy
from slipfinder._repair.search import Search
from slipfinder._study.declared import Opened, Redo
from slipfinder._study.job import Job
from slipfinder._tasks.writers.base import Writer
from slipfinder._trace.trace import joined


def run(job: Job[Redo], source: Models) -> Json:
    if job.is_skipped:
        write_json(job.outputs[0], {"version": 1, "chains": {}})
        return {"skipped": True}
    params, opened = job.params, job.params.reading.open(job)
    stored = {"top_k": params.top_k} if params.top_k else {}
    models = {role: source.restarted(each, **stored) for role, each in params.models.items()}
    inform, refused = params.informer(job, opened, models), dict[str, RefusedError]()
    policies = list(map(Policy.parse, params.policies))

    def program(name: str, policy: Policy) -> Program[Json]:
        own = opened[name]
        assert own.writer
        writers = {role: own.writer(model, params) for role, model in models.items()}
        case, cost = _case(params, policy, own, writers)
        case = inform(name, case, writers, cost)
        if case.passes and case.steps[-1].value is not None and case.passes(joined(case.steps)):
            return {}
        cost = Cost() if policy.sees_answer else cost  # whose budget is for redos alone
        work, search, refusal = yield from attempt(policy, case, cost)
        if refusal:
            refused[name] = refusal
        return _searched(policy, search) if search else _worked(work, cost, models)

    copies = 2 + len(policies) // 4 + max(policy.votes for policy in policies) // 3
    traces = [each.trace for each in opened.values()]
    width = min(width_for(model, traces, copies) for model in models.values())
    programs = [together([program(name, policy) for policy in policies]) for name in opened]
    results = zip(opened, run_all(programs, width, job.label), strict=True)
    chains = {name: dict(zip(params.policies, own, strict=True)) for name, own in results}
    facts = {role: model.describe() for role, model in models.items()}
    sizes = {role: about["parameters"] for role, about in facts.items()}
    write_json(job.outputs[0], {"version": 1, "parameters": sizes, "chains": chains}, None)
    return facts.pop("model") | facts | {"refused": left_out(refused, len(opened))}


def _case(
    params: Redo, policy: Policy, own: Opened, writers: dict[str, Writer]
) -> tuple[Case, Cost]:
    """What the policy may know of a trace, and the cost of its first pass."""
    writer, stronger, steps = writers["model"], writers.get("stronger"), own.trace.steps
    worked = (params.reverse.worked,) if params.reverse else ()
    cost = writer.new_cost(() if policy.kind == "stronger" else steps, worked)
    cost.seen |= stronger.new_cost().seen if stronger else {}
    case = Case(
        writer,
        steps,
        params.check_below or params.threshold,
        params.budget,
        stronger,
        params.reverse,
        passes=own.passes if policy.sees_answer else None,
        tokens=params.tokens or 0,
        is_slip=own.is_slip if policy.uses_labels else None,
    )
    return case, cost


def _worked(work: Work, cost: Cost, models: dict[str, Model]) -> Json:
    return {
        "solution": joined(work.steps, work.writer.joint),
        "values": [step.value for step in work.steps],
        "changes": work.changes,
        "checked": work.checked,
        "redone": work.redone,
        "tokens": work.writer.tokens_by_role(cost, models),
    }


def _searched(policy: Policy, search: Search) -> Json:
    checks = (found for step in search.steps for found in step.checks.values())
    return {
        "fixed": search.passed is not None,
        "solution": search.passed,
        "starts": search.starts,
        "dropped": search.dropped,
        "written": search.cost.written,
        "read": search.cost.read,
        "checks": 0 if policy.where else sum(found.tokens for found in checks),
    }

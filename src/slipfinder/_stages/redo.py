"""Apply the repair policies to one shard's traces."""

from collections.abc import Callable
from dataclasses import replace

from slipfinder._config.models import is_same
from slipfinder._config.policies import Policy
from slipfinder._decoding.cost import Meter
from slipfinder._decoding.driver import Program, or_refusal, run_all, together, width_for
from slipfinder._decoding.writers import Writer
from slipfinder._errors import RefusedError
from slipfinder._files import Json, read_json, write_json
from slipfinder._jobs.stages import Opened, Redo
from slipfinder._lineage.job import Job
from slipfinder._models.base import Model
from slipfinder._models.models import Models
from slipfinder._progress import left_out
from slipfinder._repair.loop import Work, repair
from slipfinder._repair.policies import Case, strategy_of
from slipfinder._repair.search import search_by
from slipfinder._trace import joined

# A trace's case, once a localizer has had its say. It takes the trace's writers by role.
Inform = Callable[[str, Case, dict[str, Writer], Meter], Case]


def run(job: Job[Redo], source: Models) -> Json:
    if job.is_skipped:
        write_json(job.outputs[0], {"version": 1, "chains": {}})
        return {"skipped": True}
    params, opened = job.params, job.params.reading.open(job)
    stored = {"top_k": params.top_k} if params.top_k else {}
    models = {role: source.restarted(each, **stored) for role, each in params.models.items()}
    inform = _localizer(job, opened, models) if params.signal or params.check_below else None
    refused: dict[str, RefusedError] = {}
    policies = list(map(Policy.parse, params.policies))

    def program(name: str, policy: Policy) -> Program[Json]:
        steps, writer_on = opened[name].trace.steps, opened[name].writer
        assert writer_on
        writers = {role: writer_on(model, params) for role, model in models.items()}
        writer, stronger = writers["model"], writers.get("stronger")
        worked = (params.reverse.worked,) if params.reverse else ()
        meter = writer.meter(() if policy.kind == "stronger" else steps, worked)
        meter.seen |= stronger.meter().seen if stronger else {}
        threshold = params.check_below or params.threshold
        case = Case(writer, steps, threshold, params.budget, stronger, params.reverse)
        case = replace(case, is_slip=opened[name].is_slip) if policy.uses_labels else case
        case = inform(name, case, writers, meter) if inform else case
        if policy.sees_answer:
            return (yield from tested(name, policy, case))
        work = yield from or_refusal(
            meter.watch(repair(strategy_of(policy, case), writer, case.steps))
        )
        if isinstance(work, RefusedError):
            refused[name], work = work, Work(writer, steps)
        return {
            "solution": joined(work.steps, writer.joint),
            "values": [step.value for step in work.steps],
            "changes": work.changes,
            "checked": work.checked,
            "redone": work.redone,
            "tokens": writer.costs(meter, models),
        }

    def tested(name: str, policy: Policy, case: Case) -> Program[Json]:
        """Nothing for a solution that passes as it is."""
        passes, steps = opened[name].passes, case.steps
        assert passes
        if steps[-1].value is not None and passes(joined(steps)):
            return {}
        search = search_by(policy, case, passes, params.tokens or 0)
        meter, checks = search.meter, (found for step in steps for found in step.checks.values())
        work = yield from or_refusal(meter.watch(repair(search.strategy, case.writer, steps)))
        if isinstance(work, RefusedError):
            refused[name] = work
        return {
            "fixed": search.passed is not None,
            "solution": search.passed,
            "starts": search.starts,
            "dropped": search.dropped,
            "written": meter.written,
            "read": meter.read,
            "checks": 0 if policy.where else sum(found.tokens for found in checks),
        }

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


def _localizer(job: Job[Redo], opened: dict[str, Opened], models: dict[str, Model]) -> Inform:
    """The fitted one, if the job reads `localize`, and else the default rule."""
    # Imported here, so that a job without a localizer neither loads nor depends on them.
    from slipfinder._checks.budget import Budget
    from slipfinder._checks.checker import Checker
    from slipfinder._jobs.gathered import with_stored
    from slipfinder._localize.calibration import Calibration
    from slipfinder._repair.localizing import Localizing
    from slipfinder._tables import read_table

    traces = with_stored({n: each.trace for n, each in opened.items()}, job.upstream("check"))
    signal, calibrations = str(job.params.signal), {}
    if job.upstream("localize"):
        stored, picks = read_json(job.input("localize")), read_table(job.input("localize", 1))
        by_fold = {int(fold): Calibration(**each) for fold, each in stored["calibrations"].items()}
        calibrations = dict(zip(picks["trace"], map(by_fold.get, picks["fold"]), strict=True))
        signal = stored["signal"]
    checkers = []
    for check in (shard.params for shard in job.upstream("check")):
        role = "checker" if check.model and not is_same(check.model, job.params.model) else "model"
        checkers.append(
            (
                Checker(check.check, models[role], Budget(check.below, check.most), check.inverses),
                role,
            )
        )

    def inform(name: str, case: Case, writers: dict[str, Writer], meter: Meter) -> Case:
        checks = [(checker, writers[role]) for checker, role in checkers]
        own = Localizing(traces[name], checks, calibrations.get(name), signal, meter)
        return replace(
            case,
            steps=own.trace.steps,
            suspect=own.suspect,
            trust=own.trust,
            chances=own.judgement.p_first_slip.tolist(),
            has_checks=bool(checks),
        )

    return inform

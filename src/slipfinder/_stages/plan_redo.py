"""The jobs that apply the repair policies to a run's chains."""

from collections import defaultdict

from slipfinder._config.models import (
    ModelSettings,
    is_same,
)
from slipfinder._config.params import QuestionRun, TaskRun
from slipfinder._config.policies import Policy
from slipfinder._errors import SlipfinderError
from slipfinder._lineage.job import AnyJob
from slipfinder._lineage.plugin_code import plugin_code
from slipfinder._stages import stages
from slipfinder._stages.graph import NOT_SCAFFOLDED, Graph, at
from slipfinder._tasks.build import TASKS, make_task
from slipfinder._tasks.reverse import reverse_line


def plan_redo(
    graph: Graph, name: str, run: TaskRun, traces: AnyJob, located: AnyJob
) -> list[AnyJob]:
    settings, rule, shards = graph.params.repair, plugin_code(TASKS, run.task), []
    with at(f"runs.{name}.prompt.reverse"):
        reverse = reverse_line(make_task(run.task.model_dump()), run.prompt.reverse)
    fitting = _fitting(graph, name, is_free=False)
    names = {n if reverse else n.replace("reverse", "alone") for n in fitting}
    if names != set(fitting):
        graph.notes.append(f"Run {name} has no reverse line, so 'alone' runs for 'reverse'.")
    policies = sorted(map(Policy.parse, names), key=lambda policy: policy[1:])
    # Policies in one job share their prefixes. Those that load a second model run apart, and
    # so does `located`, which any change to the analysis reruns.
    groups = defaultdict(list)
    for policy in policies:
        groups[policy.kind == "located", policy.needs_stronger].append(policy)
    for (follows, escalates), group in sorted(groups.items()):
        redo = stages.Redo(
            task=run.task,
            model=run.model,
            stronger=settings.stronger if escalates else None,
            checker=_checking_model(run) if follows else None,
            top_k=graph.params.decode.top_k,
            policies=["none", *(policy.name for policy in group)],
            reverse=reverse if any(policy.kind == "reverse" for policy in group) else None,
            **settings.model_dump(exclude={"policies", "stronger", "check_below"}),
            check_below=settings.check_below if follows else None,
        )
        for decode in traces.upstream("decode"):
            checks = [check for check in located.upstream("check") if decode in check.needs]
            needs = [*decode.needs, decode, *([*checks, located] if follows else [])]
            with at("repair"):
                unused = () if follows else NOT_SCAFFOLDED
                shards.append(graph.add(decode.label, redo, needs, rule, unused=unused))
            shards[-1].gates.append(located)
    return shards


def plan_rewrite(
    graph: Graph, name: str, run: QuestionRun, traces: AnyJob, located: AnyJob
) -> list[AnyJob]:
    if not (policies := _fitting(graph, name, is_free=True)):
        return []
    rewrite = stages.Rewrite(
        model=run.model,
        checker=_checking_model(run),
        split=run.split,
        policies=["none", *sorted(policies, key=lambda name: Policy.parse(name)[1:])],
        signal=graph.params.analysis.signal,
        **graph.params.repair.model_dump(include={"threshold", "budget", "temperature", "seed"}),
    )
    shards = []
    for written in traces.upstream("decode"):
        # A probe says nothing until it is fitted, and no policy here is.
        checks = (c for c in located.upstream("check") if c.params.check.name != "probe")
        needs = [*written.needs, written, *(check for check in checks if written in check.needs)]
        shards.append(graph.add(written.label, rewrite, needs))
    return shards


def _fitting(graph: Graph, name: str, is_free: bool) -> list[str]:
    listed = graph.params.repair.policies
    if unfit := [policy for policy in listed if not Policy.parse(policy).fits(is_free)]:
        kind = "scaffolded chains" if is_free else "free-form solutions"
        graph.notes.append(f"Run {name} leaves out {', '.join(unfit)}: only for {kind}.")
    return [policy for policy in listed if policy not in unfit]


def _checking_model(run: TaskRun | QuestionRun) -> ModelSettings | None:
    """The model that the run's checks use beside its own."""
    others = {c.model for c in run.checks if c.model and not is_same(c.model, run.model)}
    if len(others) > 1:
        raise SlipfinderError("params.yaml: repair can load only one model beside the run's own")
    return next(iter(others), None)

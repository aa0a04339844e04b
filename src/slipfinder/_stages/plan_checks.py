"""The jobs of one check."""

import re

from slipfinder._checks.base import CHECKS
from slipfinder._checks.checker import asks_a_model
from slipfinder._config.models import (
    ModelSettings,
)
from slipfinder._config.params import CheckSettings, FileRun, QuestionRun, Run, TaskRun
from slipfinder._errors import SlipfinderError
from slipfinder._lineage.job import AnyJob
from slipfinder._lineage.plugin_code import plugin_code
from slipfinder._stages import stages
from slipfinder._stages.graph import Graph
from slipfinder._tasks.build import make_task
from slipfinder._tasks.inverses import Inverse, inverses_of


def plan_check(graph: Graph, check: CheckSettings, run: Run, traces: AnyJob) -> list[AnyJob]:
    params = stages.Check(
        check=check.plugin,
        below=check.below,
        most=check.most,
        model=_model(check, run),
        inverses=_inverses(run) if check.name == "reverse" else (),
        split=run.split if isinstance(run, QuestionRun) else None,
    )
    code, label = plugin_code(CHECKS, check.plugin), re.sub(r"[^A-Za-z0-9_]", "_", check.name)
    if isinstance(run, FileRun):
        parts = (params.model_copy(update={"part": (n, run.shards)}) for n in range(run.shards))
        return [graph.add(f"{label}-part{n}", part, [traces], code) for n, part in enumerate(parts)]
    # On the shards, and not on the traces, so that more chains rerun no check.
    shards = traces.upstream("decode")
    unused = () if params.split else ("_stages.solved", "_text.confidence", "_text.steps")
    return [
        graph.add(f"{label}-{s.label}", params, [*s.needs, s], code, unused=unused) for s in shards
    ]


def _model(check: CheckSettings, run: Run) -> ModelSettings | None:
    if not asks_a_model(check.plugin):
        return None
    if not (model := check.model or (None if check.name == "verifier" else run.model)):
        raise SlipfinderError(f"give the check '{check.name}' a model")
    return model


def _inverses(run: Run) -> tuple[Inverse, ...]:
    if isinstance(run, TaskRun):
        task = make_task(run.task.model_dump())
        if inverses := inverses_of(task, run.prompt.reverse):
            return tuple(inverses)
    raise SlipfinderError("'reverse' needs a task with a reverse line; try 'again'")

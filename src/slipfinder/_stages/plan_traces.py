"""The jobs that lead to a run's traces."""

from pathlib import Path
from typing import Any

from slipfinder._config.models import (
    ServedSettings,
)
from slipfinder._config.params import FileRun, TaskRun
from slipfinder._datasets import DATASETS
from slipfinder._errors import SlipfinderError, suggest
from slipfinder._lineage.job import AnyJob
from slipfinder._lineage.plugin_code import plugin_code
from slipfinder._stages import stages
from slipfinder._stages.graph import NOT_SCAFFOLDED, Graph, at, unpriced
from slipfinder._tasks.build import TASKS, check_task, draw, make_scaffold, make_task


def plan_decoding(graph: Graph, name: str, run: TaskRun) -> AnyJob:
    with at("task"):
        task = make_task(run.task.model_dump())
        check_task(task, draw(task, run.seed, run.depths[0], 0))
    prompt = run.prompt.model_dump(exclude={"reverse"})
    with at("prompt"):
        scaffold, problem = make_scaffold(task, **prompt), draw(task, 0, run.depths[0], 0)
        scaffold.ask(problem), scaffold.cue(problem, 1, problem.start)
    rule, stored, shards = plugin_code(TASKS, run.task), graph.params.decode, []
    model = unpriced(run.model)
    decode = stages.Decode(model=model, top_k=stored.top_k, all_logits=stored.all_logits)
    for depth in run.depths:
        for start in range(0, run.chains_per_depth, stored.shard_size):
            stop = min(start + stored.shard_size, run.chains_per_depth)
            drawn = stages.Chains(
                task=run.task, prompt=prompt, seed=run.seed, depth=depth, start=start, stop=stop
            )
            chains = graph.add(f"d{depth}-{start}", drawn, more_code=rule)
            shards += [chains, graph.add(chains.label, decode, [chains], unused=NOT_SCAFFOLDED)]
    if shards[-1].params.model != model and isinstance(model, ServedSettings):
        graph.notes.append(
            f"Run {name} shares another run's shards, since they name the same model. If their "
            "servers differ, give each model its own revision."
        )
    return graph.add(name, stages.Traces(task=run.task, model_name=model.title), shards, rule)


def plan_reading(graph: Graph, name: str, run: FileRun) -> AnyJob:
    source: dict[str, Any] = {"dataset": run.dataset}
    if run.dataset:
        if run.dataset not in DATASETS:
            raise SlipfinderError(f"dataset: unknown; {suggest(run.dataset, DATASETS)}")
        files = {DATASETS[run.dataset].path: DATASETS[run.dataset].sha256}
    else:
        source["file"] = path = Path(str(run.file)).expanduser()
        if (checksum := graph.checksums(path)) is None:
            raise SlipfinderError(f"file: there is no file '{run.file}'")
        files = {path.name: checksum}
    shards = []
    if run.model:
        for shard in range(run.shards):
            part = stages.Score(model=run.model, shard=shard, shards=run.shards, **source)
            shards.append(graph.add(f"part{shard}", part, files=files, unused=("_models.states",)))
        source["model_name"] = run.model.title
    return graph.add(name, stages.Traces(**source), shards, files=files)

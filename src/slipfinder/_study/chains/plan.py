"""The jobs that lead to a scaffolded run's traces."""

from slipfinder._files import Json
from slipfinder._study.chains.decoding import Decoding, Problems
from slipfinder._study.chains.labelling import LabelledChains
from slipfinder._study.chains.opening import StoredChains
from slipfinder._study.graph import (
    Graph,
    Redoing,
    RunSource,
    Slice,
    at,
    fitting_policies,
    unpriced,
)
from slipfinder._study.params import TaskRun
from slipfinder._study.store.plugin_code import plugin_code
from slipfinder._tasks.build import TASKS, check_task, draw, make_scaffold, make_task
from slipfinder._tasks.inverses import inverses_of, reverse_line
from slipfinder._trace.signals.steps import DECODED_SIGNALS


def plan(graph: Graph, name: str, run: TaskRun) -> RunSource:
    with at("task"):
        task = make_task(run.task.model_dump())
        check_task(task, draw(task, run.seed, run.depths[0], 0))
        inverses = tuple(inverses_of(task, run.prompt.reverse)) if run.checks else ()
    prompt = run.prompt.model_dump(exclude={"reverse"})
    with at("prompt"):
        scaffold, problem = make_scaffold(task, **prompt), draw(task, 0, run.depths[0], 0)
        scaffold.ask(problem), scaffold.cue(problem, 1, problem.start)
    with at("prompt.reverse"):
        reverse = reverse_line(task, run.prompt.reverse)

    rule, stored, parts = plugin_code(TASKS, run.task), graph.params.decode, []
    model = unpriced(run.model)
    decoding = Decoding(model=model, top_k=stored.top_k, all_logits=stored.all_logits)
    for depth in run.depths:
        for start, stop in graph.shards(run.chains_per_depth):
            drawn = Problems(
                task=run.task, prompt=prompt, seed=run.seed, depth=depth, start=start, stop=stop
            )
            chains = graph.add(f"d{depth}-{start}", drawn, more_code=rule)
            decode = graph.add(chains.label, decoding, [chains])
            parts.append(Slice(chains.label, [chains, decode], StoredChains()))
    labelled = LabelledChains(task=run.task, model_name=model.title)
    traces = graph.add(name, labelled, [job for part in parts for job in part.needs], rule)

    policies = fitting_policies(graph, is_free=False)
    if not reverse and any("reverse" in policy for policy in policies):
        policies = [policy.replace("reverse", "alone") for policy in policies]
        graph.notes.append(f"Run {name} has no reverse line, so 'alone' runs for 'reverse'.")
    with_rule = [part._replace(reading=StoredChains(task=run.task)) for part in parts]
    settings: Json = {"top_k": stored.top_k, "reverse": reverse}
    if ":" in (signal := graph.params.analysis.signal):  # the user's own
        settings["signal"] = signal
    redoing = Redoing(policies, settings, with_rule, rule, is_gated=True)
    return RunSource(traces, parts, DECODED_SIGNALS, redoing, inverses)

"""A run's chains, labelled by its task's rule."""

from collections.abc import Iterator
from dataclasses import replace

from slipfinder._settings import Plugin
from slipfinder._study.chains.logits import read_shard
from slipfinder._study.declared import Traces
from slipfinder._study.job import AnyJob
from slipfinder._tasks.build import make_task, slips, solution
from slipfinder._tasks.cyclic import STUDY_SIZES, Cyclic
from slipfinder._trace.signals.steps import value_signals
from slipfinder._trace.trace import STUDY_PROBLEMS, Label, Trace, values_of


class LabelledChains(Traces):
    task: Plugin

    def gather(self, job: AnyJob) -> Iterator[Trace]:
        task, drawn = make_task(self.task.model_dump()), [c.params for c in job.upstream("chains")]
        sizes = {shard.depth: shard.stop for shard in drawn}
        is_the_studys = (task, drawn[0].seed, sizes) == (Cyclic(), "study", STUDY_SIZES)
        for shard in job.upstream("decode"):
            scaffold, chains = read_shard(shard.input("chains"), shard.outputs[0])
            for name, (problem, steps) in chains.items():
                values, answer = values_of(steps), solution(task, problem)[-1]
                label = Label(slips(task, problem, values), values[-1] == answer, "rule", answer)
                about = scaffold.ask(problem), problem.group, self.model_name, label
                steps = tuple(map(value_signals, steps))
                trace = Trace(name, steps, *about, start=problem.start, kind="chain")
                yield replace(trace, dataset=STUDY_PROBLEMS) if is_the_studys else trace

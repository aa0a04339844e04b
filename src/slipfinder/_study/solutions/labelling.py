"""A run's solutions, graded, and labelled by its task or by rollouts."""

from collections.abc import Iterator
from dataclasses import replace

from slipfinder._errors import SlipfinderError
from slipfinder._files import read_json
from slipfinder._settings import Plugin
from slipfinder._study.declared import Traces
from slipfinder._study.job import AnyJob
from slipfinder._study.solutions.opening import read_shard
from slipfinder._tasks.grading.graders import grader
from slipfinder._tasks.questions import FREE_TASKS, exact_label
from slipfinder._trace.trace import Label, Trace


class LabelledSolutions(Traces):
    split: str
    grader: Plugin
    labels: str

    def gather(self, job: AnyJob) -> Iterator[Trace]:
        grade, drawing = grader(self.grader), job.upstream("chains")[0].params.task
        task = FREE_TASKS.make(drawing.model_dump()) if self.labels == "exact" else None
        rolled = (read_json(shard.outputs[0])["solutions"] for shard in job.upstream("rollouts"))
        estimates = {name: own["first_error"] for shard in rolled for name, own in shard.items()}
        for shard in job.upstream("decode"):
            questions = shard.needs[0].params.asked()
            for name, solution in read_shard(shard, self.split).items():
                question, trace = questions[name], solution.trace
                if question.text != trace.problem:
                    raise SlipfinderError(f"{name} came out otherwise; draw it from `rng` alone")
                is_right, read = solution.graded(grade, question.answer)
                is_ungraded = is_right is None and solution.passage.finished
                texts = [step.text for step in trace.steps]
                first = (
                    exact_label(task, question, texts, is_right) if task else estimates.get(name)
                )
                # A wrong answer in which no error was found is not clean: its steps go unjudged.
                slips: tuple[bool | None, ...] = (None,) * len(texts)
                if self.labels != "none" and not is_ungraded and (first or is_right):
                    slips = Label.from_first_error(first, len(texts)).slips
                source = "rollouts" if self.labels == "rollouts" else "rule"
                label = Label(slips, bool(is_right), source, question.answer, read, is_ungraded)
                yield replace(
                    trace,
                    group=question.group,
                    model=self.model_name,
                    label=label,
                    columns=question.columns,
                )

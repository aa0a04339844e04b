"""Gather a free-form run's traces from its shards, and label them."""

from dataclasses import replace

from slipfinder._files import read_json
from slipfinder._lineage.job import Job
from slipfinder._stages.solved import Solved, read_solved
from slipfinder._stages.stages import Solutions
from slipfinder._tables import write_traces
from slipfinder._tasks.grading import grader
from slipfinder._tasks.story_labels import first_error
from slipfinder._trace import Label


def run(job: Job[Solutions]) -> None:
    params, is_right = job.params, grader(job.params.grader)
    shards = (read_json(shard.outputs[0])["solutions"] for shard in job.upstream("rollouts"))
    estimates = {name: found["first_error"] for shard in shards for name, found in shard.items()}
    traces = []
    for shard in job.upstream("decode"):
        for name, solved in read_solved(shard, params.split).items():
            right = solved.passage.finished and is_right(
                solved.passage.text, solved.question.answer
            )
            label = _label(params.labels, solved, right, estimates.get(name))
            traces.append(replace(solved.trace(name, params.model_name), label=label))
    write_traces(job.outputs[0], traces)


def _label(kind: str, solved: Solved, is_right: bool, estimate: int | None) -> Label:
    """A wrong answer in which no error was found is not clean: its steps go unjudged."""
    first, steps = estimate, [step.text for step in solved.steps]
    if kind == "exact" and (story := solved.question.story):
        first = first_error(story, steps, is_right if solved.passage.finished else None)
    if kind == "none" or not (first or is_right):
        return Label((None,) * len(steps), is_right)
    label = Label.from_first_error(first, len(steps), is_right)
    return replace(label, is_estimate=kind == "rollouts")

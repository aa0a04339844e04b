"""Draw one shard's problems."""

from slipfinder._decoding.storage import write_problems
from slipfinder._errors import SlipfinderError
from slipfinder._lineage.job import Job
from slipfinder._tasks.build import check_task, draw, make_scaffold, make_task


def run(job: Job) -> None:
    task, depth = make_task(job.params["task"]), job.params["depth"]
    indices = range(job.params["start"], job.params["stop"])
    problems = {f"d{depth}-{i}": draw(task, job.params["seed"], depth, i) for i in indices}
    for name, problem in problems.items():
        if len(problem.inputs) != depth:
            raise SlipfinderError(f"the task gave chain {name} {len(problem.inputs)} inputs")
        check_task(task, problem)
    write_problems(job.outputs[0], make_scaffold(task, **job.params["prompt"]), problems)

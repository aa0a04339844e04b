"""Draw one shard's problems."""

from slipfinder._decoding.storage import write_problems
from slipfinder._errors import SlipfinderError
from slipfinder._lineage.job import Job
from slipfinder._stages.stages import Chains
from slipfinder._tasks.build import check_task, draw, make_scaffold, make_task


def run(job: Job[Chains]) -> None:
    drawn = job.params
    task, depth = make_task(drawn.task.model_dump()), drawn.depth
    problems = {
        f"d{depth}-{i}": draw(task, drawn.seed, depth, i) for i in range(drawn.start, drawn.stop)
    }
    for name, problem in problems.items():
        if len(problem.inputs) != depth:
            raise SlipfinderError(f"the task gave chain {name} {len(problem.inputs)} inputs")
        check_task(task, problem)
    write_problems(job.outputs[0], make_scaffold(task, **drawn.prompt), problems)

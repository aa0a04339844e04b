"""Estimate each wrong solution's first error: the step after which no rollout gets it right.

It is found by bisection, as in OmegaPRM (Luo et al., 2024, arXiv 2406.06592).
"""

from collections.abc import Callable

from slipfinder._decoding.cost import Meter
from slipfinder._decoding.driver import Program, or_refusal, run_all, together
from slipfinder._decoding.writers import Writer
from slipfinder._files import Json, write_json
from slipfinder._jobs.stages import Rollouts
from slipfinder._lineage.job import Job
from slipfinder._models.models import Models
from slipfinder._sources.free.shard import Solution, read_shard
from slipfinder._sources.free.writing import seed_of
from slipfinder._tasks.grading import grader
from slipfinder._trace import Steps, joined

_AT_ONCE = 4  # rollouts; one that succeeds spares the rest


def run(job: Job[Rollouts], models: Models) -> Json:
    params, grade = job.params, grader(job.params.grader)
    model, questions = models.restarted(params.model), job.upstream("chains")[0].params.asked()

    def labelled(name: str, solution: Solution) -> Program[Json]:
        def succeeds(steps: Steps) -> bool:
            is_whole = steps[-1].value is not None
            return is_whole and bool(grade(joined(steps), questions[name].answer).is_right)

        writer = solution.writer(model, seed_of("rollouts", name), params.temperature)
        meter, steps = Meter(), solution.trace.steps
        first = yield from or_refusal(meter.watch(bisect(writer, steps, succeeds, params.samples)))
        return {"first_error": first if isinstance(first, int) else None, "tokens": meter.written}

    programs = {
        name: labelled(name, solution)
        for name, solution in read_shard(job.upstream("decode")[0], params.split).items()
        if solution.graded(grade, questions[name].answer).is_right is False
    }
    results = run_all([*programs.values()], max(model.width(1), 16), job.label)
    stored = dict(zip(programs, results, strict=True))
    write_json(job.outputs[0], {"version": 1, "solutions": stored})
    return model.describe()


def bisect(
    writer: Writer, steps: Steps, succeeds: Callable[[Steps], bool], samples: int
) -> Program[int | None]:
    """None if the model does not reach the answer from the start either."""

    def reaches(keep: int) -> Program[bool]:
        for start in range(1, samples + 1, _AT_ONCE):
            numbers = range(start, min(start + _AT_ONCE, samples + 1))
            rollouts = yield from together([writer.write(steps[:keep], n) for n in numbers])
            if any(map(succeeds, rollouts)):
                return True
        return False

    good, bad = 0, len(steps)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if (yield from reaches(middle)) else (good, middle)
    return bad if good or (yield from reaches(0)) else None

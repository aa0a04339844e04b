"""Estimate each wrong solution's first error: the step at which its rollouts' pass rate falls."""

import math

import numpy as np

from slipfinder._files import Json, write_json
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program, or_refusal, run_all
from slipfinder._models.models import Models
from slipfinder._replay.evidence import Seen
from slipfinder._replay.search import Move, ReplaySearch
from slipfinder._study.declared import Rollouts
from slipfinder._study.job import Job
from slipfinder._study.solutions.opening import WrittenSolution, read_shard
from slipfinder._study.solutions.writing import seed_of
from slipfinder._tasks.grading.graders import grader
from slipfinder._trace.trace import joined

_AT_ONCE = 4  # rollouts


def run(job: Job[Rollouts], models: Models) -> Json:
    params, grade = job.params, grader(job.params.grader)
    model, questions = models.restarted(params.model), job.upstream("chains")[0].params.asked()

    def labelled(name: str, solution: WrittenSolution) -> Program[Json]:
        writer = solution.writer(model, seed_of("rollouts", name), params.temperature)
        cost, steps = Cost(), solution.trace.steps

        def passes(move: Move, number: int) -> Program[Seen]:
            rollout = yield from writer.write(steps[: move.keep], number + 1)
            if rollout[-1].value is None:  # cut off
                return Seen(move.keep, None)
            return Seen(move.keep, bool(grade(joined(rollout), questions[name].answer).is_right))

        most = params.samples * (1 + math.ceil(math.log2(len(steps))))
        search = ReplaySearch(np.full(len(steps), 1 / len(steps)), most, surely_fails=True)
        yield from or_refusal(cost.watch(search.run(passes, _AT_ONCE)))
        return {
            "first_error": search.suspect if search.verdict == "slip" else None,
            "verdict": search.verdict,
            "tried": search.now.tried[:-1].astype(int).tolist(),
            "passed": search.now.passed[:-1].astype(int).tolist(),
            "tokens": cost.written,
        }

    programs = {
        name: labelled(name, solution)
        for name, solution in read_shard(job.upstream("decode")[0], params.split).items()
        if solution.graded(grade, questions[name].answer).is_right is False
    }
    results = run_all([*programs.values()], max(model.width(1), 16), job.label)
    stored = dict(zip(programs, results, strict=True))
    write_json(job.outputs[0], {"version": 1, "solutions": stored})
    return model.describe()

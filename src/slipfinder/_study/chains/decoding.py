"""Draw one shard's problems, and decode them on their scaffold."""

from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._models.base import Model, Prompt
from slipfinder._settings import Plugin
from slipfinder._study.chains.logits import read_problems, write_logits, write_problems
from slipfinder._study.declared import Chains, Decode
from slipfinder._study.job import AnyJob
from slipfinder._tasks.base import Problem
from slipfinder._tasks.build import check_task, draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder
from slipfinder._tasks.scaffold import Scaffold


class Problems(Chains):
    task: Plugin
    prompt: Json
    seed: int | str
    depth: int

    def drawn(self) -> tuple[Scaffold, dict[str, Problem]]:
        task, problems = make_task(self.task.model_dump()), {}
        for index in range(self.start, self.stop):
            name, problem = f"d{self.depth}-{index}", draw(task, self.seed, self.depth, index)
            if len(problem.inputs) != self.depth:
                raise SlipfinderError(f"the task gave chain {name} {len(problem.inputs)} inputs")
            check_task(task, problem)
            problems[name] = problem
        return make_scaffold(task, **self.prompt), problems

    def write(self, path: Path) -> None:
        write_problems(path, *self.drawn())


_STEP_TOKENS = 20  # with its share of the question


class Decoding(Decode):
    top_k: int
    all_logits: bool

    def decode(self, job: AnyJob, model: Model) -> tuple[Prompt, Json]:
        scaffold, problems = read_problems(job.input("chains"))
        model.restart(top_k=self.top_k, all_logits=self.all_logits)
        decoder = Decoder(model, scaffold)
        write_logits(job.outputs[0], decoder.decode([*problems.values()], job.label))
        return decoder.prompt(scaffold.question), {}

    def first_prompt(self, job: AnyJob) -> tuple[Prompt, str]:
        scaffold, problems = job.needs[0].params.drawn()
        problem = next(iter(problems.values()))
        cue = scaffold.cue(problem, 1, problem.start)
        return Prompt(scaffold.messages(scaffold.ask(problem)), cue, scaffold.chat), ""

    def rough_tokens(self, job: AnyJob) -> int:
        drawn = job.needs[0].params
        return int((drawn.stop - drawn.start) * drawn.depth * _STEP_TOKENS)

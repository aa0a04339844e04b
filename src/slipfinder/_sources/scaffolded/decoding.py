"""Decode one shard on its scaffold."""

from slipfinder._decoding.decoder import Decoder
from slipfinder._files import Json
from slipfinder._jobs.stages import Decode
from slipfinder._lineage.job import AnyJob
from slipfinder._models.base import Model, Prompt
from slipfinder._sources.scaffolded.logits import read_problems, write_logits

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

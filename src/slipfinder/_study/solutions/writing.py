"""Have the model write one shard's solutions."""

import zlib

from slipfinder._errors import RefusedError, SlipfinderError, TooLongError
from slipfinder._files import Json
from slipfinder._models.base import NO_SWITCH, Generate, Model, Passage, Prompt
from slipfinder._models.driver import Program, ask, run_all
from slipfinder._models.settings import on_disk
from slipfinder._progress import left_out
from slipfinder._study.declared import Decode
from slipfinder._study.job import AnyJob
from slipfinder._study.params import Writing
from slipfinder._study.solutions.passages import write_solutions
from slipfinder._tasks.questions import Asking, read_questions

_ALTERNATIVES = 6  # with the token itself


def seed_of(*purpose: object) -> int:
    """A seed from the question and the purpose alone, so that sharding changes nothing."""
    return zlib.crc32("/".join(map(str, purpose)).encode()) >> 2  # servers want an int32


def _written(model: Model, request: Generate) -> Program[Passage]:
    try:
        if not model.fits(request.prompt):
            raise TooLongError("it is past the model's context")
        return (yield from ask(model.generate, request))
    except RefusedError as error:
        return Passage("", (), 0, finished=False, refusal=str(error))


class Generating(Decode, Writing):
    def request(self, asking: Asking, name: str, question: str) -> Generate:
        prompt = Prompt(asking.messages(question), chat=asking.chat, thinking=self.thinking)
        # Without a chat template nothing ends a turn, and the model would write the next question.
        answers = [answer for _, answer in asking.examples]
        ends_at_a_gap = not asking.chat and answers and all("\n\n" not in each for each in answers)
        seed = seed_of(self.seed, name) if self.temperature else 0
        stop = ("\n\n",) if ends_at_a_gap else ()
        return Generate(
            prompt, self.max_tokens, self.temperature, seed, stop, top_p=self.top_p or 1
        )

    def decode(self, job: AnyJob, model: Model) -> tuple[Prompt, Json]:
        asking, questions = read_questions(job.input("chains"))
        model.restart(top_k=_ALTERNATIVES)
        requests = {name: self.request(asking, name, text) for name, text in questions.items()}
        programs = [_written(model, request) for request in requests.values()]
        passages = run_all(programs, max(model.width(1), 64), job.label)
        refused = {name: p.refusal for name, p in zip(requests, passages, strict=True) if p.refusal}
        facts: Json = {"left_out": left_out(refused, len(requests))} if refused else {}
        prompt = self.request(asking, "", "").prompt
        is_alike = model.render(prompt) == model.render(prompt._replace(thinking=False))
        if self.thinking and on_disk(self.model) and is_alike:
            facts["caveats"] = [*model.describe().get("caveats", ()), NO_SWITCH]
        if any(each.text for each in passages) and not any(each.tokens for each in passages):
            raise SlipfinderError(f"model '{self.model.name}' gives no logprobs with its text")
        write_solutions(job.outputs[0], passages)
        return prompt, facts

    def first_prompt(self, job: AnyJob) -> tuple[Prompt, str]:
        shard = job.needs[0].params
        name, question = next(iter(shard.asked().items()))
        return self.request(shard.asking(), name, question.text).prompt, question.answer

    def rough_tokens(self, job: AnyJob) -> int:
        shard = job.needs[0].params
        return int((shard.stop - shard.start) * (shard.samples or 1) * self.max_tokens)

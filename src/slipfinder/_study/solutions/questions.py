"""One shard's questions: drawn by a task, or some of a file's."""

from itertools import islice
from pathlib import Path

from pydantic import Field

from slipfinder._errors import SlipfinderError
from slipfinder._files import digest, write_text
from slipfinder._settings import Plugin
from slipfinder._study.datasets import Sourced, gsm8k_questions
from slipfinder._study.declared import Chains
from slipfinder._study.params import QuestionPrompt
from slipfinder._tasks.questions import FREE_TASKS, Asking, Question, drawn, questions_file

_EXAMPLE_DEPTH = 3


class Questions(Chains, Sourced):
    prompt: QuestionPrompt
    task: Plugin | None = None
    seed: int | None = None
    depth: int | None = None
    samples: int | None = None  # of each question, if several
    given: dict[str, Question] = Field(default_factory=dict, exclude=True)  # keyed by `checksums`

    def asked(self) -> dict[str, Question]:
        """The shard's questions with their answers, which only grading may see.

        Each comes once for each sample. They share their text, so they are held out together.
        """
        suffixes = ["", *(f"#{number}" for number in range(2, (self.samples or 1) + 1))]
        distinct = self._distinct()
        asked = {name + suffix: each for name, each in distinct.items() for suffix in suffixes}
        if len(asked) < len(distinct) * len(suffixes):
            raise SlipfinderError("a question's id ends in '#' and a number, as a sample's does")
        return asked

    def _distinct(self) -> dict[str, Question]:
        if self.task and self.depth:
            task, indices = FREE_TASKS.make(self.task.model_dump()), range(self.start, self.stop)
            return {f"d{self.depth}-{i}": drawn(task, self.seed, self.depth, i) for i in indices}
        if self.given:
            return self.given
        questions = gsm8k_questions(self.source()[0])
        return dict(islice(questions.items(), self.start, self.stop))

    def asking(self) -> Asking:
        prompt, examples = self.prompt, []
        if isinstance(prompt.examples, list):
            examples = [(each.question, each.answer.rstrip()) for each in prompt.examples]
        elif self.task:
            task = FREE_TASKS.make(self.task.model_dump())
            worked = [drawn(task, "example", _EXAMPLE_DEPTH, i) for i in range(prompt.examples)]
            if not all("solution" in each.drawn for each in worked):
                raise SlipfinderError("to draw prompt.examples, the task must give a 'solution'")
            examples = [(each.text, str(each.drawn["solution"])) for each in worked]
        return Asking(prompt.question, prompt.system, tuple(examples), prompt.chat)

    def write(self, path: Path) -> None:
        texts = {name: question.text for name, question in self.asked().items()}
        write_text(path, questions_file(self.asking(), texts))


def checksums(title: str, rows: dict[str, Question]) -> tuple[dict[str, str], dict[str, str]]:
    """Checksums of what the model sees, and of the rest. So one mended row spares other shards."""
    texts = digest([(name, question.text) for name, question in rows.items()])
    answers = digest([(question.answer, question.group) for question in rows.values()])
    return {title: texts}, {f"{title}, answers": answers}

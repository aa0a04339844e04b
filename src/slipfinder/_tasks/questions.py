"""Questions that a model answers in its own words, and how they are put to it."""

from dataclasses import asdict, dataclass
from pathlib import Path

from slipfinder._files import Json, read_json, write_json
from slipfinder._tasks.stories import Story


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    group: str = ""
    story: Story | None = None  # if it was generated


@dataclass(frozen=True)
class Asking:
    """All that surrounds a question in the prompt."""

    template: str = "{question}"
    system: str = ""
    examples: tuple[tuple[str, str], ...] = ()  # question, worked answer
    chat: bool = True

    def messages(self, question: str) -> tuple[tuple[str, str], ...]:
        turns = [("system", self.system)] if self.system else []
        for asked, answer in self.examples:
            turns += [("user", self._filled(asked)), ("assistant", answer)]
        return (*turns, ("user", self._filled(question)))

    def _filled(self, question: str) -> str:
        return self.template.replace("{question}", question)  # so that \boxed{} needs no escape


def write_questions(path: Path, asking: Asking, questions: dict[str, Question]) -> None:
    stored = {name: asdict(question) for name, question in questions.items()}
    write_json(path, {"version": 1, "asking": asdict(asking), "questions": stored}, None)


def read_questions(path: Path) -> tuple[Asking, dict[str, Question]]:
    stored = read_json(path)
    asking: Json = stored["asking"] | {"examples": tuple(map(tuple, stored["asking"]["examples"]))}
    questions = {
        name: Question(**each | {"story": each["story"] and Story(**each["story"])})
        for name, each in stored["questions"].items()
    }
    return Asking(**asking), questions

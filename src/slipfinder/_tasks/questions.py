"""Questions that a model answers in its own words, and how they are put to it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, read_json
from slipfinder._plugins import Family

FREE_TASKS = Family(
    "free-form task", ["draw"], {"stories": "slipfinder._tasks.stories.task:Stories"}
)


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    group: str = ""
    drawn: Json = field(default_factory=dict)  # all that a task gave, if one did
    columns: Json = field(default_factory=dict)  # the other short values of its row in a file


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


def drawn(task: Any, seed: object, depth: int, index: int) -> Question:
    """It depends on nothing else, so a larger run keeps it."""
    given = task.draw(Random(f"{seed}/{depth}/{index}"), depth)
    if not isinstance(given, dict) or not {"question", "answer"} <= given.keys():
        raise SlipfinderError(f"draw gave {given!r:.60}; give a dict with 'question' and 'answer'")
    return Question(
        str(given["question"]), str(given["answer"]), str(given.get("group", "")), given
    )


def exact_label(
    task: Any, question: Question, steps: list[str], is_right: bool | None
) -> int | None:
    first = task.first_error(question.drawn, steps, is_right)
    if first is not None and first not in range(1, len(steps) + 1):
        raise SlipfinderError(f"first_error gave {first!r:.40}; give 1 to {len(steps)}, or None")
    return first and int(first)


def questions_file(asking: Asking, texts: dict[str, str]) -> str:
    """A shard's text. It has only what the model sees, so another answer writes nothing again."""
    return json.dumps({"version": 2, "asking": asdict(asking), "questions": texts}) + "\n"


def read_questions(path: Path) -> tuple[Asking, dict[str, str]]:
    stored = read_json(path, newest=2)
    asking: Json = stored["asking"] | {"examples": tuple(map(tuple, stored["asking"]["examples"]))}
    texts = stored["questions"]
    if stored["version"] == 1:  # which held the answers too
        texts = {name: question["text"] for name, question in texts.items()}
    return Asking(**asking), texts

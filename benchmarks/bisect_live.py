"""`bisect` on a small model's own wrong solutions, whose first slip is known by rule.

python benchmarks/bisect_live.py [--solutions 40] [--size 360M] [--dtype float32]
"""

import argparse
from collections import Counter
from itertools import count, islice
from random import Random

from slipfinder._localize.locator import Locator
from slipfinder._models.base import Generate, Prompt
from slipfinder._models.driver import run, together
from slipfinder._models.models import for_one_call
from slipfinder._models.settings import LocalSettings
from slipfinder._replay.bisector import Bisector
from slipfinder._replay.replayers import ByModel
from slipfinder._tasks.grading.answers import grade
from slipfinder._tasks.stories.task import Stories
from slipfinder._tasks.writers.text import steps_of
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace

MODELS = {
    "360M": "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951",
    "1.7B": "HuggingFaceTB/SmolLM2-1.7B-Instruct@31b70e2e869a7173562077fd711b654946d38674",
}
TOKENS, AT_ONCE = 100, 32


def wrong_solutions(model):
    """Sampled as its replays are, each with its answer and its first slip."""
    task = Stories()
    worked = [task.draw(Random(f"example {n}"), 2) for n in range(3)]
    shown = "".join(f"Question: {each['question']}\n{each['solution']}\n\n" for each in worked)
    for start in count(0, AT_ONCE):
        stories = [task.draw(Random(n), 2 + n % 2) for n in range(start, start + AT_ONCE)]
        problems = [
            f"{shown}Answer in the same form.\nQuestion: {each['question']}" for each in stories
        ]
        requests = [
            Generate(Prompt.asking(text), TOKENS, 0.7, start + n) for n, text in enumerate(problems)
        ]
        for story, problem, passage in zip(
            stories, problems, model.generate(requests), strict=True
        ):
            if passage.finished and grade(passage.text, str(story["answer"])) is False:
                steps = steps_of(passage, TextSettings("lines"), story["question"])
                first = task.first_error(story, [step.text for step in steps], False)
                if first and len(steps) > 1:
                    yield Trace("", steps, problem, kind="text"), str(story["answer"]), first


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solutions", type=int, default=40)
    parser.add_argument("--size", choices=MODELS, default="360M")
    parser.add_argument("--dtype", default="float32")
    given = parser.parse_args()
    model = for_one_call().get(LocalSettings(name=MODELS[given.size], dtype=given.dtype))
    cases = list(islice(wrong_solutions(model), given.solutions))
    print(f"Steps: {sorted(len(trace.steps) for trace, _, _ in cases)}", flush=True)
    bisector, found = Bisector(Locator(), 64, 0, at_once=4), []

    def search(trace, answer):
        replays = ByModel(trace, model, lambda text: bool(grade(text, answer)), TOKENS)
        return bisector.bisect(trace, replays)

    for start in range(0, len(cases), 10):
        found += run(together([search(*case[:2]) for case in cases[start : start + 10]]))
        pairs = [(each, case[2]) for each, case in zip(found, cases, strict=False)]
        slips = Counter(each.suspect - first for each, first in pairs if each.verdict == "slip")
        guessed = [each.verdict for each, first in pairs if each.located.suspect == first]
        print(
            f"Of {len(found)}: {dict(Counter(each.verdict for each in found))}. Slips by their "
            f"distance from the first slip: {dict(slips)}. Confidence alone names it in "
            f"{len(guessed)}, and in {guessed.count('slip')} of those. "
            f"Replays {sum(each.replays for each in found)}, tokens written "
            f"{sum(each.tokens for each in found)}.",
            flush=True,
        )


if __name__ == "__main__":
    main()

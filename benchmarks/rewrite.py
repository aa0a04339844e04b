"""`slipfinder repair` against a restart, on a model's own free-form answers to generated problems.

Both question the same answers, draw as many redos and accept by the same vote. Cost is the tokens
written, since the first pass has computed all that a redo keeps. At equal cost, the dearer of the
two gets only the share of the answers that the other's tokens would buy.

python benchmarks/rewrite.py [MODEL] [PROBLEMS]
"""

import json
import sys
from random import Random

import numpy as np

import slipfinder
from slipfinder._evaluation.bootstrap import Bootstrap
from slipfinder._models.cache import cached_model
from slipfinder._models.writing import write
from slipfinder._repair.rewrite import TEMPERATURE, prompt_before, weigh
from slipfinder._stages.reader import model_settings
from slipfinder._text.answer import final_answer

SAMPLES, LIMIT = 4, 250


def problem(index):
    rng = Random(index)
    boxes, each, sold = rng.randint(3, 9), rng.randint(21, 59), rng.randint(11, 59)
    text = f"A shop has {boxes} boxes with {each} pens in each. It sells {sold} pens."
    return f"{text} How many pens are left?", str(boxes * each - sold)


def first_pass(model, count):
    """Each problem, its answer and the greedy solution. A cut-off one would flatter any redo."""
    texts, answers = zip(*map(problem, range(count)), strict=True)
    drafts = write(model, [prompt_before(model, text, []) for text in texts], [0] * count, 0, LIMIT)
    rows = zip(texts, answers, drafts, strict=True)
    return [(text, answer, draft.text) for text, answer, draft in rows if draft.finished]


def trial(model, solved, kept):
    """Each problem's gain, and some counts. `kept` has the steps to keep, by questioned problem."""
    gains, counts = np.zeros(len(solved)), {"tokens": 0, "accepted": 0, "cut_off": 0}
    prompts = [prompt_before(model, solved[i][0], kept[i]) for i in kept for _ in range(SAMPLES)]
    drafts = write(model, prompts, range(len(prompts)), TEMPERATURE, LIMIT)
    for place, index in enumerate(kept):
        _, answer, old = solved[index]
        result = weigh(old, drafts[place * SAMPLES : (place + 1) * SAMPLES])
        if result.accepted:
            gains[index] = (final_answer(result.text) == answer) - (final_answer(old) == answer)
        counts["tokens"] += result.tokens
        counts["accepted"] += result.accepted
    counts["cut_off"] = sum(not draft.finished for draft in drafts)
    return gains, counts | {"fixed": int((gains > 0).sum()), "broken": int((gains < 0).sum())}


def main(name="HuggingFaceTB/SmolLM2-360M-Instruct", count="100"):
    settings = model_settings(name, None)
    model = cached_model(settings)
    solved = first_pass(model, int(count))
    right = np.array([final_answer(solution) == answer for _, answer, solution in solved])
    located = [slipfinder.locate(old, model=settings, problem=text) for text, _, old in solved]
    before_suspect = {
        index: [step.text for step in found.steps[: found.suspect - 1]]
        for index, found in enumerate(located)
        if found.verdict != "clean"
    }
    result = {"finished": len(solved), "right": int(right.sum()), "questioned": len(before_suspect)}
    result["questioned_and_wrong"] = sum(not right[index] for index in before_suspect)
    boot, gains = Bootstrap(np.arange(len(solved)), 2000, 0), {}
    for policy, kept in (("redo", before_suspect), ("restart", dict.fromkeys(before_suspect, ()))):
        gains[policy], counts = trial(model, solved, kept)
        result[policy] = counts | {"gain": boot.mean(gains[policy])}
    budget = min(result[policy]["tokens"] for policy in gains)
    redo, restart = (gain * budget / max(result[p]["tokens"], 1) for p, gain in gains.items())
    result["redo_over_restart_at_equal_cost"] = boot.mean(redo - restart)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])

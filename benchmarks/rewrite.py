"""`slipfinder repair` against a restart, on a model's own free-form answers to generated problems.

Both question the same answers, draw as many redos and accept by the same vote. A restart writes
more tokens per redo, so it is also shown on the share of answers that the same tokens would buy.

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
from slipfinder._repair.rewrite import TEMPERATURE, final_answer, prompt_before, weigh

SAMPLES, LIMIT = 4, 200


def problem(index):
    rng = Random(index)
    boxes, each, sold, bought = (
        rng.randint(*span) for span in ((3, 9), (11, 29), (11, 29), (11, 59))
    )
    text = (
        f"A shop has {boxes} boxes of {each} pens. It sells {sold} pens, and then gets {bought} "
        "more. How many pens does it have now? Work step by step."
    )
    return text, str(boxes * each - sold + bought)


def redo(model, cases):
    """Each case's answer after the vote, and the tokens written for it."""
    prompts = [prompt_before(model, text, kept) for text, kept, _ in cases for _ in range(SAMPLES)]
    drafts = write(model, prompts, range(len(prompts)), TEMPERATURE, LIMIT)
    for index, (*_, old) in enumerate(cases):
        result = weigh(old, drafts[index * SAMPLES : (index + 1) * SAMPLES])
        yield final_answer(result.text if result.accepted else old), result.tokens


def main(name="HuggingFaceTB/SmolLM2-360M-Instruct", count="60"):
    model = cached_model(name)
    texts, answers = zip(*map(problem, range(int(count))), strict=True)
    firsts = write(model, [prompt_before(model, t, []) for t in texts], range(len(texts)), 0, LIMIT)
    located = [
        slipfinder.locate(d.text, model=name, problem=t) for d, t in zip(firsts, texts, strict=True)
    ]
    doubted = [index for index, found in enumerate(located) if found.verdict != "clean"]
    before = np.array(
        [final_answer(d.text) == a for d, a in zip(firsts, answers, strict=True)], float
    )
    boot, gains, tokens = Bootstrap(np.arange(len(texts)), 2000, 0), {}, {}
    for policy in ("redo", "restart"):
        cases = []
        for index in doubted:
            steps = [step.text for step in located[index].steps]
            kept = steps[: located[index].suspect - 1] if policy == "redo" else []
            cases.append((texts[index], kept, firsts[index].text))
        gains[policy], tokens[policy] = np.zeros(len(texts)), 0
        for index, (answer, written) in zip(doubted, redo(model, cases), strict=True):
            gains[policy][index] = (answer == answers[index]) - before[index]
            tokens[policy] += written
    share = tokens["redo"] / max(tokens["restart"], 1)
    result = {"accuracy": before.mean(), "questioned": len(doubted), "tokens": tokens}
    result |= {f"{policy}_gain": boot.mean(gain) for policy, gain in gains.items()}
    result["redo_over_restart_at_equal_cost"] = boot.mean(gains["redo"] - share * gains["restart"])
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])

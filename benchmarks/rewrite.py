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
from slipfinder._decoding.cost import Meter
from slipfinder._decoding.driver import run, together
from slipfinder._decoding.writers import TextWriter
from slipfinder._evaluation.bootstrap import Bootstrap
from slipfinder._repair.text import propose
from slipfinder._scorer import Scorer, model_settings
from slipfinder._text.answer import final_answer
from slipfinder._trace import Step

SAMPLES, LIMIT = 4, 250


def problem(index):
    rng = Random(index)
    boxes, each, sold = rng.randint(3, 9), rng.randint(21, 59), rng.randint(11, 59)
    text = f"A shop has {boxes} boxes with {each} pens in each. It sells {sold} pens."
    return f"{text} How many pens are left?", str(boxes * each - sold)


def first_pass(model, count):
    """Each problem, its answer and the greedy solution. A cut-off one would flatter any redo."""
    texts, answers = zip(*map(problem, range(count)), strict=True)
    written = run(together([TextWriter(model, text, LIMIT).write() for text in texts]))
    rows = zip(texts, answers, written, strict=True)
    return [(text, answer, step.text) for text, answer, (step,) in rows if step.value is not None]


def trial(model, solved, steps, suspects):
    """Each problem's gain, and some counts. `suspects` says where to redo each questioned one."""
    gains, meter = np.zeros(len(solved)), Meter()
    programs = [
        propose(TextWriter(model, solved[i][0], LIMIT, n * SAMPLES), steps[i], suspect, SAMPLES)
        for n, (i, suspect) in enumerate(suspects.items())
    ]
    proposals = run(meter.watch(together(programs)))
    for index, (new, accepted, _) in zip(suspects, proposals, strict=True):
        _, answer, old = solved[index]
        if accepted:
            gains[index] = (final_answer(new) == answer) - (final_answer(old) == answer)
    counts = {"tokens": meter.written, "accepted": sum(each.accepted for each in proposals)}
    return gains, counts | {"fixed": int((gains > 0).sum()), "broken": int((gains < 0).sum())}


def main(name="HuggingFaceTB/SmolLM2-360M-Instruct", count="100"):
    settings = model_settings(name, None)
    model = Scorer(settings).model
    solved = first_pass(model, int(count))
    right = np.array([final_answer(solution) == answer for _, answer, solution in solved])
    located = [slipfinder.locate(old, model=settings, problem=text) for text, _, old in solved]
    steps = [tuple(Step(step.text) for step in found.steps) for found in located]
    suspects = {i: found.suspect for i, found in enumerate(located) if found.verdict != "clean"}
    result = {"finished": len(solved), "right": int(right.sum()), "questioned": len(suspects)}
    result["questioned_and_wrong"] = sum(not right[index] for index in suspects)
    boot, gains = Bootstrap(np.arange(len(solved)), 2000, 0), {}
    for policy, places in (("redo", suspects), ("restart", dict.fromkeys(suspects, 1))):
        gains[policy], counts = trial(model, solved, steps, places)
        result[policy] = counts | {"gain": boot.mean(gains[policy])}
    budget = min(result[policy]["tokens"] for policy in gains)
    redo, restart = (gain * budget / max(result[p]["tokens"], 1) for p, gain in gains.items())
    result["redo_over_restart_at_equal_cost"] = boot.mean(redo - restart)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])

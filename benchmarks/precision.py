"""How far bfloat16 moves values, confidences and suspects from float32's.

python benchmarks/precision.py [MODEL] [CHAINS]
"""

import json
import sys

import decode_workload as work
import numpy as np

import slipfinder
from slipfinder._tasks.decoder import Decoder
from slipfinder._trace.trace import values_of


def main(name=work.SMOL, chains="100"):
    scaffold, problems = work.workload("totals", int(chains))
    runs = [Decoder(work.load(name, d), scaffold).decode(problems) for d in ("float32", "bfloat16")]
    moves, parted, suspects = [], 0, []
    for exact, rounded in zip(*runs, strict=True):
        for ours, theirs in zip(exact, rounded, strict=True):
            if ours.value != theirs.value:  # later steps are then other questions
                parted += 1
                break
            moves.append(abs(ours.confidence - theirs.confidence))
        if values_of(exact) == values_of(rounded):
            picks = {slipfinder.locate([s.confidence for s in c]).suspect for c in (exact, rounded)}
            suspects.append(len(picks) > 1)
    result = {
        "steps_with_another_value": parted / (parted + len(moves)),
        "chains_that_part": parted / len(problems),
        "confidence_moves": dict(
            zip(("median", "p95", "max"), np.quantile(moves, [0.5, 0.95, 1]), strict=True)
        ),
        "equal_chains_with_another_suspect": np.mean(suspects),
    }
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])

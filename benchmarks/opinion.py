"""The check `opinion` on fixed samples of 120 traces. Replies are cached, so it can be stopped.

python benchmarks/opinion.py processbench [READER]
python benchmarks/opinion.py stories TRACES.parquet
"""

import hashlib
import json
import sys
from pathlib import Path
from random import Random

import numpy as np

from slipfinder._api.evaluation import evaluate_traces as evaluate
from slipfinder._api.scorer import Scorer
from slipfinder._evaluate.bootstrap import Bootstrap
from slipfinder._localize.locator import Locator
from slipfinder._report.words import ranged
from slipfinder._study.datasets import dataset_path
from slipfinder._study.store.tables import read_traces
from slipfinder._tasks.grading.traces import read_labelled

MODEL = {
    "name": "HuggingFaceTB/SmolLM3-3B@fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "dtype": "bfloat16",
}
OPINION = {"name": "opinion", "model": MODEL, "max_tokens": 300}
SAMPLE, AT_ONCE = 120, 30


def checked(traces, reader=None):
    scorer = Scorer(reader, checks=[OPINION], cache=True)
    parts = (traces[start : start + AT_ONCE] for start in range(0, len(traces), AT_ONCE))
    return [trace for part in parts for trace in scorer.all(part)]


def processbench(reader=None):
    """On the half of its problems that no choice saw."""
    traces = read_labelled(dataset_path("processbench-gsm8k"))
    held_out = [t for t in traces if hashlib.sha256(t.problem.encode()).digest()[0] % 2 == 1]
    traces = checked(
        Random(0).sample(held_out, SAMPLE), reader and {"name": reader, "dtype": "float32"}
    )
    metrics = evaluate(traces).metrics
    found = metrics["localization"]["all"]
    keys = "f1", "right_on_erring", "right_on_clean"
    figures = {
        method: {"found": ranged(found["intervals"][method])} | {k: ranged(own[k]) for k in keys}
        for method, own in metrics["verdicts"].items()
    }
    return {"erring": found["n"], "tokens": metrics["checks"]["all"]["tokens"], **figures}


def stories(path):
    """Only the erring traces of the sample bear on the figure, so only they are checked."""
    erring = [t for t in Random(0).sample(read_traces(Path(path)), SAMPLE) if t.label.first_error]
    boot = Bootstrap(np.arange(len(erring)), 2000, 0)

    def hits(locator, traces):
        return np.array([locator(t).suspect == t.label.first_error for t in traces], float)

    alone, both = hits(Locator(), erring), hits(Locator(checks=["opinion"]), checked(erring))
    figures = {"confidence": alone, "with_opinion": both, "difference": both - alone}
    return {"erring": len(erring)} | {
        name: ranged(boot.mean(each)) for name, each in figures.items()
    }


if __name__ == "__main__":
    print(
        json.dumps(
            {"processbench": processbench, "stories": stories}[sys.argv[1]](*sys.argv[2:]), indent=1
        )
    )

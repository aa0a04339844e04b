"""Have the model score one shard of a file's solutions, and store what it thought of each token."""

import math

import pandas as pd
from tqdm import tqdm

from slipfinder._files import Json
from slipfinder._models.driver import run_all, width_for
from slipfinder._models.models import Models
from slipfinder._models.scoring import why_not_scored, with_tokens
from slipfinder._study.job import Job
from slipfinder._study.records.opening import ScoreWithSource
from slipfinder._study.store.tables import write_table
from slipfinder._tasks.grading.traces import read_labelled
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Token, Trace, Whole

_COLUMNS = ["record", "step", "text", "logprob", "others", "other_logprobs", *Whole._fields]


def run(job: Job[ScoreWithSource], models: Models) -> Json:
    model, rows, left_out = models.restarted(job.params.model), [], []
    records = list(
        enumerate(read_labelled(*job.params.source(), TextSettings(fields=job.params.fields or {})))
    )
    part = records[job.params.shard :: job.params.shards]
    share = {index: trace for index, trace in part if trace.kind == "unscored"}
    if job.params.skips_runs:
        share = {index: trace for index, trace in share.items() if not trace.is_run}
    caveats = []
    if share and job.params.is_optional and (note := why_not_scored(model)):
        share, caveats = {}, [note]
    programs = [with_tokens(model, trace) for trace in share.values()]
    results = run_all(programs, width_for(model, [*share.values()]), job.label)
    for index, scored in zip(share, results, strict=True):
        if not isinstance(scored, Trace):
            tqdm.write(f"warning: {share[index].id} is left out: {scored}")
            left_out.append(share[index].id)
            continue
        for number, step in enumerate(scored.steps, 1):
            rows += [(index, number, *_logged(token), *token.whole) for token in step.tokens]
    write_table(job.outputs[0], pd.DataFrame(rows, columns=_COLUMNS))
    facts = model.describe()
    return facts | {"left_out": left_out, "caveats": [*facts.get("caveats", ()), *caveats]}


def _logged(token: Token) -> tuple[str, float, list[str], list[float]]:
    chances = token.probability, *(share for _, share in token.alternatives)
    own, *others = (math.nan if p is None else math.log(max(p, 1e-300)) for p in chances)
    return token.text, own, [text for text, _ in token.alternatives], others

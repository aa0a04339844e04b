"""Run one check on one shard, and store what it found."""

from slipfinder._checks.budget import Budget
from slipfinder._checks.checker import Checker
from slipfinder._errors import RefusedError
from slipfinder._files import Json
from slipfinder._models.models import Models
from slipfinder._models.settings import is_same
from slipfinder._progress import left_out
from slipfinder._study.declared import Check
from slipfinder._study.job import Job
from slipfinder._study.store.findings import write_findings
from slipfinder._trace.trace import Finding


def run(job: Job[Check], models: Models) -> Json:
    params, opened = job.params, job.params.reading.open(job)
    model = models.restarted(params.model) if params.model else None
    wrote = (shard.params.model for shard in job.upstream("decode"))
    is_writer = any(params.model and is_same(params.model, writer) for writer in wrote)
    checker = Checker(
        params.check, model, Budget(params.below, params.most), params.inverses, is_writer
    )
    writers = [each.writer(model) for each in opened.values() if each.writer and model]
    results = checker.run([each.trace for each in opened.values()], writers, job.label)
    findings, refused = {}, {}
    for name, found in zip(opened, results, strict=True):
        if isinstance(found, RefusedError):
            refused[opened[name].trace.id] = found
            found = {1: Finding({}, doubt=f"The model of '{checker.name}' refused it.")}
        findings[name] = found
    facts = {"refused": left_out(refused, len(opened))}
    write_findings(job.outputs[0], findings)
    if not model:
        return {}
    about = model.describe()
    return about | facts | {"caveats": [*about.get("caveats", ()), *checker.caveats]}

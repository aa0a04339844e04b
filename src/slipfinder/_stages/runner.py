"""Run one job: check its inputs, call its stage, and record the result."""

import importlib
from contextlib import nullcontext

from slipfinder._errors import SlipfinderError
from slipfinder._lineage.checksums import Checksums
from slipfinder._lineage.freshness import Freshness
from slipfinder._lineage.job import AnyJob
from slipfinder._lineage.records import write_record
from slipfinder._stages.gpus import one_gpu


def run_job(job: AnyJob) -> None:
    disk, quick = Freshness(), Freshness(Checksums())
    for need in (*job.needs, *job.gates):
        if fault := disk.own_fault(need) or quick.fault(need):  # direct inputs are read in full
            raise SlipfinderError(f"{fault}; run 'snakemake' again to recompute it")
    job.record.unlink(missing_ok=True)
    with one_gpu() if job.wants_gpu else nullcontext():
        facts = importlib.import_module(f"slipfinder._stages.{job.params.work}").run(job) or {}
    used = (*job.needs, *(job.gates if facts.get("skipped") else ()))
    inputs = {path.as_posix(): disk.checksum(path) for need in used for path in need.outputs}
    write_record(job, inputs, facts)

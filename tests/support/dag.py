"""A study's jobs, run in this process, in the working folder."""

from slipfinder._models.models import Backends
from slipfinder._study.lineage.freshness import Freshness
from slipfinder._study.params import Params
from slipfinder._study.planning.plan import Plan
from slipfinder._study.running.runner import run_job


def run_plan(plan, until="report"):
    """Run what is not fresh, up to the first job of a stage. Gives the stages that ran."""
    ran, backends = [], Backends()
    for job in plan.jobs.values():
        if Freshness().fault(job):
            run_job(job, backends=backends)
            ran.append(job.stage)
        if job.stage == until:
            break
    return ran


def run_study(run, until="report", signal="confidence", **params):
    analysis = {"resamples": 100, "signal": signal}
    return run_plan(Plan(Params(runs={"a": run}, analysis=analysis, **params)), until)

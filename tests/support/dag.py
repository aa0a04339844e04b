"""A study's jobs, run in this process, in the working folder."""

import subprocess
import sys

from slipfinder._models.models import Backends
from slipfinder._study.params import Params
from slipfinder._study.plan import Plan
from slipfinder._study.running.runner import run_job
from slipfinder._study.store.freshness import Freshness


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


def keys_in_a_new_process(stage, folder="."):
    """A process imports a user's module only once."""
    code = (
        f"from slipfinder._cli.jobs import *; print([j.key for j in load_plan().stage('{stage}')])"
    )
    return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=folder)

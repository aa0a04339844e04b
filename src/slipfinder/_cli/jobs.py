"""The private commands that the rules and dvc.yaml call."""

from pathlib import Path
from typing import TYPE_CHECKING

from slipfinder._cli.terminal import tell
from slipfinder._errors import SlipfinderError
from slipfinder._files import write_text

if TYPE_CHECKING:
    from slipfinder._stages.plan import Plan


def load_plan() -> "Plan":
    from slipfinder._config.load import load_params
    from slipfinder._stages.plan import Plan

    return Plan(load_params())


def job(stage: str, name: str, key: str) -> None:
    from slipfinder._stages.runner import run_job

    run_job(load_plan().job(stage, name, key))


def download() -> None:
    """Fetch the models that unfinished jobs need, so that compute nodes need no network."""
    from slipfinder._lineage.freshness import Freshness
    from slipfinder._models.hub import fetch
    from slipfinder._stages.stages import Sourced

    plan = load_plan()
    disk = Freshness(plan.checksums)
    waiting = [job for job in plan.jobs.values() if job.local_models and disk.fault(job)]
    for job in waiting:
        if isinstance(job.params, Sourced):
            job.params.source()
    for model in {model for job in waiting for model in job.local_models}:
        folder = fetch(model)
        if folder.parent.name == "snapshots" and model.revision != folder.name:
            pin = f"pin it with 'revision: {folder.name}'"
            tell(f"warning: {model.name} can change on the hub; {pin}")


def keys() -> None:
    """Write each stage's keys. DVC depends on these, since it cannot see installed code."""
    from slipfinder._stages.stages import STAGES

    plan = load_plan()
    for stage in STAGES:
        lines = [f"{job.name} {job.key}\n" for job in plan.stage(stage)]
        write_text(Path("results/keys", f"{stage}.txt"), "".join(lines))


def check(stage: str) -> None:
    """Keep DVC from recording a bad result as good."""
    from slipfinder._lineage.freshness import Freshness
    from slipfinder._stages.stages import STAGES
    from slipfinder._stages.upkeep import faults

    plan = load_plan()
    if found := faults(plan.stage(stage), Freshness(plan.checksums)):
        raise SlipfinderError("\n".join(map(str, found)))
    # DVC wants its output even from a stage that has no job in this study.
    Path("results", STAGES[stage].folder).mkdir(parents=True, exist_ok=True)

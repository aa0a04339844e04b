"""The private commands that the rules and dvc.yaml call."""

from typing import TYPE_CHECKING

from slipfinder._errors import SlipfinderError

if TYPE_CHECKING:
    from slipfinder._study.planning.plan import Plan


def load_plan(runs: list[str] | None = None, start: int | None = None) -> "Plan":
    from slipfinder._study.load import load_params
    from slipfinder._study.planning.plan import Plan

    return Plan(load_params(), runs, start)


def job(
    stage: str,
    name: str,
    key: str,
    run: list[str] | None = None,
    start: int | None = None,
    slots: int = -1,
) -> None:
    """Run one job. With `slots`, run the rest of its bundle too; 0 stands for a cluster."""
    from slipfinder._study.running.runner import is_finished, run_jobs
    from slipfinder._study.running.workload import bundles

    own, others = load_plan(run, start).job(stage, name, key), []
    if slots >= 0 and not is_finished(own):  # only a bundle's leader needs the whole plan
        plan = load_plan()
        own = plan.job(stage, name, key)
        others = bundles(plan.stage(stage), slots or None)[own]
    run_jobs([own, *(other for other in others if other is not own)])


def download() -> None:
    """Fetch the models that unfinished jobs need, so that compute nodes need no network."""
    from slipfinder._models.hub import fetch
    from slipfinder._study.datasets import Sourced
    from slipfinder._study.lineage.freshness import Freshness
    from slipfinder._study.running.weights import pinned

    plan = load_plan()
    disk = Freshness(plan.checksums)
    waiting = [job for job in plan.jobs.values() if job.needs_node and disk.fault(job)]
    for job in waiting:
        if isinstance(job.params, Sourced):
            job.params.source()
    for tokenizer in {m.tokenizer for job in waiting for m in job.own_servers if m.tokenizer}:
        fetch(pinned(tokenizer), weights=False)
    for model in {model for job in waiting for model in job.local_models}:
        fetch(pinned(model))


def keys() -> None:
    from slipfinder._study.running.dvc_record import write_keys

    write_keys(load_plan())


def check(stage: str) -> None:
    """Keep DVC from recording a bad result as good."""
    from slipfinder._study.lineage.freshness import Freshness
    from slipfinder._study.running.dvc_record import make_folder
    from slipfinder._study.upkeep.tidy import faults

    plan = load_plan()
    if found := faults(plan.stage(stage), Freshness(plan.checksums)):
        raise SlipfinderError("\n".join(map(str, found)))
    make_folder(stage)


def run() -> None:
    """Run the study as `snakemake` does, behind one progress bar."""
    from slipfinder._study.running.overview import run_with_one_bar

    run_with_one_bar(load_plan())

"""The private commands that the rules and the Makefile call."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from slipfinder._errors import SlipfinderError

if TYPE_CHECKING:
    from slipfinder._study.plan import Plan


def load_plan(only: list[str] | None = None) -> "Plan":
    from slipfinder._study.load import load_params
    from slipfinder._study.plan import Plan

    return Plan(load_params(), only)


def job(stage: str, name: str, key: Annotated[str | None, Argument()] = None) -> None:
    """Run one job: an analysis with this key, or else the shards of a list."""
    from slipfinder._study.graph import CHANGED
    from slipfinder._study.running.bundles import bundles_of
    from slipfinder._study.running.runner import run_bundle, run_job

    if key:
        return run_job(load_plan(None if stage == "report" else [name]).job(stage, name, key))
    for bundle in bundles_of(load_plan()):
        if (bundle.stage, bundle.name) == (stage, name):
            return run_bundle(bundle)
    raise SlipfinderError(f"{stage} {name}: {CHANGED}")


def run() -> None:
    """Run the study as `snakemake` does, behind one progress bar."""
    from slipfinder._study.tools.overview import run_with_one_bar

    run_with_one_bar(load_plan())

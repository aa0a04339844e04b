"""Keep dvc.lock in step with what Snakemake has made."""

import os
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import yaml

from slipfinder import _git
from slipfinder._files import digest, write_text
from slipfinder._study.declared import STAGES
from slipfinder._study.lineage.freshness import Freshness
from slipfinder._study.planning.plan import Plan

_LAST = Path(".snakemake/slipfinder/recorded")
_LATER = "'dvc repro' records them without computing anything again"


def write_keys(plan: Plan) -> None:
    """DVC depends on these, since it cannot see installed code."""
    for stage in STAGES:
        lines = [f"{job.name} {job.key}\n" for job in plan.stage(stage)]
        write_text(Path("results/keys", f"{stage}.txt"), "".join(lines))


def make_folder(stage: str) -> None:
    """DVC wants its output even from a stage that has no job in this study."""
    Path("results", STAGES[stage].folder).mkdir(parents=True, exist_ok=True)


def record(plan: Plan) -> str | None:
    """Commit the stages up to the first that is not current. Gives why not, if it cannot."""
    if "DVC_STAGE" in os.environ:  # DVC is running this, and records it itself
        return None
    if not (
        Path(".dvc").is_dir() and Path("dvc.yaml").is_file() and _git.git("rev-parse", "--git-dir")
    ):
        return "this is no git and DVC repository, so DVC has no record of the results"
    disk = Freshness(plan.checksums)
    current = list(takewhile(lambda stage: not any(map(disk.fault, plan.stage(stage))), STAGES))

    def state() -> str:
        paths = [
            *Path("results").glob("*/*.lineage.json"),
            *Path().glob("*.yaml"),
            Path("dvc.lock"),
        ]
        return digest([current, {str(path): plan.checksums(path) for path in paths}])

    if _LAST.exists() and _LAST.read_text() == state():
        return None
    if cause := _commit(plan, current):
        return f"DVC has not recorded the results ({cause}); {_LATER}"
    write_text(_LAST, state())
    return None


def _commit(plan: Plan, stages: list[str]) -> str | None:
    try:
        declared = yaml.safe_load(Path("dvc.yaml").read_bytes())["stages"]
    except (yaml.YAMLError, LookupError, TypeError):
        return "dvc.yaml has no stages"
    write_keys(plan)
    for stage in stages:
        make_folder(stage)
    targets = [stage for stage in ("plan", *stages) if stage in declared]
    command = [sys.executable, "-m", "dvc", "commit", "--force", "--no-relink", *targets]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    said = done.stderr.strip().partition("\n")[0].removeprefix("ERROR: ")
    if not done.returncode:
        return None
    return said[:200] or "it failed"

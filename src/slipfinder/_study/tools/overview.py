"""One progress bar for a whole study, in place of Snakemake's many lines."""

import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from slipfinder._errors import SlipfinderError
from slipfinder._study.job import AnyJob
from slipfinder._study.plan import Plan
from slipfinder._study.running.bundles import bundles_of
from slipfinder._study.running.workload import rough_tokens
from slipfinder._study.store.freshness import Freshness

_LOG = Path("logs/snakemake.log")
_LIGHT_JOB = 200  # the tokens that a job without a model takes about as long as
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, about {remaining} left"


def run_with_one_bar(plan: Plan) -> None:
    disk, start = Freshness(plan.checksums), time.time()
    waiting = [job for job in plan.jobs.values() if disk.fault(job)]
    weights = {job: rough_tokens(job) if job.params.models else _LIGHT_JOB for job in waiting}
    total = sum(weights.values())
    names = {job: bundle.name for bundle in bundles_of(plan) for job in bundle.jobs}

    def log_of(job: AnyJob) -> Path:
        return Path("logs", job.stage, f"{names.get(job, job.name)}.log")

    _LOG.parent.mkdir(exist_ok=True)
    with (
        _LOG.open("w") as log,
        subprocess.Popen([sys.executable, "-m", "snakemake"], stdout=log, stderr=log) as process,
        tqdm(total=total, desc="The study", bar_format=_BAR, disable=not waiting) as bar,
    ):
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(2 if sys.stderr.isatty() else 20)
            done = sum(
                weight * _share_done(job, log_of(job), start) for job, weight in weights.items()
            )
            bar.n = total if process.returncode == 0 else max(bar.n, done)
            bar.refresh()
    if process.returncode:
        ending = "\n".join(_LOG.read_text(errors="replace").splitlines()[-30:])
        raise SlipfinderError(f"the study stopped. {_LOG} ends:\n{ending}")


def _share_done(job: AnyJob, log: Path, start: float) -> float:
    """All, once its record is written; until then, what its own bar has last logged."""
    with suppress(OSError):
        if job.record.stat().st_mtime >= start:
            return 1
    with suppress(OSError, IndexError):
        if log.stat().st_mtime >= start:
            bars = re.findall(rf"{re.escape(job.label)}: +(\d+)%\|".encode(), log.read_bytes())
            return int(bars[-1]) / 100
    return 0

"""What the rules ask of the plan: the names and keys of jobs, and their resources.

Study folders hold copies of the rules. When this interface changes, raise `RULES_VERSION`.
"""

import atexit
import os
import shlex
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NoReturn

from snakemake.io import IOFile

from slipfinder._errors import SlipfinderError
from slipfinder._study.audit.adoption import advice
from slipfinder._study.audit.tidy import is_running
from slipfinder._study.declared import STAGES
from slipfinder._study.job import AnyJob
from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan
from slipfinder._study.running.bundles import bundles_of
from slipfinder._study.running.gpus import visible_gpus
from slipfinder._study.running.runner import download_for, force_only
from slipfinder._study.store import copies
from slipfinder._study.store.code import PACKAGE
from slipfinder._study.store.freshness import Freshness
from slipfinder._study.tools import dvc

_BY_FOLDER = {layout.folder: stage for stage, layout in STAGES.items()}


class RulesPlan:
    stages = tuple(STAGES)

    def __init__(self, workflow: Any) -> None:
        try:
            if workflow.config:
                raise SlipfinderError(
                    "--config and --configfile would leave no trace in params.yaml; "
                    "edit that file, or use 'dvc exp run -S'"
                )
            self._plan = Plan(load_params())
        except SlipfinderError as error:
            stop(error)
        self._workflow, self._disk = workflow, Freshness(self._plan.checksums)
        self._bundles = {(each.stage, each.name): each for each in bundles_of(self._plan)}
        self._bundle_of = {job: each for each in self._bundles.values() for job in each.jobs}
        resources = workflow.resource_settings
        self._cores, self._on_cluster = int(resources.cores or 1), resources.nodes is not None
        if self._on_cluster:  # or 'cores: all' would cap each job at the login node's
            resources.cores = workflow.global_resources["_cores"] = sys.maxsize
        # On a compute node, Snakemake reads the rules again for its one job.
        if workflow.is_main_process and not is_running():
            _tell(advice(self._plan, self._disk), *self._plan.notes)
            _tell(
                *(f"'{name}' is not here; its stored results stand" for name in self._plan.absent)
            )
            atexit.register(self._finish)

    def targets(self, *stages: str) -> list[str]:
        """An output of each job of these stages; of every stage, if none is named."""
        jobs = (job for stage in stages or STAGES for job in self._plan.stage(stage))
        return list(dict.fromkeys(map(self._output, jobs)))

    def reads(self, stage: str, pattern: str) -> Callable[[Any], list[str]]:
        """The paths of this pattern that a job of the stage reads."""
        folder = Path(pattern).parent.name

        def paths(wildcards: Any) -> list[str]:
            needs = (
                need for job in self._jobs(stage, wildcards) for need in (*job.needs, *job.gates)
            )
            own = (need for need in needs if need.stage == _BY_FOLDER[folder])
            names = dict.fromkeys(self._bundle_of.get(need, need).name for need in own)
            return [pattern.format(name=name) for name in names]

        return paths

    def key(self, stage: str) -> Callable[[Any], str]:
        return lambda wildcards: self._jobs(stage, wildcards)[0].key

    def slipfinder(self, wildcards: Any, threads: int) -> str:
        """How a job starts this very copy of slipfinder, inside a conda environment too.

        Snakemake does not track a param that takes `threads`, so moving Python reruns nothing.
        """
        own = os.environ.get("OMP_NUM_THREADS", "")  # which Snakemake would override
        libraries = ("OMP", "MKL", "OPENBLAS") if own.isdecimal() else ()
        prefix = "".join(f"{library}_NUM_THREADS={own} " for library in libraries)
        if not self._workflow.deployment_settings.deployment_method:
            return f"{prefix}{shlex.quote(sys.executable)} -m slipfinder"
        link = Path(".snakemake/slipfinder/path/slipfinder")
        if link.resolve() != PACKAGE:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(PACKAGE)
        return f"{prefix}PYTHONPATH={link.parent} python -m slipfinder"

    def gpus(self, stage: str) -> Callable[[Any], int]:
        """No GPU for a job that only lists its shards. Snakemake asks again once it is ready."""
        return lambda wildcards: max(
            (job.gpus for job in self._waiting(self._jobs(stage, wildcards))), default=0
        )

    def threads(self, stage: str) -> Callable[[Any], int]:
        """So many that one model runs at a time, or one for each GPU."""

        def threads(wildcards: Any) -> int:
            job = self._jobs(stage, wildcards)[0]
            side_by_side = len(visible_gpus()) // job.gpus if job.gpus else 1
            return max(1, self._cores // max(1, side_by_side)) if job.params.models else 1

        return threads

    def cpus(self, stage: str) -> Callable[[Any, int], int]:
        """For Slurm. vLLM wants a core for each GPU, and two more."""

        def cpus(wildcards: Any, threads: int) -> int:
            gpus = self._jobs(stage, wildcards)[0].gpus
            return max(threads, gpus + 2) if gpus > 1 else threads

        return cpus

    def without_a_node(self, stage: str) -> str:
        """On a cluster, a pattern for the names of the jobs that are not submitted."""
        if not self._on_cluster or self._plan.params.compute.submit_served:
            return ""
        own = (each for each in self._bundles.values() if each.stage == stage)
        return "|".join(each.name for each in own if not each.jobs[0].needs_node)

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        return int(self._plan.params.compute.job_memory_gb * 1024 * attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return self._plan.params.compute.job_minutes * attempt

    def prepare(self) -> None:
        """Before any job: mark the shards to compute anew, and fetch what compute nodes need."""
        due = {str(path) for job in self._workflow.dag.needrun_jobs() for path in job.output}
        shards = [job for job, bundle in self._bundle_of.items() if str(bundle.path) in due]
        force_only(list(filter(self._is_named, shards)))
        try:
            download_for(self._waiting(shards))
        except SlipfinderError as error:
            stop(error)

    def announce(self) -> None:
        (report,) = self._plan.stage("report")
        if not Freshness(self._plan.checksums).fault(report):
            print(f"Report: {report.outputs[0].resolve()}", file=sys.stderr)

    def _jobs(self, stage: str, wildcards: Any) -> list[AnyJob]:
        """The plan's jobs that one of Snakemake's does."""
        _ = self._forced  # Snakemake's first question is the first moment at which it has a DAG
        name = wildcards.get("name", stage)
        if bundle := self._bundles.get((stage, name)):
            return bundle.jobs
        return [self._plan.job(stage, name)]

    def _output(self, job: AnyJob) -> str:
        return str(self._bundle_of[job].path if job in self._bundle_of else job.record)

    def _waiting(self, shards: list[AnyJob]) -> list[AnyJob]:
        """Those that may have to run their model."""
        disk = Freshness(self._plan.checksums)
        return [
            job
            for job in shards
            if not job.is_skipped
            and (self._follows_named(job) or (disk.fault(job) and not copies.find(job)))
        ]

    @cached_property
    def _forced(self) -> list[str]:
        """Have Snakemake redo the results that are wrong in a way that it cannot see."""
        if not self._workflow.is_main_process:
            return []
        wrong = [self._output(job) for job in self._plan.jobs.values() if self._is_unseen(job)]
        self._workflow.dag.forcefiles.update(wrong)
        return wrong

    def _is_unseen(self, job: AnyJob) -> bool:
        """Snakemake does not look into a list of shards, nor at a result's bytes.

        It remembers the key under which it last made a result. After a clone or a checkout,
        that may not be the key of the result that is there.
        """
        if bundle := self._bundle_of.get(job):
            return bundle.path.exists() and bool(self._disk.fault(job) or self._follows_named(job))
        if not (job.outputs[0].exists() and self._disk.direct_fault(job)):
            return False
        remembered = self._workflow.persistence.params(IOFile(str(job.record)))
        return not remembered or job.key in str(remembered)

    def _is_named(self, job: AnyJob) -> bool:
        """Whether `--forcerun` or its like names this job."""
        settings = self._workflow.dag_settings
        named = map(str, (*settings.forcerun, *(settings.targets if settings.forcetargets else ())))
        return bool(settings.forceall) or not {job.stage, self._output(job)}.isdisjoint(named)

    @cached_property
    def _follows_named(self) -> Callable[[AnyJob], bool]:
        """Whether a job is named, or reads a shard that will be computed anew."""

        @cache
        def follows(job: AnyJob) -> bool:
            shards = (need for need in job.needs if need.params.models)
            return self._is_named(job) or any(map(follows, shards))

        return follows

    def _finish(self) -> None:
        """However the run ended. Snakemake's own hooks miss a run with nothing to do."""
        is_real = self._workflow.execution_settings is not None and not self._workflow.dryrun
        if is_real and not is_running():
            copies.save_all()
            _tell(dvc.record(self._plan))
        self._plan.checksums.save()


def _tell(*notes: str | None) -> None:
    for note in filter(None, notes):
        print(f"note: {note}", file=sys.stderr)


def stop(error: object) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    raise SystemExit(2) from None

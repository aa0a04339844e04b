"""What the Snakefile asks of the plan.

Snakemake goes by time stamps, and we go by content. So a job whose result is fresh gets only
`ancient` inputs, and any other gets a note that is newer than its outputs and says what is wrong.

Study folders hold copies of the rules. When this interface changes, raise `RULES_VERSION`.
"""

import atexit
import os
import shlex
import sys
import time
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NoReturn

from snakemake.io import ancient

from slipfinder._errors import SlipfinderError
from slipfinder._files import write_text
from slipfinder._study.declared import STAGES
from slipfinder._study.job import AnyJob
from slipfinder._study.lineage.freshness import Freshness
from slipfinder._study.load import load_params
from slipfinder._study.planning.plan import Plan
from slipfinder._study.running import dvc_record
from slipfinder._study.running.gpus import visible_gpus
from slipfinder._study.running.runner import force, unforce
from slipfinder._study.running.workload import bundles
from slipfinder._study.upkeep.adoption import advice
from slipfinder._study.upkeep.tidy import is_running, secure_shards

_SCRATCH = Path(".snakemake/slipfinder")


class Scheduler:
    stages = tuple(STAGES)

    def __init__(self, workflow: Any) -> None:
        try:
            if workflow.config:
                raise SlipfinderError(
                    "--config and --configfile would leave no trace in params.yaml; "
                    "edit that file, or use 'dvc exp run -S'"
                )
            self.plan = Plan(load_params())
        except SlipfinderError as error:
            stop(error)
        self.workflow = workflow
        resources = workflow.resource_settings
        self._cores, self._on_cluster = int(resources.cores or 1), resources.nodes is not None
        if self._on_cluster:  # or 'cores: all' would cap each job at the login node's
            resources.cores = workflow.global_resources["_cores"] = sys.maxsize
        # On a compute node, Snakemake reads the rules again for its one job.
        self._is_in_charge = workflow.is_main_process and not is_running()
        restored = secure_shards(self.plan) if self._is_in_charge else []
        self.disk = Freshness(self.plan.checksums)
        if self._is_in_charge:
            unforce()
            _tell(advice(self.plan, self.disk), *self.plan.notes)
            _tell(*(f"'{name}' is not here; its stored results stand" for name in self.plan.absent))
            _tell(f"brought back {len(restored)} stored shards" if restored else None)
        self._named = cache(self._is_named)
        self._dropped = set[AnyJob]()
        atexit.register(self._finish)

    def targets(self, *stages: str) -> list[str]:
        """The records of these stages' jobs; of all jobs, if no stage is named."""
        return [str(job.record) for stage in stages or STAGES for job in self.plan.stage(stage)]

    def inputs(self, stage: str, need: str) -> Callable[[Any], list[str]]:
        """A job's files from the stage `need`."""
        return lambda wildcards: self._inputs(self._job(stage, wildcards), need)

    def outdated(self, stage: str) -> Callable[[Any], list[str]]:
        """Files that make a job run, if its result is not fresh."""
        return lambda wildcards: self._reasons(self._job(stage, wildcards))

    def outputs(self, stage: str) -> list[str]:
        return list(map(str, STAGES[stage].files("report" if stage == "report" else "{name}")))

    def command(self, stage: str) -> Callable[[Any], str]:
        def command(wildcards: Any) -> str:
            job = self._job(stage, wildcards)
            bundled = f" --slots {self._slots() or 0}" if len(self._bundle(job)) > 1 else ""
            return (
                f"{_own_threads()}{self.slipfinder()} _job {stage} {job.name} "
                f"{job.key}{_scope(job)}{bundled}"
            )

        return command

    def slipfinder(self) -> str:
        """How a job starts this very copy of slipfinder, inside a conda environment too."""
        if not self.workflow.deployment_settings.deployment_method:
            return f"{shlex.quote(sys.executable)} -m slipfinder"
        link, package = _SCRATCH / "path" / "slipfinder", Path(__file__).resolve().parents[2]
        if link.resolve() != package:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(package)
        return f"PYTHONPATH={link.parent} python -m slipfinder"

    def gpus(self, stage: str) -> Callable[[Any], int]:
        def gpus(wildcards: Any) -> int:  # Snakemake asks again once the job's inputs are ready
            job = self._job(stage, wildcards)
            is_idle = all(each.is_skipped for each in self._waiting(job) or [job])
            return job.gpus if self._leader(job) is job and not is_idle else 0

        return gpus

    def threads(self, wildcards: Any) -> int:
        """A job's threads: so many that one model runs at a time, or one for each GPU."""
        name = wildcards.get("name")
        jobs = [self.plan.jobs[s, name] for s in STAGES if (s, name) in self.plan.jobs]
        if not any(job.needs_node and self._leader(job) is job for job in jobs):
            calls_server = any(job.params.models and not job.needs_node for job in jobs)
            return self._cores if calls_server else 1
        side_by_side = len(visible_gpus()) // jobs[0].gpus if jobs[0].gpus else 1
        return max(1, self._cores // max(1, side_by_side))

    def served(self, stage: str) -> str:
        """A pattern for the jobs that need no node: a server, or another job, does their work."""

        def stays(job: AnyJob) -> bool:
            if job.needs_node:
                return self._leader(job) is not job
            return not self.plan.params.compute.submit_served

        names = [job.name for job in self.plan.stage(stage) if self._on_cluster and stays(job)]
        return "|".join(names) or "(?!)"

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        return int(self.plan.params.compute.job_memory_gb * 1024 * attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return self.plan.params.compute.job_minutes * attempt

    def announce(self) -> None:
        (report,) = self.plan.stage("report")
        if not Freshness(self.plan.checksums).fault(report):
            print(f"Report: {report.outputs[0].resolve()}", file=sys.stderr)

    def _job(self, stage: str, wildcards: Any) -> AnyJob:
        return self.plan.job(stage, wildcards.get("name", stage))

    def _finish(self) -> None:
        """However the run ended. Snakemake's own hooks miss a run with nothing to do."""
        if self._is_real_run() and not is_running():
            _tell(dvc_record.record(self.plan))
        self.plan.checksums.save()

    def _is_real_run(self) -> bool:
        executes = self.workflow.execution_settings is not None and not self.workflow.dryrun
        return self._is_in_charge and executes

    def _slots(self) -> int | None:
        if self._on_cluster or not self.workflow.is_main_process:
            return None
        on_gpu = self.plan.params.compute.device in ("auto", "cuda")
        return max(1, len(visible_gpus()) if on_gpu else 1)

    @cached_property
    def _bundles(self) -> dict[AnyJob, list[AnyJob]]:
        return bundles(self.plan.jobs.values(), self._slots())

    def _bundle(self, job: AnyJob) -> list[AnyJob]:
        return self._bundles.get(job, [job])

    def _will_run(self, job: AnyJob) -> bool:
        return bool(self.disk.fault(job)) or self._is_forced(job)

    def _waiting(self, job: AnyJob) -> list[AnyJob]:
        return list(filter(self._will_run, self._bundle(job)))

    def _leader(self, job: AnyJob) -> AnyJob:
        """It does its whole bundle. The others wait for it, and then only collect their shards."""
        if not (self.workflow.is_main_process and self._will_run(job)):
            return job
        return next(filter(self._will_run, self._bundle(job)))

    def _inputs(self, job: AnyJob, stage: str) -> list[str]:
        leads = self._will_run(job) and self._leader(job) is job
        needs = (
            n
            for each in (self._waiting(job) if leads else [job])
            for n in (*each.needs, *each.gates)
        )
        wanted = [need for need in dict.fromkeys(needs) if need.stage == stage]
        paths = [str(path) for need in wanted for path in (*need.outputs, need.record)]
        return paths if self._will_run(job) else [ancient(p) for p in paths if os.path.exists(p)]

    def _reasons(self, job: AnyJob) -> list[str]:
        paths, fault = list[str](), self.disk.fault(job)
        if not self._will_run(job):
            return paths
        if (leader := self._leader(job)) is not job:
            paths.append(str(leader.record))
        elif job.needs_node:
            # Named by the plan, since an interrupted run leaves its mark behind.
            paths.append(str(_SCRATCH / "downloaded" / self.plan.job("report", "report").key[:16]))
        if self._is_forced(job) and self._is_real_run() and job not in self._dropped:
            self._dropped.add(job)
            force(job)  # or the job would find its shard finished, and its replies cached
        if stored := [p for p in (*job.outputs, job.record) if p.exists()]:
            newest = max(p.stat().st_mtime for p in stored)
            paths.append(str(_note(job, str(fault or "forced"), newest)))
            if fault and fault.kind == "altered":
                print(f"{fault}, so it will be recomputed", file=sys.stderr)
        return paths

    def _is_forced(self, job: AnyJob) -> bool:
        is_known = self.workflow.dag_settings is not None  # only once the rules are read
        return is_known and self.workflow.is_main_process and self._named(job)

    def _is_named(self, job: AnyJob) -> bool:
        """Whether `--forcerun` or its like names this job or one before it."""
        settings = self.workflow.dag_settings
        named = map(str, (*settings.forcerun, *(settings.targets if settings.forcetargets else ())))
        own = not {job.stage, *map(str, job.outputs)}.isdisjoint(named)
        return settings.forceall or own or any(map(self._named, job.needs))


def _scope(job: AnyJob) -> str:
    """Options that let a job plan only its own part of the study."""
    runs = [run for each in (*job.gates, job) for run in each.runs] if job.gates else job.runs[:1]
    options = "".join(f" --run {run}" for run in dict.fromkeys(runs))
    problems = [job] if job.stage == "chains" else job.upstream("chains")
    if problems and job.params.layout.is_shard and not (job.gates or job.upstream("localize")):
        options += f" --start {problems[0].params.start}"
    return options


def _tell(*notes: str | None) -> None:
    for note in filter(None, notes):
        print(f"note: {note}", file=sys.stderr)


def stop(error: object) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    raise SystemExit(2) from None


def _note(job: AnyJob, reason: str, newer_than: float) -> Path:
    path = _SCRATCH / "outdated" / job.stage / job.name
    if not path.exists() or path.stat().st_mtime <= newer_than:
        # Snakemake overlooks a newer input whose content it has seen before.
        write_text(path, f"{reason}\n{time.time_ns()}\n")
        if path.stat().st_mtime <= newer_than:
            for output in filter(Path.exists, (*job.outputs, job.record)):
                os.utime(output, (0, path.stat().st_mtime - 1))  # it came from a fast clock
    return path


def _own_threads() -> str:
    """The user's OMP_NUM_THREADS as a command's prefix, since Snakemake overrides it in a job."""
    threads = os.environ.get("OMP_NUM_THREADS", "")
    libraries = ("OMP", "MKL", "OPENBLAS") if threads.isdecimal() else ()
    return "".join(f"{library}_NUM_THREADS={threads} " for library in libraries)

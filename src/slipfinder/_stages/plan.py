"""From params to jobs. Planning imports no torch and needs no network."""

from pathlib import Path

from slipfinder._config.params import Params, QuestionRun, Run, TaskRun
from slipfinder._errors import SlipfinderError, suggest
from slipfinder._lineage.checksums import sha256
from slipfinder._lineage.code import remembered
from slipfinder._lineage.job import AnyJob
from slipfinder._lineage.plugin_code import Code, plugin_code
from slipfinder._localize.own import LOCALIZERS
from slipfinder._localize.signals import DECODED_SIGNALS, TEXT_SIGNALS
from slipfinder._stages import stages
from slipfinder._stages.graph import Graph, at
from slipfinder._stages.plan_checks import plan_check
from slipfinder._stages.plan_questions import plan_solving
from slipfinder._stages.plan_redo import plan_redo, plan_rewrite
from slipfinder._stages.plan_traces import plan_decoding, plan_reading
from slipfinder._tasks.build import TASKS
from slipfinder._tasks.grading import GRADERS

_TEMPLATES = Path(__file__).parents[1] / "_report" / "templates"


class Plan(Graph):
    @remembered()
    def __init__(self, params: Params) -> None:
        super().__init__(params)
        located = {name: self._up_to_localize(name, run) for name, run in params.runs.items()}
        pools = {name: place.pools for name, place in params.places.items() if place.pools}
        pooled = {name: self._pool(name, [located[n] for n in pools[name]]) for name in pools}
        repaired = {name: self._repair(name, located[name]) for name in params.runs}
        for name, job in pooled.items():
            repaired[name] = self._pool_repair(job, [repaired[member] for member in pools[name]])
        results = []
        for name, repair in repaired.items():
            self.run, (own,) = name, repair.upstream("localize")
            figures = self.add(name, stages.Figures(), [own, repair])
            results += [*own.upstream("traces"), own, repair, figures]
        assets = Code({path.name: str(sha256(path))[:16] for path in _TEMPLATES.iterdir()})
        self.run = ""
        report = stages.Report(
            runs=list(params.runs), notes=self.notes, places=params.places, given=params.given
        )
        self.add("report", report, list(dict.fromkeys(results)), assets)
        self.checksums.save()

    def _up_to_localize(self, name: str, run: Run) -> AnyJob:
        self.run, place = name, self.params.places.get(name)
        with at(f"runs.{place.sweep if place else name}"):
            if isinstance(run, TaskRun):
                traces = plan_decoding(self, name, run)
            elif isinstance(run, QuestionRun):
                traces = plan_solving(self, name, run)
            else:
                traces = plan_reading(self, name, run)
        return self._localize(name, run, traces)

    def _repair(self, name: str, located: AnyJob) -> AnyJob:
        self.run, run, analysis = name, self.params.runs[name], self.params.analysis
        (traces,) = located.upstream("traces")
        task, grader, code, shards = None, None, None, []
        if isinstance(run, TaskRun):
            task, code = run.task, plugin_code(TASKS, run.task)
            shards = plan_redo(self, name, run, traces, located)
        elif isinstance(run, QuestionRun):
            grader, code = run.grader, plugin_code(GRADERS, run.grader)
            shards = plan_rewrite(self, name, run, traces, located)
        needs = [traces, located, *(traces.upstream("chains") if shards else []), *shards]
        scoring = stages.Repair(
            task=task, grader=grader, resamples=analysis.resamples, seed=analysis.seed
        )
        return self.add(name, scoring, needs, code)

    def _pool(self, name: str, members: list[AnyJob]) -> AnyJob:
        """The seeds of one setting, analysed as one run."""
        self.run = name
        needs = dict.fromkeys(n for job in members for n in job.needs if n.stage != "residuals")
        own = Code(members[0].modules)
        return self.add(name, members[0].params, list(needs), own, unused=("_models",))

    def _pool_repair(self, located: AnyJob, members: list[AnyJob]) -> AnyJob:
        self.run = located.name
        needs = dict.fromkeys(n for job in members for n in job.needs if n.stage != "localize")
        for gated in (need for need in needs if need.gates):
            gated.gates.append(located)  # seeds with too few errors each may have enough together
        return self.add(self.run, members[0].params, [located, *needs], Code(members[0].modules))

    def _localize(self, name: str, run: Run, traces: AnyJob) -> AnyJob:
        analysis, signal = self.params.analysis, self.params.analysis.signal
        known = DECODED_SIGNALS if isinstance(run, TaskRun) else ("confidence", *TEXT_SIGNALS)
        if signal not in known:
            hint = suggest(signal, known)
            raise SlipfinderError(f"params.yaml: analysis.signal: run {name} has no such; {hint}")
        with at("analysis.localizers"):
            own = plugin_code(LOCALIZERS, *analysis.localizers)
        means = self.add(name, stages.Means(signal=signal), [traces])
        residuals = self.add(name, stages.Residuals(signal=signal), [traces, means])
        with at(f"runs.{name}.checks"):
            checks = [
                shard for check in run.checks for shard in plan_check(self, check, run, traces)
            ]
        params = stages.Localize(**dict(analysis))
        return self.add(name, params, [traces, *checks, residuals], own, unused=("_models",))

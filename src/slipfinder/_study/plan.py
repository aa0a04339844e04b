"""From params to jobs. Planning imports no torch and needs no network."""

from importlib import import_module
from pathlib import Path

from slipfinder._errors import SlipfinderError, suggest
from slipfinder._evaluate.policies import RECORDED
from slipfinder._evaluate.settings import Analysis, TableSettings
from slipfinder._localize.own import LOCALIZERS
from slipfinder._localize.token_methods import SIGNALS
from slipfinder._study import declared
from slipfinder._study.checks_and_redos import plan_check, plan_redo
from slipfinder._study.graph import Graph, RunSource, at
from slipfinder._study.job import AnyJob
from slipfinder._study.params import FileRun, Params, QuestionRun, Run, TaskRun
from slipfinder._study.store.plugin_code import Code, function_code, plugin_code
from slipfinder._study.store.weights import with_absent_folders
from slipfinder._tasks.grading.graders import GRADERS

_SOURCES = {TaskRun: "chains", QuestionRun: "solutions", FileRun: "records"}


class Plan(Graph):
    def __init__(self, params: Params, only: list[str] | None = None) -> None:
        """For one job, plan `only` its run or pool."""
        params, absent = with_absent_folders(params)
        super().__init__(params)
        self.absent = absent  # models' folders
        pools = {name: place.pools for name, place in params.places.items() if place.pools}
        pools = {name: members for name, members in pools.items() if not only or name in only}
        wanted = {*(only or params.runs), *(name for members in pools.values() for name in members)}
        sources, located = {}, {}
        for name, run in params.runs.items():
            if name not in wanted:
                continue
            sources[name] = self._source(name, run)
            located[name] = self._localize(name, sources[name])
        pools = {name: self._distinct(name, members, sources) for name, members in pools.items()}
        pooled = {name: self._pool(name, [located[n] for n in pools[name]]) for name in pools}
        repaired = {name: self._repair(name, located[name], sources[name]) for name in sources}
        for name, job in pooled.items():
            repaired[name] = self._pool_repair(job, [repaired[member] for member in pools[name]])
        results = []
        for name, repair in repaired.items():
            self.run, (own,) = name, repair.upstream("localize")
            figures = self.add(name, declared.Figures(), [own, repair])
            results += [*own.upstream("traces"), own, repair, figures]
        self.run = ""
        report = declared.Report(
            runs=list(params.runs),
            table=TableSettings(signals=params.analysis.signals, by=params.analysis.by),
            tasks=list(dict.fromkeys(map(_task_of, params.runs.values()))),
            notes=self.notes,
            places=params.places,
            given=params.given,
        )
        with at("analysis.signals"):
            signals = function_code(SIGNALS, params.analysis.signals)
        self.add("report", report, list(dict.fromkeys(results)), signals)
        self.checksums.save()
        self.code.save()

    def _source(self, name: str, run: Run) -> RunSource:
        self.run, place = name, self.params.places.get(name)
        kind = import_module(f"slipfinder._study.{_SOURCES[type(run)]}.plan")
        with at(f"runs.{place.sweep if place else name}"):
            source: RunSource = kind.plan(self, name, run)
        return source

    def _repair(self, name: str, located: AnyJob, source: RunSource) -> AnyJob:
        self.run, redoing, analysis = name, source.redoing, self.params.analysis
        grader = redoing.grader if redoing else None
        scoring = declared.Repair(
            resamples=analysis.resamples,
            seed=analysis.seed,
            grader=grader,
            impossible=None if redoing else RECORDED,
        )
        needs = [source.traces, located, *plan_redo(self, source, located)]
        return self.add(name, scoring, needs, plugin_code(GRADERS, grader) if grader else None)

    def _distinct(self, pool: str, members: list[str], sources: dict[str, RunSource]) -> list[str]:
        """Seeds change nothing in a greedy run on fixed questions, so its solutions count once."""
        by_shards = {tuple(sources[name].traces.upstream("decode")): name for name in members[::-1]}
        if len(by_shards) < len(members):
            self.notes.append(f"The seeds of {pool} give the same solutions, which count once.")
        return [name for name in members if name in by_shards.values()]

    def _pool(self, name: str, members: list[AnyJob]) -> AnyJob:
        """The seeds of one setting, analysed as one run."""
        self.run = name
        traces = [each for job in members for each in job.upstream("traces")]
        checks = dict.fromkeys(each for job in members for each in job.upstream("check"))
        needs = [*traces, *checks, *self._detrend(name, traces)]
        return self.add(name, members[0].params, needs, Code(members[0].modules))

    def _detrend(self, name: str, traces: list[AnyJob]) -> list[AnyJob]:
        signal = self.params.analysis.signal
        code = self.signal_code()
        means = self.add(name, declared.Means(signal=signal), traces, code)
        return [means, self.add(name, declared.Residuals(signal=signal), [*traces, means], code)]

    def _pool_repair(self, located: AnyJob, members: list[AnyJob]) -> AnyJob:
        self.run = located.name
        needs = dict.fromkeys(n for job in members for n in job.needs if n.stage != "localize")
        for gated in (need for need in needs if need.gates):
            gated.gates.append(located)  # seeds with too few errors each may have enough together
        return self.add(self.run, members[0].params, [located, *needs], Code(members[0].modules))

    def _localize(self, name: str, source: RunSource) -> AnyJob:
        self.run, analysis, traces = name, self.params.analysis, source.traces
        if (signal := analysis.signal) not in source.signals and ":" not in signal:
            hint = suggest(signal, source.signals)
            raise SlipfinderError(f"params.yaml: analysis.signal: run {name} has no such; {hint}")
        with at("analysis.localizers"):
            own = plugin_code(LOCALIZERS, *analysis.localizers)
        detrended = self._detrend(name, [traces])
        with at(f"runs.{name}.checks"):
            listed = self.params.runs[name].checks
            checks = [shard for check in listed for shard in plan_check(self, source, check)]
        params = declared.Localize(**{key: getattr(analysis, key) for key in Analysis.model_fields})
        return self.add(name, params, [traces, *checks, *detrended], own)


def _task_of(run: Run) -> str:
    """The name of a run's task, dataset or file."""
    given = (getattr(run, key, None) for key in ("task", "dataset", "questions", "file"))
    source = next(filter(None, given))
    return Path(source).name if isinstance(source, str) else str(source.name)

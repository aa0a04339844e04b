"""From params to jobs. Planning imports no torch and needs no network."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slipfinder._checks.base import CHECKS
from slipfinder._checks.checker import asks_a_model
from slipfinder._config.models import (
    BACKENDS,
    LocalSettings,
    ModelSettings,
    ServedSettings,
    is_same,
)
from slipfinder._config.params import CheckSettings, FileRun, Params, Run, TaskRun
from slipfinder._config.policies import Policy
from slipfinder._datasets import DATASETS
from slipfinder._errors import SlipfinderError, suggest
from slipfinder._lineage.checksums import Checksums, sha256
from slipfinder._lineage.code import code_hash
from slipfinder._lineage.job import AnyJob, Job, Stage, digest
from slipfinder._lineage.keys import is_loaded
from slipfinder._lineage.plugin_code import plugin_code
from slipfinder._localize.own import LOCALIZERS
from slipfinder._localize.signals import DECODED_SIGNALS, TEXT_SIGNALS
from slipfinder._stages import stages
from slipfinder._tasks.build import TASKS, check_task, draw, make_scaffold, make_task
from slipfinder._tasks.inverses import inverses_of
from slipfinder._tasks.reverse import reverse_line

_TEMPLATES = Path(__file__).parents[1] / "_report" / "templates"
# No result depends on these, beyond the settings and checksums that a key holds anyway.
_INERT = (
    *("_errors", "_progress", "_datasets", "_lineage", "_stages.stages", "_stages.gate"),
    *("_config.base", "_config.models", "_config.params", "_models.hub"),
)
_NOT_SCAFFOLDED = ("_models.passages", "_models.states", "_stages.located")  # which it never calls


class Plan:
    def __init__(self, params: Params) -> None:
        self.params = params
        self.checksums = Checksums()
        self.jobs: dict[tuple[str, str], AnyJob] = {}  # by stage and name, upstream first
        self.notes: list[str] = []
        results = [job for name, run in params.runs.items() for job in self._run(name, run)]
        assets = {path.name: sha256(path) for path in _TEMPLATES.iterdir()}
        report = stages.Report(runs=list(params.runs), notes=self.notes)
        self._add("report", report, results, assets)
        self.checksums.save()

    def stage(self, stage: str) -> list[AnyJob]:
        return [job for job in self.jobs.values() if job.stage == stage]

    def job(self, stage: str, name: str, key: str | None = None) -> AnyJob:
        job = self.jobs.get((stage, name))
        if job is None or key not in (None, job.key):
            raise SlipfinderError(
                f"{stage} {name}: params.yaml or the code changed after this job was planned, "
                "so its result would be mislabelled; start the pipeline again"
            )
        return job

    def _run(self, name: str, run: Run) -> list[AnyJob]:
        analysis, signal = self.params.analysis, self.params.analysis.signal
        with _at(f"runs.{name}"):
            traces = self._decoded(name, run) if isinstance(run, TaskRun) else self._read(name, run)
        known = DECODED_SIGNALS if isinstance(run, TaskRun) else ("confidence", *TEXT_SIGNALS)
        if signal not in known:
            hint = suggest(signal, known)
            raise SlipfinderError(f"params.yaml: analysis.signal: run {name} has no such; {hint}")
        with _at("analysis.localizers"):
            own = [plugin_code(LOCALIZERS, each) for each in analysis.localizers]
        means = self._add(name, stages.Means(signal=signal), [traces])
        residuals = self._add(name, stages.Residuals(signal=signal), [traces, means])
        with _at(f"runs.{name}.checks"):
            checks = [shard for check in run.checks for shard in self._check(check, run, traces)]
        needs = [traces, *checks, residuals]
        located = self._add(
            name, stages.Localize(**dict(analysis)), needs, own, unused=("_models",)
        )

        task = run.task if isinstance(run, TaskRun) else None
        shards = self._redo(name, run, traces, located) if isinstance(run, TaskRun) else []
        needs = [traces, located, *(traces.upstream("chains") if shards else []), *shards]
        scoring = stages.Repair(task=task, resamples=analysis.resamples, seed=analysis.seed)
        repair = self._add(name, scoring, needs, task and plugin_code(TASKS, task))
        return [traces, located, repair, self._add(name, stages.Figures(), [located, repair])]

    def _decoded(self, name: str, run: TaskRun) -> AnyJob:
        with _at("task"):
            task = make_task(run.task.model_dump())
            check_task(task, draw(task, run.seed, run.depths[0], 0))
        prompt = run.prompt.model_dump(exclude={"reverse"})
        with _at("prompt"):
            scaffold, problem = make_scaffold(task, **prompt), draw(task, 0, run.depths[0], 0)
            scaffold.ask(problem), scaffold.cue(problem, 1, problem.start)
        rule, stored, shards = plugin_code(TASKS, run.task), self.params.decode, []
        model = run.model
        if isinstance(model, ServedSettings):  # its size only prices repair
            model = model.model_copy(update={"parameters": None})
        decode = stages.Decode(model=model, top_k=stored.top_k, all_logits=stored.all_logits)
        for depth in run.depths:
            for start in range(0, run.chains_per_depth, stored.shard_size):
                stop = min(start + stored.shard_size, run.chains_per_depth)
                drawn = stages.Chains(
                    task=run.task, prompt=prompt, seed=run.seed, depth=depth, start=start, stop=stop
                )
                chains = self._add(f"d{depth}-{start}", drawn, more_code=rule)
                shards += [
                    chains,
                    self._add(chains.label, decode, [chains], unused=_NOT_SCAFFOLDED),
                ]
        if shards[-1].params.model != model and isinstance(model, ServedSettings):
            self.notes.append(
                f"Run {name} shares another run's shards, since they name the same model. If their "
                "servers differ, give each model its own revision."
            )
        return self._add(name, stages.Traces(task=run.task, model_name=model.title), shards, rule)

    def _check(self, check: CheckSettings, run: Run, traces: AnyJob) -> list[AnyJob]:
        model = (check.model or run.model) if asks_a_model(check.plugin) else None
        if asks_a_model(check.plugin) and (
            not model or (check.name == "verifier" and not check.model)
        ):
            raise SlipfinderError(f"give the check '{check.name}' a model")
        params = stages.Check(check=check.plugin, below=check.below, most=check.most, model=model)
        code, label = plugin_code(CHECKS, check.plugin), re.sub(r"[^A-Za-z0-9_]", "_", check.name)
        if check.name == "reverse":
            inverses = []
            if isinstance(run, TaskRun):
                inverses = inverses_of(make_task(run.task.model_dump()), run.prompt.reverse)
            if not inverses:
                raise SlipfinderError("'reverse' needs a task with a reverse line; try 'again'")
            params = params.model_copy(update={"inverses": tuple(inverses)})
        if isinstance(run, FileRun):
            parts = (params.model_copy(update={"part": (n, run.shards)}) for n in range(run.shards))
            return [self._add(f"{label}-part{n}", p, [traces], code) for n, p in enumerate(parts)]
        decoded = traces.upstream("decode")
        return [self._add(f"{label}-{d.label}", params, [*d.needs, d], code) for d in decoded]

    def _redo(self, name: str, run: TaskRun, traces: AnyJob, located: AnyJob) -> list[AnyJob]:
        settings, rule, shards = self.params.repair, plugin_code(TASKS, run.task), []
        with _at(f"runs.{name}.prompt.reverse"):
            reverse = reverse_line(make_task(run.task.model_dump()), run.prompt.reverse)
        names = {n if reverse else n.replace("reverse", "alone") for n in settings.policies}
        if names != set(settings.policies):
            self.notes.append(f"Run {name} has no reverse line, so 'alone' runs for 'reverse'.")
        policies = sorted(map(Policy.parse, names), key=lambda policy: policy[1:])
        # Policies in one job share their prefixes. Those that load a second model run apart, and
        # so does `located`, which any change to the analysis reruns.
        groups = defaultdict(list)
        for policy in policies:
            groups[policy.kind == "located", policy.needs_stronger].append(policy)
        for (follows, escalates), group in sorted(groups.items()):
            redo = stages.Redo(
                task=run.task,
                model=run.model,
                stronger=settings.stronger if escalates else None,
                checker=_checking_model(run) if follows else None,
                top_k=self.params.decode.top_k,
                policies=["none", *(policy.name for policy in group)],
                reverse=reverse if any(policy.kind == "reverse" for policy in group) else None,
                **settings.model_dump(exclude={"policies", "stronger", "check_below"}),
                check_below=settings.check_below if follows else None,
            )
            for decode in traces.upstream("decode"):
                checks = [check for check in located.upstream("check") if decode in check.needs]
                needs = [*decode.needs, decode, *([*checks, located] if follows else [])]
                with _at("repair"):
                    unused = () if follows else _NOT_SCAFFOLDED
                    shards.append(self._add(decode.label, redo, needs, rule, unused=unused))
                shards[-1].gates.append(located)
        return shards

    def _read(self, name: str, run: FileRun) -> AnyJob:
        source: dict[str, Any] = {"dataset": run.dataset}
        if run.dataset:
            if run.dataset not in DATASETS:
                raise SlipfinderError(f"dataset: unknown; {suggest(run.dataset, DATASETS)}")
            files = {DATASETS[run.dataset].path: DATASETS[run.dataset].sha256}
        else:
            source["file"] = path = Path(str(run.file)).expanduser()
            if (checksum := self.checksums(path)) is None:
                raise SlipfinderError(f"file: there is no file '{run.file}'")
            files = {path.name: checksum}
        shards = []
        if run.model:
            for shard in range(run.shards):
                part = stages.Score(model=run.model, shard=shard, shards=run.shards, **source)
                shards.append(
                    self._add(f"part{shard}", part, files=files, unused=("_models.states",))
                )
            source["model_name"] = run.model.title
        return self._add(name, stages.Traces(**source), shards, files=files)

    def _model_files(self, role: str, model: LocalSettings) -> dict[str, str]:
        if not model.folder and model.name.startswith((".", "/", "~")):
            raise SlipfinderError(f"{role}: there is no folder '{model.name}'")
        paths = sorted(model.folder.iterdir()) if model.folder else []
        loaded = (path for path in paths if is_loaded(path.name, model.trust_remote_code))
        return {f"{role}/{path.name}": str(self.checksums(path)) for path in loaded}

    def _add(
        self,
        label: str,
        params: Stage,
        needs: Sequence[AnyJob] = (),
        more_code: object = None,
        files: dict[str, str] | None = None,
        unused: tuple[str, ...] = (),
    ) -> AnyJob:
        files, modules = dict(files or {}), [f"slipfinder._stages.{type(params).__name__.lower()}"]
        for role, model in params.models.items():
            modules.append(BACKENDS[model.backend])
            files |= self._model_files(role, model) if isinstance(model, LocalSettings) else {}
        skip = tuple(f"slipfinder.{name}" for name in (*_INERT, *unused))
        code = digest([[code_hash(module, skip=skip) for module in modules], more_code])
        job = Job(label, params, code, tuple(needs), files, self.params.compute)
        return self.jobs.setdefault((job.stage, job.name), job)  # runs share equal shards


def _checking_model(run: TaskRun) -> ModelSettings | None:
    """The model that the run's checks use beside its own."""
    others = {c.model for c in run.checks if c.model and not is_same(c.model, run.model)}
    if len(others) > 1:
        raise SlipfinderError("params.yaml: 'located' can load only one model beside the run's own")
    return next(iter(others), None)


@contextmanager
def _at(key: str) -> Iterator[None]:
    """Name the key of params.yaml in any error."""
    try:
        yield
    except SlipfinderError as error:
        inner = str(error).removeprefix("params.yaml: ")
        joint = "." if inner.split(":")[0].replace(".", "").isidentifier() else ": "
        raise SlipfinderError(f"params.yaml: {key}{joint}{inner}") from None

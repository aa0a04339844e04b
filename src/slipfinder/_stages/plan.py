"""From params to jobs. Planning imports no torch and needs no network."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slipfinder._config.params import ModelSettings, Params, Run
from slipfinder._config.policies import Policy
from slipfinder._datasets import DATASETS
from slipfinder._errors import SlipfinderError, suggest
from slipfinder._files import Json
from slipfinder._lineage.checksums import Checksums, sha256
from slipfinder._lineage.code import code_hash
from slipfinder._lineage.job import Job, digest
from slipfinder._lineage.task_code import modules_hash
from slipfinder._localize.signals import DECODED_SIGNALS, TEXT_SIGNALS
from slipfinder._stages.layout import STAGES
from slipfinder._tasks.base import Task
from slipfinder._tasks.build import check_task, draw, make_scaffold, make_task, task_class
from slipfinder._tasks.reverse import reverse_check

_TEMPLATES = Path(__file__).parents[1] / "_report" / "templates"


class Plan:
    def __init__(self, params: Params) -> None:
        self.params = params
        self.checksums = Checksums()
        self.jobs: dict[tuple[str, str], Job] = {}  # by stage and name, upstream first
        results = [job for name, run in params.runs.items() for job in self._run(name, run)]
        assets = {path.name: sha256(path) for path in _TEMPLATES.iterdir()}
        self._add("report", "report", {"runs": list(params.runs)}, results, more_code=assets)
        self.checksums.save()

    def stage(self, stage: str) -> list[Job]:
        return [job for job in self.jobs.values() if job.stage == stage]

    def job(self, stage: str, name: str, key: str | None = None) -> Job:
        job = self.jobs.get((stage, name))
        if job is None or key not in (None, job.key):
            raise SlipfinderError(
                f"{stage} {name}: params.yaml or the code changed after this job was planned, "
                "so its result would be mislabelled; start the pipeline again"
            )
        return job

    def _run(self, name: str, run: Run) -> list[Job]:
        analysis = self.params.analysis.model_dump()
        signal = {"signal": analysis.pop("signal")}
        with _at(f"runs.{name}"):
            traces = self._decoded(name, run) if run.task else self._recorded(name, run)
        known = DECODED_SIGNALS if run.task else ("confidence", *TEXT_SIGNALS)
        if signal["signal"] not in known:
            hint = suggest(signal["signal"], known)
            raise SlipfinderError(f"params.yaml: analysis.signal: run {name} has no such; {hint}")
        means = self._add("means", name, signal, [traces])
        residuals = self._add("residuals", name, signal, [traces, means])
        located = self._add("localize", name, analysis | signal, [traces, residuals])
        repair = self._repair(name, run, traces, located)
        figures = self._add("figures", name, {}, [located, repair])
        return [traces, located, repair, figures]

    def _decoded(self, name: str, run: Run) -> Job:
        assert run.task
        with _at("task"):
            settings = run.task.model_dump()
            task = make_task(settings)
            check_task(task, draw(task, run.seed, run.depths[0], 0))
        prompt = run.prompt.model_dump(exclude={"reverse"})
        with _at("prompt"):
            scaffold, problem = make_scaffold(task, **prompt), draw(task, 0, run.depths[0], 0)
            scaffold.ask(problem), scaffold.cue(problem, 1, problem.start)
        rule = _task_code(task, settings)
        models, placed = self._models({"model": run.model})
        stored = self.params.decode.model_dump()
        size = stored.pop("shard_size")
        shards = []
        for depth in run.depths:
            for start in range(0, run.chains_per_depth, size):
                stop = min(start + size, run.chains_per_depth)
                span = {"depth": depth, "start": start, "stop": stop}
                drawn = {"task": settings, "prompt": prompt, "seed": run.seed, **span}
                label = f"d{depth}-{start}"
                chains = self._add("chains", label, drawn, more_code=rule)
                decode = self._add("decode", label, models | stored, [chains], **placed)
                shards += [chains, decode]
        return self._add("traces", name, {"task": settings}, shards, more_code=rule)

    def _repair(self, name: str, run: Run, traces: Job, located: Job) -> Job:
        if not run.task:
            return self._add("repair", name, {}, [traces, located])
        task = make_task(traces.params["task"])
        with _at(f"runs.{name}.prompt.reverse"):
            reverse = reverse_check(task, run.prompt.reverse)
        settings, rule = self.params.repair, _task_code(task, traces.params["task"])
        names = {n if reverse else n.replace("reverse", "alone") for n in settings.policies}
        policies = sorted(map(Policy.parse, names), key=lambda policy: policy[1:])
        shared = settings.model_dump(exclude={"policies", "stronger"})
        shared |= {"task": traces.params["task"], "top_k": self.params.decode.top_k}
        shards = []
        # Policies in one job share their prefixes. Those that load a second model run apart.
        for roles in ({"model": run.model}, {"model": run.model, "stronger": settings.stronger}):
            if not (group := [p for p in policies if p.needs_stronger == ("stronger" in roles)]):
                continue
            with _at("repair"):
                models, placed = self._models(roles, priced=True)
            checks = reverse and any(policy.kind == "reverse" for policy in group)
            params = shared | models | {"policies": ["none", *(policy.name for policy in group)]}
            params["reverse"] = vars(reverse) if checks else None
            for decode in traces.upstream("decode"):
                needs = [*decode.needs, decode]
                shards.append(self._add("redo", decode.label, params, needs, rule, **placed))
                shards[-1].gates.append(located)
        scoring = self.params.analysis.model_dump(include={"resamples", "seed"})
        scoring["task"] = traces.params["task"]
        chains = traces.upstream("chains") if shards else []
        return self._add("repair", name, scoring, [traces, located, *chains, *shards], rule)

    def _recorded(self, name: str, run: Run) -> Job:
        params, local = {}, {}
        if run.dataset:
            if run.dataset not in DATASETS:
                raise SlipfinderError(f"dataset: unknown; {suggest(run.dataset, DATASETS)}")
            params = {"dataset": run.dataset}
            files = {DATASETS[run.dataset].path: DATASETS[run.dataset].sha256}
        else:
            path = Path(str(run.file)).expanduser()
            if (checksum := self.checksums(path)) is None:
                raise SlipfinderError(f"file: there is no file '{run.file}'")
            files, local = {path.name: checksum}, {"file": {"path": str(path)}}
        shards = []
        if run.model:
            models, placed = self._models({"model": run.model})
            both = {"files": files | placed["files"], "local": local | placed["local"]}
            for shard in range(run.shards):
                part = params | models | {"shard": shard, "shards": run.shards}
                shards.append(self._add("score", f"part{shard}", part, **both))
        return self._add("traces", name, params, shards, files=files, local=local)

    def _models(
        self, roles: Mapping[str, ModelSettings | None], priced: bool = False
    ) -> tuple[Json, Json]:
        """The models' keyed settings by role, and the rest of a job that runs them."""
        keyed, local, files = {}, {}, dict[str, str | None]()
        for role, model in roles.items():
            assert model
            keyed[role], local[role] = model.used(), self.params.compute.used(model)
            if model.url:  # neither of these changes a logit
                local[role]["key_env"] = keyed[role].pop("key_env")
                keyed[role]["parameters"] = model.parameters if priced else None
            elif (folder := Path(model.name).expanduser()).is_dir():
                # A folder is keyed by its content, so that it can move.
                paths = sorted(path for path in folder.glob("[!.]*") if path.is_file())
                files |= {f"{role}/{path.name}": self.checksums(path) for path in paths}
                keyed[role]["name"], local[role]["name"] = folder.resolve().name, str(folder)
            elif model.name.startswith((".", "/", "~")):
                raise SlipfinderError(f"{role}: there is no folder '{model.name}'")
        return keyed, {"files": files, "local": local}

    def _add(
        self,
        stage: str,
        label: str,
        params: Json,
        needs: Sequence[Job] = (),
        more_code: object = None,
        **more: Any,
    ) -> Job:
        folder, outputs, is_shard = STAGES[stage]
        code = digest([code_hash(f"slipfinder._stages.{stage}"), more_code])
        job = Job(
            stage, label, folder, outputs, params, code, tuple(needs), is_shard=is_shard, **more
        )
        return self.jobs.setdefault((stage, job.name), job)  # runs share equal shards


def _task_code(task: Task, settings: Json) -> object:
    """All that decides its behaviour, beyond what its settings' values say."""
    modules = [task_class(settings["name"]).__module__, *(c.__module__ for c in type(task).__mro__)]
    nested = [value for _, value in sorted(settings.items()) if isinstance(value, dict | list)]
    return modules_hash(modules), repr(nested)  # a key ignores a mapping's order; a task may not


@contextmanager
def _at(key: str) -> Iterator[None]:
    """Name the key of params.yaml in any error."""
    try:
        yield
    except SlipfinderError as error:
        inner = str(error).removeprefix("params.yaml: ")
        joint = "." if inner.split(":")[0].replace(".", "").isidentifier() else ": "
        raise SlipfinderError(f"params.yaml: {key}{joint}{inner}") from None

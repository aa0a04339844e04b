"""From params to jobs. Planning imports no torch and needs no network."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from slipfinder._config.params import ModelSettings, Params, Run
from slipfinder._datasets import DATASETS
from slipfinder._errors import SlipfinderError, suggest
from slipfinder._files import Json
from slipfinder._lineage.checksums import Checksums, sha256
from slipfinder._lineage.code import code_hash
from slipfinder._lineage.job import Job, digest
from slipfinder._stages.layout import STAGES
from slipfinder._tasks.build import check_task, draw, make_scaffold, make_task
from slipfinder._trace import DECODED_SIGNALS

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
        if run.task and signal["signal"] not in DECODED_SIGNALS:
            hint = suggest(signal["signal"], DECODED_SIGNALS)
            raise SlipfinderError(f"params.yaml: analysis.signal: unknown for a task; {hint}")
        means = self._add("means", name, signal, [traces])
        residuals = self._add("residuals", name, signal, [traces, means])
        located = self._add("localize", name, analysis | signal, [traces, residuals])
        repair = self._add("repair", name, {}, [traces, located])
        figures = self._add("figures", name, {}, [located, repair])
        return [traces, located, repair, figures]

    def _decoded(self, name: str, run: Run) -> Job:
        assert run.task
        with _at("task"):
            settings = run.task.model_dump()
            task = make_task(settings)
            check_task(task, draw(task, run.seed, run.depths[0], 0))
        prompt = run.prompt.model_dump()
        with _at("prompt"):
            scaffold, problem = make_scaffold(task, **prompt), draw(task, 0, run.depths[0], 0)
            scaffold.ask(problem), scaffold.cue(problem, 1, problem.start)
        rule = _task_code(type(task).__module__)
        model, placed = self._model(run.model)
        stored = self.params.decode.model_dump()
        size = stored.pop("shard_size")
        shards = []
        for depth in run.depths:
            for start in range(0, run.chains_per_depth, size):
                span = {
                    "depth": depth,
                    "start": start,
                    "stop": min(start + size, run.chains_per_depth),
                }
                drawn = {"task": settings, "prompt": prompt, "seed": run.seed, **span}
                label = f"d{depth}-{start}"
                chains = self._add("chains", label, drawn, more_code=rule)
                decode = self._add("decode", label, {"model": model, **stored}, [chains], **placed)
                shards += [chains, decode]
        return self._add("traces", name, {"task": settings}, shards, more_code=rule)

    def _recorded(self, name: str, run: Run) -> Job:
        if run.dataset:
            if run.dataset not in DATASETS:
                raise SlipfinderError(f"dataset: unknown; {suggest(run.dataset, DATASETS)}")
            files = {DATASETS[run.dataset].path: DATASETS[run.dataset].sha256}
            return self._add("traces", name, {"dataset": run.dataset}, files=files)
        path = Path(str(run.file)).expanduser()
        if (checksum := self.checksums(path)) is None:
            raise SlipfinderError(f"file: there is no file '{run.file}'")
        return self._add(
            "traces", name, {}, files={path.name: checksum}, local={"file": {"path": str(path)}}
        )

    def _model(self, settings: ModelSettings | None, role: str = "model") -> tuple[Json, Json]:
        """The model's keyed settings, and the rest of a job that runs it."""
        assert settings
        keyed, folder = settings.model_dump(), Path(settings.name).expanduser()
        local = self.params.compute.model_dump(include={"device", "batch_size", "memory_gb"})
        if not folder.is_dir():
            if settings.name.startswith((".", "/", "~")):
                raise SlipfinderError(f"model: there is no folder '{settings.name}'")
            return keyed, {"local": {role: local}}
        # A folder is keyed by its content, so that it can move.
        paths = sorted(path for path in folder.glob("[!.]*") if path.is_file())
        files = {f"{role}/{path.name}": self.checksums(path) for path in paths}
        keyed["name"] = folder.resolve().name
        return keyed, {"files": files, "local": {role: local | {"name": str(folder)}}}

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


@cache
def _task_code(module: str) -> str:
    """A task's module, with what it imports from its own package or the study folder."""
    path = Path(str(sys.modules[module].__file__))
    root = path.parents[module.count(".") + (path.name == "__init__.py")]
    installed = root.name in ("site-packages", "dist-packages") or module.startswith("slipfinder.")
    return code_hash(module, root, module.split(".")[0] if installed else "")


@contextmanager
def _at(key: str) -> Iterator[None]:
    """Name the key of params.yaml in any error."""
    try:
        yield
    except SlipfinderError as error:
        inner = str(error).removeprefix("params.yaml: ")
        joint = "." if inner.split(":")[0].replace(".", "").isidentifier() else ": "
        raise SlipfinderError(f"params.yaml: {key}{joint}{inner}") from None

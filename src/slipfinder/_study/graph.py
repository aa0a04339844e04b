"""A study's jobs, each with the key that its params, files and code give it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os.path import relpath
from pathlib import Path
from typing import NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._localize.token_methods import SIGNALS
from slipfinder._models.settings import (
    AbsentFolder,
    LocalSettings,
    ModelSettings,
    ServedSettings,
    on_disk,
)
from slipfinder._repair.names import Policy
from slipfinder._settings import Plugin
from slipfinder._study.declared import Shard
from slipfinder._study.job import AnyJob, Job, Stage
from slipfinder._study.params import Params
from slipfinder._study.store.checksums import Checksums
from slipfinder._study.store.code import ASKING, OwnCode
from slipfinder._study.store.plugin_code import Code, function_code
from slipfinder._tasks.inverses import Inverse

CHANGED = (
    "params.yaml or the code changed after this job was planned, so its result would be "
    "mislabelled; start the pipeline again"
)


class Graph:
    def __init__(self, params: Params) -> None:
        self.params, self.checksums, self.code = params, Checksums(), OwnCode()
        self.jobs: dict[tuple[str, str], AnyJob] = {}  # by stage and name, upstream first
        self.notes: list[str] = []
        self.run = ""  # that is being planned

    def stage(self, stage: str) -> list[AnyJob]:
        return [job for job in self.jobs.values() if job.stage == stage]

    def job(self, stage: str, name: str, key: str | None = None) -> AnyJob:
        job = self.jobs.get((stage, name))
        if job is None or key not in (None, job.key):
            raise SlipfinderError(f"{stage} {name}: {CHANGED}")
        return job

    def add(
        self,
        label: str,
        params: Stage,
        needs: Sequence[AnyJob] = (),
        more_code: Code | None = None,
        files: dict[str, str] | None = None,
    ) -> AnyJob:
        """Add a job. `more_code` is that of a task, a check or their like."""
        files, modules = dict(files or {}), [f"slipfinder._study.stages.{params.layout.stage}"]
        # What a kind of run does for this stage lies where its params are declared.
        modules += [type(part).__module__ for part in (params, getattr(params, "reading", params))]
        modules += (f"slipfinder.{name}" for name in ASKING if params.models)
        more = more_code or Code({})
        own = self.code.behind(*modules, *more.built_in)
        sources = [*(path for path, _ in own.values()), *more.paths, *more.data]
        sources += filter(None, [getattr(params, "file", None)])
        for role, model in params.models.items():
            if local := on_disk(model):
                files |= self._model_files(role, local)
                sources += local.loaded_files().values()
        files |= {Path(relpath(path)).as_posix(): str(self.checksums(path)) for path in more.data}
        code = {name: found for name, (_, found) in own.items()} | more.modules
        job = Job(
            label, params, code, tuple(needs), files, self.params.compute, sources=(*sources,)
        )
        job = self.jobs.setdefault((job.stage, job.name), job)  # runs share equal shards
        job.runs.extend({self.run} - {"", *job.runs})
        return job

    def signal_code(self) -> Code:
        """That of `analysis.signal`, if it is a function of the user's."""
        signal = self.params.analysis.signal
        with at("analysis.signal"):
            return function_code(SIGNALS, [signal] if ":" in signal else [])

    def shards(self, total: int) -> list[tuple[int, int]]:
        """The start and the stop of each."""
        size = self.params.decode.shard_size
        return [(start, min(start + size, total)) for start in range(0, total, size)]

    def _model_files(self, role: str, model: LocalSettings) -> dict[str, str]:
        if isinstance(model, AbsentFolder):
            return {f"{role}/{name}": checksum for name, checksum in model.checksums}
        if not model.folder and model.name.startswith((".", "/", "~")):
            raise SlipfinderError(f"{role}: there is no folder '{model.name}'")
        paths = model.loaded_files().items()
        return {f"{role}/{name}": str(self.checksums(path)) for name, path in paths}


def unpriced(model: ModelSettings) -> ModelSettings:
    """A served model's size only prices repair."""
    served = isinstance(model, ServedSettings)
    return model.model_copy(update={"parameters": None}) if served else model


@contextmanager
def at(key: str) -> Iterator[None]:
    """Name the key of params.yaml in any error."""
    try:
        yield
    except SlipfinderError as error:
        inner = str(error).removeprefix("params.yaml: ")
        joint = "." if inner.split(":")[0].replace(".", "").isidentifier() else ": "
        raise SlipfinderError(f"params.yaml: {key}{joint}{inner}") from None


class Slice(NamedTuple):
    """Some of a run's traces. Later shards follow these, so that more traces rerun none."""

    label: str
    needs: list[AnyJob]
    reading: Shard
    answers: dict[str, str] | None = None  # a checksum of them, where no other key covers them


class Redoing(NamedTuple):
    policies: list[str]
    settings: Json  # of its `redo` jobs, beside those that all kinds have
    parts: list[Slice]
    code: Code | None = None
    grader: Plugin | None = None
    is_gated: bool = False  # skipped, if the run cannot answer the question
    answered: tuple[Shard, Code | None] | None = None  # with the grader's code, for a test


class RunSource(NamedTuple):
    traces: AnyJob
    parts: list[Slice]
    signals: Sequence[str]
    redoing: Redoing | None = None  # None if nothing can go on with its traces
    inverses: tuple[Inverse, ...] = ()


def fitting_policies(graph: Graph, is_free: bool) -> list[str]:
    listed = graph.params.repair.policies
    if unfit := [policy for policy in listed if not Policy.parse(policy).fits(is_free)]:
        kind = "scaffolded chains" if is_free else "free-form solutions"
        graph.notes.append(f"Run {graph.run} leaves out {', '.join(unfit)}: only for {kind}.")
    return [policy for policy in listed if policy not in unfit]

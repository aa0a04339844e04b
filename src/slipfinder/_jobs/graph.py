"""A study's jobs, each with the key that its params, files and code give it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from os.path import relpath
from pathlib import Path

from slipfinder._config.models import (
    BACKENDS,
    AbsentFolder,
    LocalSettings,
    ModelSettings,
    ServedSettings,
    on_disk,
)
from slipfinder._config.params import Params
from slipfinder._errors import SlipfinderError
from slipfinder._lineage.checksums import Checksums
from slipfinder._lineage.code import own_modules
from slipfinder._lineage.job import AnyJob, Job, Stage
from slipfinder._lineage.plugin_code import Code

# No result depends on these, beyond the settings and checksums that a key holds anyway.
_INERT = (
    *("_errors", "_progress", "_datasets", "_lineage", "_jobs.stages"),
    *("_config.base", "_config.models", "_config.params", "_config.sweeps", "_models.hub"),
)
# What such jobs import, and never call.
NOT_WRITING = ("_models.states", "_models.echo")
NOT_SCAFFOLDED = (*NOT_WRITING, "_models.passages")


class Graph:
    def __init__(self, params: Params, start: int | None = None) -> None:
        self.params, self.start = params, start
        self.checksums = Checksums()
        self.jobs: dict[tuple[str, str], AnyJob] = {}  # by stage and name, upstream first
        self.notes: list[str] = []
        self.run = ""  # that is being planned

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

    def add(
        self,
        label: str,
        params: Stage,
        needs: Sequence[AnyJob] = (),
        more_code: Code | None = None,
        files: dict[str, str] | None = None,
        unused: tuple[str, ...] = (),
    ) -> AnyJob:
        """`more_code` is keyed beside the stage's own, and the `unused` modules are not."""
        files, modules = dict(files or {}), [f"slipfinder._stages.{params.layout.stage}"]
        # What the run's source does for this stage lies where its params are declared.
        modules += [type(part).__module__ for part in (params, getattr(params, "reading", params))]
        for role, model in params.models.items():
            modules.append(BACKENDS[model.backend])
            if local := on_disk(model):
                files |= self._model_files(role, local)
        skip = tuple(f"slipfinder.{name}" for name in (*_INERT, *unused))
        code = _code(tuple(modules), skip)
        if more_code:
            code = code | more_code.modules
            files |= {Path(relpath(p)).as_posix(): str(self.checksums(p)) for p in more_code.data}
        job = Job(label, params, code, tuple(needs), files, self.params.compute)
        job = self.jobs.setdefault((job.stage, job.name), job)  # runs share equal shards
        job.runs.extend({self.run} - {"", *job.runs})
        return job

    def shards(self, total: int) -> list[tuple[int, int]]:
        """The start and the stop of each."""
        size = self.params.decode.shard_size
        starts = range(0, total, size)
        wanted = starts if self.start is None else [self.start]
        return [(start, min(start + size, total)) for start in wanted]

    def _model_files(self, role: str, model: LocalSettings) -> dict[str, str]:
        if isinstance(model, AbsentFolder):
            return {f"{role}/{name}": checksum for name, checksum in model.checksums}
        if not model.folder and model.name.startswith((".", "/", "~")):
            raise SlipfinderError(f"{role}: there is no folder '{model.name}'")
        paths = model.loaded_files().items()
        return {f"{role}/{name}": str(self.checksums(path)) for name, path in paths}


@cache
def _code(modules: tuple[str, ...], skip: tuple[str, ...]) -> dict[str, str]:
    return {name: found for each in modules for name, found in own_modules(each, skip).items()}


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

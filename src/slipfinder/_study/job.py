"""One unit of work, and the key that says whether a stored result is that work's."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from slipfinder._files import Json, digest, read_json
from slipfinder._models.settings import (
    Compute,
    LocalSettings,
    ModelSettings,
    ServedSettings,
    is_loaded,
)
from slipfinder._settings import Settings

RECORD_SUFFIX = ".lineage.json"
ROLES = ("model", "stronger", "checker")


class Layout(NamedTuple):
    stage: str
    folder: str  # under results/, where its records lie
    outputs: tuple[str, ...]  # with {name} to fill; a bare suffix lies beside the record
    needs: tuple[str, ...] = ()  # the stages that it reads
    is_shard: bool = False  # its name carries its key, so older results stay beside it

    def files(self, name: str) -> list[Path]:
        """The outputs, and last the record."""
        beside = f"results/{self.folder}/{name}"
        paths = (*self.outputs, RECORD_SUFFIX)
        return [Path(beside + p if p.startswith(".") else p.format(name=name)) for p in paths]


class Stage(Settings):
    """A subclass declares a stage, and an instance holds one job's params."""

    layout: ClassVar[Layout]

    @property
    def models(self) -> dict[str, ModelSettings]:
        """The models that the job runs, by role."""
        return {k: v for k, v in self if isinstance(v, LocalSettings | ServedSettings)}


S = TypeVar("S", bound=Stage)


@dataclass(frozen=True, eq=False)
class Job(Generic[S]):
    label: str
    params: S
    modules: dict[str, str]  # the hash of each part of its code, by name
    needs: tuple["Job[Any]", ...] = ()
    files: dict[str, str] = field(default_factory=dict)  # checksums of the user's inputs
    compute: Compute = field(default_factory=Compute)  # neither keyed nor recorded
    # Jobs that may tell this one to skip its work. They are no part of its key, since finished
    # work stays valid whatever they say later.
    gates: list["Job[Any]"] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)  # that share it
    sources: tuple[Path, ...] = ()  # where its code and the user's files lie on this machine

    @cached_property
    def stage(self) -> str:
        return self.params.layout.stage

    @cached_property
    def recorded_params(self) -> Json:
        """The params as its record holds them, with no path of this machine."""
        params = self.params.model_dump(mode="json")
        params |= params.pop("reading", {})  # flat, as every release has recorded them
        for role, model in self.params.models.items():
            params[role]["name"] = model.title
        return params

    @cached_property
    def code(self) -> str:
        return digest(self.modules)

    @cached_property
    def key(self) -> str:
        return digest([self.settings_key, self.code, [job.key for job in self.needs]])

    @cached_property
    def settings_key(self) -> str:
        """The key without any code: equal for the same experiment under another version."""
        own = keyed_settings(self.stage, self.recorded_params, self.files)
        return digest([own, [job.settings_key for job in self.needs]])

    @cached_property
    def name(self) -> str:
        return f"{self.label}-{self.key[:16]}" if self.params.layout.is_shard else self.label

    @cached_property
    def outputs(self) -> list[Path]:
        return self.params.layout.files(self.name)[:-1]

    @cached_property
    def record(self) -> Path:
        return self.params.layout.files(self.name)[-1]

    @property
    def local_models(self) -> list[LocalSettings]:
        """The models that the job's own process loads."""
        return [model for model in self.params.models.values() if isinstance(model, LocalSettings)]

    @property
    def own_servers(self) -> list[ServedSettings]:
        """The models whose server the job starts."""
        return [m for m in self.params.models.values() if isinstance(m, ServedSettings) and m.serve]

    @property
    def needs_node(self) -> bool:
        return bool(self.local_models or self.own_servers)

    @property
    def gpus(self) -> int:
        if not self.needs_node or self.compute.device not in ("auto", "cuda"):
            return 0
        return self.compute.gpus if self.own_servers else 1

    @property
    def is_skipped(self) -> bool:
        """Whether no run that shares this shard can answer the question, by its stored metrics."""
        paths = [gate.outputs[0] for gate in self.gates]
        return bool(paths) and all(path.exists() and read_json(path)["limits"] for path in paths)

    def upstream(self, stage: str) -> list["Job[Any]"]:
        return [job for job in self.needs if job.stage == stage]

    def ancestors(self) -> list["Job[Any]"]:
        """Each once, after those that it needs."""
        found = (job for need in self.needs for job in (*need.ancestors(), need))
        return list(dict.fromkeys(found))

    def input(self, stage: str, index: int = 0) -> Path:
        """An output of the one job of `stage` that this job needs."""
        (job,) = self.upstream(stage)
        return job.outputs[index]


AnyJob = Job[Any]


def keyed_settings(stage: str, params: Json, files: dict[str, str]) -> Json:
    """Those of a job's recorded settings that can change its result, in any release."""
    keyed, used = {key: value for key, value in params.items() if value is not None}, dict(files)
    for role in keyed.keys() & ROLES:
        model = {key: value for key, value in keyed[role].items() if value and key != "backend"}
        url = model.pop("url", "").rstrip("/")
        if url and "revision" not in model:  # by which a user says what a server has, wherever
            model["url"] = url
        holder = model
        if "tokenizer" in model:
            holder = model["tokenizer"] = {k: v for k, v in model["tokenizer"].items() if v}
        for path in (path for path in files if path.startswith(f"{role}/")):
            holder.pop("name", None)  # a folder is known by its content
            if not is_loaded(path.partition("/")[2], "trust_remote_code" in holder):
                del used[path]
        keyed[role] = model
    return {"stage": stage, "params": keyed, "files": used}

"""One unit of work, and the key that says whether a stored result is that work's."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from slipfinder._files import Json

RECORD_SUFFIX = ".lineage.json"


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class Job:
    stage: str
    label: str
    folder: str  # under results/, where its record lies
    templates: tuple[str, ...]  # its outputs, with {name} to fill
    params: Json
    code: str
    needs: tuple["Job", ...] = ()
    files: dict[str, str] = field(default_factory=dict)  # checksums of the user's inputs
    # Jobs that may tell this one to skip its work. They are no part of its key, since finished
    # work stays valid whatever they say later.
    gates: list["Job"] = field(default_factory=list)
    is_shard: bool = False  # its name carries its key, so older results stay beside it
    local: dict[str, Json] = field(default_factory=dict)  # paths, hardware: not keyed or recorded

    @cached_property
    def key(self) -> str:
        return digest([self.settings_key, self.code, [job.key for job in self.needs]])

    @cached_property
    def settings_key(self) -> str:
        """The key without any code: equal for the same experiment under another version."""
        upstream = [job.settings_key for job in self.needs]
        return digest([self.stage, self.params, self.files, upstream])

    @cached_property
    def name(self) -> str:
        return f"{self.label}-{self.key[:16]}" if self.is_shard else self.label

    @cached_property
    def outputs(self) -> list[Path]:
        return [Path(template.format(name=self.name)) for template in self.templates]

    @cached_property
    def record(self) -> Path:
        return Path("results", self.folder, self.name + RECORD_SUFFIX)

    def model(self, role: str = "model") -> Json:
        """All that `load_model` needs for one of this job's models."""
        return {**self.params[role], **self.local[role]}

    @property
    def local_models(self) -> list[Json]:
        """The models that run on the job's own node."""
        return [self.model(role) for role, local in self.local.items() if "device" in local]

    @property
    def wants_gpu(self) -> bool:
        return any(model["device"] in ("auto", "cuda") for model in self.local_models)

    def upstream(self, stage: str) -> list["Job"]:
        return [job for job in self.needs if job.stage == stage]

    def input(self, stage: str, index: int = 0) -> Path:
        """An output of the one job of `stage` that this job needs."""
        (job,) = self.upstream(stage)
        return job.outputs[index]

"""The schema of params.yaml. Unknown keys are refused."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from slipfinder._config.policies import Policy


def _not_a_flag(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError(f"should be a whole number, not {str(given).lower()}")
    return given


Whole = Annotated[int, BeforeValidator(_not_a_flag)]
AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
Count = Annotated[Whole, Field(ge=1)]
Natural = Annotated[Whole, Field(ge=0)]
RunName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
MOST_CHAINS = 1_000_000
_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[^@?#\s]*)?")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Named(Settings):
    """Settings that can be cut short to their name."""

    name: str = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class ModelSettings(Named):
    revision: str | None = None
    dtype: Annotated[Literal["auto", "float32", "bfloat16", "float16"], AnyCase] = "auto"
    trust_remote_code: bool = False
    hub_kernels: bool = False
    url: str | None = None  # of an OpenAI-compatible server
    key_env: str = Field(default="OPENAI_API_KEY", pattern=r"^[A-Z_][A-Z0-9_]*$")
    parameters: float | None = Field(default=None, gt=0)  # for costs, since a server does not say

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is not None and not _URL.fullmatch(url):
            raise ValueError(
                "give a base URL such as http://localhost:8000/v1, with no password or query; "
                "the key comes from the environment"
            )
        return url

    @model_validator(mode="after")
    def _local_or_served(self) -> Self:
        local = {"dtype", "trust_remote_code", "hub_kernels"}
        other = local if self.url else {"key_env", "parameters"}
        if unused := ", ".join(sorted(other & self.model_fields_set)):
            raise ValueError(
                f"remove {unused}: it has no effect {'with' if self.url else 'without'} url"
            )
        return self

    def used(self) -> dict[str, Any]:
        """The settings that its backend takes."""
        served = {"url", "key_env", "parameters"}
        own = served if self.url else {"dtype", "trust_remote_code"}
        asked = {"hub_kernels"} if self.hub_kernels else set()  # older keys lack it
        return self.model_dump(include={"name", "revision", *own, *asked})


class TaskSettings(Named):
    model_config = ConfigDict(extra="allow")  # the task's own constructor checks the rest


class Example(Settings):
    question: str
    answer: str


class Prompt(Settings):
    system: str = ""
    question: str | None = None
    line: str | None = None
    examples: Annotated[Natural, Field(le=100)] | list[Example] = 0
    chat: bool = True
    reverse: str | None = None


class Run(Settings):
    model: ModelSettings | None = None
    task: TaskSettings | None = None
    prompt: Prompt = Prompt()
    depths: list[Annotated[Count, Field(le=200)]] = Field(default=[4, 5, 6, 7], min_length=1)
    chains_per_depth: Count = 150
    seed: Whole | Literal["study"] = 0
    file: str | None = None
    dataset: str | None = None
    shards: Annotated[Count, Field(le=10_000)] = 2

    @field_validator("depths")
    @classmethod
    def _distinct(cls, depths: list[int]) -> list[int]:
        if len(set(depths)) < len(depths):
            raise ValueError("list each depth once")
        return sorted(depths)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.task, self.file, self.dataset].count(None) != 2:
            raise ValueError("give a run exactly one of task, file and dataset")
        if self.task and not self.model:
            raise ValueError("add the model that should solve the task")
        unused = self.model_fields_set & {"prompt", "depths", "chains_per_depth", "seed"}
        if unused and not self.task:
            raise ValueError(f"remove {', '.join(sorted(unused))}, which only a task uses")
        if self.task and "shards" in self.model_fields_set:
            raise ValueError("remove shards; decode.shard_size divides a task's chains")
        if not self.task and self.model and self.model.url:
            raise ValueError("scoring given text needs a local model; remove url")
        if self.chains_per_depth * len(self.depths) > MOST_CHAINS:
            raise ValueError(f"lower chains_per_depth: a run holds at most {MOST_CHAINS:,} chains")
        if self.seed == "study" and self.chains_per_depth > 1000:
            raise ValueError("the study's seeds repeat past 1000 chains_per_depth; use a number")
        return self


class Decode(Settings):
    shard_size: Count = 150
    top_k: Annotated[Count, Field(le=1000)] = 20
    all_logits: bool = False


class Analysis(Settings):
    signal: Annotated[str, AnyCase] = "confidence"
    min_offset_steps: Count = 20
    resamples: Annotated[Count, Field(ge=100, le=100_000)] = 2000
    folds: Annotated[Count, Field(ge=2, le=100)] = 10
    coverage: float = Field(default=0.9, gt=0, lt=1)
    seed: Natural = 0


class Repair(Settings):
    policies: list[str] = []
    stronger: ModelSettings | None = None
    threshold: float = Field(default=0.85, gt=0, le=1)
    budget: Count = 8
    temperature: float = Field(default=0.7, ge=0.05, le=5)
    seed: Natural = 0

    @field_validator("policies")
    @classmethod
    def _known(cls, names: list[str]) -> list[str]:
        return [Policy.parse(name).name for name in dict.fromkeys(names) if name != "none"]

    @model_validator(mode="after")
    def _has_its_models(self) -> Self:
        for name in self.policies:
            if Policy.parse(name).needs_stronger and not self.stronger:
                raise ValueError(f"add 'stronger', the model that the policy '{name}' calls")
        return self


class Compute(Settings):
    """How the work is done. Nothing here is part of a key."""

    device: Annotated[Literal["auto", "cuda", "mps", "cpu"], AnyCase] = "auto"
    batch_size: Count | None = None
    memory_gb: float | None = Field(default=None, gt=0)
    concurrency: Annotated[Count, Field(le=256)] = 8
    timeout: float = Field(default=60, gt=0)
    job_memory_gb: float = Field(default=16, gt=0)
    job_minutes: Count = 30
    submit_served: bool = False

    def used(self, model: ModelSettings) -> dict[str, Any]:
        """The settings that this model's backend takes."""
        served, local = {"concurrency", "timeout"}, {"device", "batch_size", "memory_gb"}
        return self.model_dump(include=served if model.url else local)


class Params(Settings):
    version: Literal[1] = 1
    runs: dict[RunName, Run] = Field(min_length=1)
    decode: Decode = Decode()
    analysis: Analysis = Analysis()
    repair: Repair = Repair()
    compute: Compute = Compute()

    @model_validator(mode="after")
    def _servers_give_only_the_top(self) -> Self:
        if self.decode.all_logits and any(
            run.model and run.model.url for run in self.runs.values()
        ):
            raise ValueError("a server cannot give every logit; set decode.all_logits to false")
        return self

    @field_validator("runs")
    @classmethod
    def _distinct_on_any_disk(cls, runs: dict[str, Run]) -> dict[str, Run]:
        if len({name.lower() for name in runs}) < len(runs):
            raise ValueError("run names must differ in more than letter case")
        return runs

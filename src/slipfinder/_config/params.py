"""The schema of params.yaml. Unknown keys are refused."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, field_validator, model_validator

Count = Annotated[StrictInt, Field(ge=1)]
Natural = Annotated[StrictInt, Field(ge=0)]
RunName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
MOST_CHAINS = 1_000_000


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
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    trust_remote_code: bool = False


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


class Run(Settings):
    model: ModelSettings | None = None
    task: TaskSettings | None = None
    prompt: Prompt = Prompt()
    depths: list[Annotated[Count, Field(le=200)]] = Field([4, 5, 6, 7], min_length=1)
    chains_per_depth: Count = 150
    seed: StrictInt | Literal["study"] = 0
    file: str | None = None
    dataset: str | None = None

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
    signal: str = "confidence"
    min_offset_steps: Count = 20
    resamples: Annotated[Count, Field(ge=100, le=100_000)] = 2000
    folds: Annotated[Count, Field(ge=2, le=100)] = 10
    coverage: float = Field(0.9, gt=0, lt=1)
    seed: Natural = 0


class Compute(Settings):
    """How the work is done. Nothing here is part of a key."""

    device: Literal["auto", "cuda", "mps", "cpu"] = "auto"
    batch_size: Count | None = None
    memory_gb: float | None = Field(None, gt=0)
    job_memory_gb: float = Field(16, gt=0)
    job_minutes: Count = 30


class Params(Settings):
    version: Literal[1] = 1
    runs: dict[RunName, Run] = Field(min_length=1)
    decode: Decode = Decode()
    analysis: Analysis = Analysis()
    compute: Compute = Compute()

    @field_validator("runs")
    @classmethod
    def _distinct_on_any_disk(cls, runs: dict[str, Run]) -> dict[str, Run]:
        if len({name.lower() for name in runs}) < len(runs):
            raise ValueError("run names must differ in more than letter case")
        return runs

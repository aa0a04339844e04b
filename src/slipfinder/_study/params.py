"""The schema of params.yaml. Unknown keys are refused."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    Tag,
    field_validator,
    model_validator,
)

from slipfinder._checks.settings import Checks
from slipfinder._errors import SlipfinderError
from slipfinder._evaluate.settings import AnalysisParams
from slipfinder._models.settings import Compute, ModelSettings, ServedSettings
from slipfinder._plugins import Family
from slipfinder._repair.names import RepairSettings
from slipfinder._settings import AnyCase, ByName, Count, Natural, Plugin, Settings, Whole
from slipfinder._study.sweeps import Swept, expand

RunName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
MOST_CHAINS = 1_000_000
QuestionField = Literal["id", "group", "question", "context", "choices", "answer", "reference"]
QUESTION_SETS = ("gsm8k", "gsm8k-train")


class Example(Settings):
    question: str
    answer: str


class PromptSettings(Settings):
    system: str = ""
    question: str | None = None
    line: str | None = None
    examples: Annotated[Natural, Field(le=100)] | list[Example] = 0
    chat: bool = True
    reverse: str | None = None


def _distinct(depths: list[int]) -> list[int]:
    if len(set(depths)) < len(depths):
        raise ValueError("list each depth once")
    return sorted(depths)


Depths = Annotated[
    list[Annotated[Count, Field(le=200)]], Field(min_length=1), AfterValidator(_distinct)
]


class TaskRun(Settings):
    """A model solves a task's problems."""

    model: ModelSettings
    task: Plugin
    prompt: PromptSettings = PromptSettings()
    depths: Depths = [4, 5, 6, 7]
    chains_per_depth: Count = 150
    seed: Whole | Literal["study"] = 0
    checks: Checks = []

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.chains_per_depth * len(self.depths) > MOST_CHAINS:
            raise ValueError(f"lower chains_per_depth: a run holds at most {MOST_CHAINS:,} chains")
        if self.seed == "study" and self.chains_per_depth > 1000:
            raise ValueError("the study's seeds repeat past 1000 chains_per_depth; use a number")
        return self


class Writing(Settings):
    """How a model writes a whole solution."""

    max_tokens: Count = 512
    temperature: float = Field(default=0, ge=0, le=5)
    top_p: float | None = Field(default=None, gt=0, le=1)
    thinking: bool = False
    seed: Whole = 0


class QuestionPrompt(Settings):
    system: str = ""
    question: str = "{question}"
    examples: Annotated[Natural, Field(le=100)] | list[Example] = 0
    chat: bool = True

    @field_validator("question")
    @classmethod
    def _has_its_place(cls, template: str) -> str:
        if "{question}" not in template:
            raise ValueError("write {question} where the question goes")
        return template


class Labels(ByName):
    name: Annotated[Literal["exact", "rollouts", "none"], AnyCase]
    samples: Annotated[Count, Field(le=1000)] = 8  # at most, for each doubling of the steps
    temperature: float = Field(default=0.7, ge=0.05, le=5)


class QuestionRun(Writing):
    """A model answers questions in its own words: a file's, a dataset's or generated ones."""

    model: ModelSettings
    questions: str | None = None
    fields: dict[QuestionField, str | None] = {}  # where a question's parts lie in that file
    dataset: str | None = None
    task: Plugin | None = None
    max_questions: Count | None = None  # the first so many of a file or a dataset
    samples: Annotated[Count, Field(le=1000)] = 1  # solutions for each question
    depths: Depths = [3, 4, 5]
    chains_per_depth: Count = 100
    prompt: QuestionPrompt = QuestionPrompt()
    split: Annotated[
        Literal["auto", "marks", "list", "paragraphs", "lines", "sentences"], AnyCase
    ] = "auto"
    grader: Plugin = Plugin(name="math")
    labels: Labels | None = None  # by default, exact where the task can tell
    checks: Checks = []

    @model_validator(mode="after")
    def _fits_its_source(self) -> Self:
        unfit = {"max_questions"} if self.task else {"depths", "chains_per_depth"}
        if unfit := unfit & self.model_fields_set:
            sizes = "depths and chains_per_depth" if self.task else "max_questions"
            raise ValueError(f"remove {min(unfit)}; the size of this run is set by {sizes}")
        if self.task and self.chains_per_depth * len(self.depths) > MOST_CHAINS:
            raise ValueError(f"lower chains_per_depth: a run holds at most {MOST_CHAINS:,} chains")
        if self.samples > 1 and not self.temperature:
            raise ValueError("greedy samples would all be alike; set a temperature, such as 0.7")
        if self.fields and not self.questions:
            raise ValueError("remove fields; it names the parts of a file of questions")
        if not self.task and self.prompt.examples and isinstance(self.prompt.examples, int):
            raise ValueError("list prompt.examples, each with a question and a worked answer")
        return self


class FileRun(Settings):
    """Labelled traces that were recorded. A model scores those that are text alone."""

    file: str | None = None
    dataset: str | None = None
    model: ModelSettings | None = None
    fields: dict[str, str] = {}  # where a record's parts lie
    shards: Annotated[Count, Field(le=10_000)] = 2
    checks: Checks = []


def _one_source(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    unset = {key for key in ("task", "questions", "file", "dataset") if given.get(key) is None}
    if len(unset) != 3:
        raise ValueError("give a run exactly one of task, questions, file and dataset")
    return {key: value for key, value in given.items() if key not in unset}


def _is_free_form(task: Any) -> bool:
    """A class that cannot be loaded is not, and the plan will say why."""
    with suppress(SlipfinderError):
        made = Family("task", (), {}).find(str(task))
        return hasattr(made, "draw") and not hasattr(made, "rule")
    return bool(task == "stories")


def _kind(run: Any) -> str:
    given = run if isinstance(run, dict) else {}
    task = given.get("task")
    if (
        _is_free_form(task.get("name") if isinstance(task, dict) else task)
        or "questions" in given
        or given.get("dataset") in QUESTION_SETS
    ):
        return "<QuestionRun>"
    return "<TaskRun>" if "task" in given else "<FileRun>"


Run = Annotated[
    Annotated[TaskRun, Tag("<TaskRun>")]
    | Annotated[QuestionRun, Tag("<QuestionRun>")]
    | Annotated[FileRun, Tag("<FileRun>")],
    Discriminator(_kind),
    BeforeValidator(_one_source),
]


class DecodeSettings(Settings):
    shard_size: Count = 150
    top_k: Annotated[Count, Field(le=1000)] = 20
    all_logits: bool = False


class Params(Settings):
    version: Literal[1] = 1
    runs: dict[RunName, Run] = Field(min_length=1)
    decode: DecodeSettings = DecodeSettings()
    analysis: AnalysisParams = AnalysisParams()
    repair: RepairSettings = RepairSettings()
    compute: Compute = Compute()
    _given: dict[str, Any] = PrivateAttr(default_factory=dict)
    _places: dict[str, Swept] = PrivateAttr(default_factory=dict)

    @property
    def given(self) -> dict[str, Any]:
        """The params as the user wrote them."""
        return self._given

    @property
    def places(self) -> dict[str, Swept]:
        """The place in its sweep of each swept run, and of each pool of seeds."""
        return self._places

    @model_validator(mode="wrap")
    @classmethod
    def _with_sweeps(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not (isinstance(given, dict) and isinstance(given.get("runs"), dict)):
            return validate(given)
        runs, places = expand(given["runs"])
        params = validate(given | {"runs": runs})
        params._given, params._places = given, places
        return params

    @model_validator(mode="after")
    def _servers_give_only_the_top(self) -> Self:
        served = any(isinstance(run.model, ServedSettings) for run in self.runs.values())
        if self.decode.all_logits and served:
            raise ValueError("a server cannot give every logit; set decode.all_logits to false")
        return self

    @field_validator("runs")
    @classmethod
    def _distinct_on_any_disk(cls, runs: dict[str, Run]) -> dict[str, Run]:
        if len({name.lower() for name in runs}) < len(runs):
            raise ValueError("run names must differ in more than letter case")
        return runs

"""Every stage, in order: its params, its outputs and what it reads.

A stage's work is `run` in the module of its name, under `stages`. Where that depends on the kind of
run, each kind has a subclass."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, PlainSerializer, SerializeAsAny

from slipfinder._evaluate.settings import Analysis, TableSettings
from slipfinder._files import Json
from slipfinder._models.base import Model, Prompt
from slipfinder._models.cost import Cost
from slipfinder._models.settings import ModelSettings
from slipfinder._repair.case import Case
from slipfinder._settings import Plugin, Settings
from slipfinder._study.job import AnyJob, Layout, Stage
from slipfinder._study.sweeps import Swept
from slipfinder._tasks.inverses import Inverse
from slipfinder._tasks.writers.base import Writer
from slipfinder._trace.trace import Steps, Trace

PLOTS = ("trend", "localization", "dip")


class Chains(Stage):
    layout = Layout("chains", "chains", (".json",), is_shard=True)

    start: int
    stop: int

    @abstractmethod
    def write(self, path: Path) -> None:
        """All that the model will see of this shard's problems."""


class Decode(Stage):
    layout = Layout("decode", "logits", (".safetensors",), ("chains",), is_shard=True)

    model: ModelSettings

    @abstractmethod
    def decode(self, job: AnyJob, model: Model) -> tuple[Prompt, Json]:
        """Write the shard. Give the prompt around any problem, and facts to record."""

    @abstractmethod
    def first_prompt(self, job: AnyJob) -> tuple[Prompt, str]:
        """The shard's first prompt, with the right answer if the model is to find one freely."""

    @abstractmethod
    def rough_tokens(self, job: AnyJob) -> int: ...


class Opened(NamedTuple):
    """A trace with no label, and the means to go on with it."""

    trace: Trace
    writer: Callable[..., Writer] | None = None  # from a model; for repair, also a Redo
    is_slip: Callable[[Steps], bool] | None = None  # of the last step, for the upper bounds alone
    passes: Callable[[str], bool] | None = None  # by the known answer, for a job that is marked so


class Shard(Settings):
    """How `check` and `redo` get a part of a run's traces, whatever its kind."""

    with_answers: bool | None = None  # only for a job that is marked as seeing them

    @abstractmethod
    def open(self, job: AnyJob) -> dict[str, Opened]:
        """The shard's traces, by the names that stored findings go by."""


class Rollouts(Stage):
    layout = Layout("rollouts", "rollouts", (".json",), ("chains", "decode"), is_shard=True)
    model: ModelSettings
    split: str
    grader: Plugin
    samples: int
    temperature: float


class Score(Stage):
    layout = Layout("score", "scores", (".parquet",), is_shard=True)
    model: ModelSettings
    shard: int
    shards: int
    is_optional: bool | None = None  # for a server, which may be unable to score
    skips_runs: bool | None = None  # which checks judge better than a reader without context


class Traces(Stage):
    layout = Layout("traces", "traces", (".parquet",), ("chains", "decode", "rollouts", "score"))

    model_name: str = ""

    @abstractmethod
    def gather(self, job: AnyJob) -> Iterator[Trace]:
        """The run's traces, with their labels."""

    def named(self, traces: list[Trace]) -> dict[str, Trace]:
        """The traces, by the names that stored findings go by."""
        return {trace.id: trace for trace in traces}


class Check(Stage):
    layout = Layout("check", "checks", (".parquet",), ("chains", "decode", "traces"), is_shard=True)

    reading: SerializeAsAny[Shard]
    check: Plugin
    below: float | None
    most: int | None
    model: ModelSettings | None = None
    inverses: tuple[Inverse, ...] = ()


class Means(Stage):
    layout = Layout("means", "means", (".parquet",), ("traces",))
    signal: str


class Residuals(Stage):
    layout = Layout("residuals", "residuals", (".parquet",), ("traces", "means"))
    signal: str


class Localize(Stage, Analysis):
    layout = Layout(
        "localize", "localization", (".json", ".parquet"), ("traces", "check", "means", "residuals")
    )


# A trace's case, once a localizer has had its say. It takes the trace's writers by role.
Inform = Callable[[str, Case, dict[str, Writer], Cost], Case]


def _line_and_worked(reverse: Inverse) -> Json:
    return {"line": reverse.line, "worked": reverse.worked}


class Redo(Stage):
    layout = Layout(
        "redo", "redone", (".json",), ("chains", "decode", "check", "localize"), is_shard=True
    )

    reading: SerializeAsAny[Shard]
    model: ModelSettings
    policies: list[str]
    threshold: float
    budget: int
    temperature: float
    seed: int
    stronger: ModelSettings | None = None
    top_k: int | None = None
    reverse: Annotated[Inverse, PlainSerializer(_line_and_worked)] | None = None
    signal: str | None = None  # for the default rule
    check_below: float | None = None  # for the policy `located`
    tokens: int | None = None  # the budget of a policy with a test
    checker: ModelSettings | None = None  # which its checks ask, beside the run's own

    def informer(self, job: AnyJob, opened: dict[str, Opened], models: dict[str, Model]) -> Inform:
        """What tells a policy about a trace. Only a subclass that has a localizer adds anything."""
        return lambda name, case, writers, cost: case


class Repair(Stage):
    layout = Layout("repair", "repair", (".json",), ("traces", "localize", "redo"))

    resamples: int
    seed: int
    grader: Plugin | None = None  # without one, an answer is right if it is the reference itself
    impossible: str | None = None  # why


class Figures(Stage):
    layout = Layout(
        "figures",
        "figures",
        (
            "reports/figures/{name}",  # with only those that the run's data can fill
            *(f"reports/plots/{plot}/{{name}}.csv" for plot in PLOTS),
        ),
        ("localize", "repair"),
    )


class Report(Stage):
    layout = Layout(
        "report",
        "report",
        (
            "reports/report.html",
            "reports/report.md",
            "reports/metrics.json",
            "reports/summary.json",
            *(f"reports/comparison.{kind}" for kind in ("csv", "svg", "pdf")),
            *(f"reports/methods.{kind}" for kind in ("csv", "tex", "svg", "pdf")),
        ),
        ("traces", "localize", "repair", "figures"),
    )
    runs: list[str]
    table: TableSettings = TableSettings()
    tasks: list[str] = Field(default_factory=list)  # of all the runs, by name
    notes: list[str]  # where the plan departs from the params
    places: dict[str, Swept] = Field(default_factory=dict)
    given: Json = Field(default_factory=dict, exclude=True)  # all that matters of them is keyed


STAGES = {stage.layout.stage: stage.layout for stage in Stage.__subclasses__()}

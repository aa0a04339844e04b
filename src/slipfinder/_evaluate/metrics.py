"""The shape of a run's metrics. docs/reference.md says what each key holds."""

from typing import NotRequired, TypedDict

from slipfinder._evaluate.bootstrap import Estimate
from slipfinder._evaluate.systematic import Instance
from slipfinder._files import Json

Figures = dict[str, float | None]
Estimates = dict[str, Estimate]


class Counts(TypedDict):
    models: list[str]
    chains: int
    prompts: int
    problems: int
    steps: int
    clean_chains: int
    final_accuracy: float | None
    allowed_mass: float | None
    unlabelled: int  # traces whose steps were not judged
    cut_off: int
    unlabelled_cut_off: int
    ungraded: int  # solutions whose answer the grader could not read
    graded_examples: list[Json]
    labels_are_estimates: bool
    recovered_counted: int  # traces in which an error that was put right is scored as a slip


class Limits(TypedDict):
    limits: dict[str, str]
    misread_examples: list[Instance]


class StepMetrics(TypedDict):
    step_error_rate: float | None
    auroc: Figures
    auroc_intervals: Estimates
    position_mean: Figures
    positions: dict[str, Json]


class NullMetrics(TypedDict):
    offset_residual: Figures
    dip: dict[str, Json]
    null: dict[str, Json]


class Subset(TypedDict):
    """Localization on some of the erring traces, by method."""

    n: int
    problems: int
    first: Figures
    any: Figures
    intervals: Estimates
    strongest_baseline: str
    gain: Estimates
    beats_baseline: dict[str, bool]
    calibrated_over_first_slip: NotRequired[Estimate]
    checked_over_calibrated: NotRequired[Estimate]
    strongest_built_in: NotRequired[str]
    own_over_built_in: NotRequired[Estimates]  # by the user's localizer


class Spent(TypedDict):
    share_of_steps: float | None
    tokens: float | None  # per trace
    found: Estimate


class CheckMetrics(TypedDict):
    unfitted: Estimate
    each: dict[str, Spent]
    adds: Estimates
    all: Spent
    least_sure: dict[str, Spent]  # by the percentage of steps that are checked
    at_random: dict[str, Spent]
    below: Figures


class LocalizationMetrics(Counts, Limits, StepMetrics, NullMetrics):
    version: int
    kind: str
    label_free: str  # the method that uses all the evidence, and no label
    has_confidence: bool
    check_names: list[str]
    saw_answer: int  # traces that were judged with their known answer, or as known failures
    dataset: str | None
    accuracy: Estimate
    signal: str
    coverage: float
    localization: dict[str, Subset]
    verdicts: dict[str, Json]
    signals: Estimates
    agents: Estimates  # how often the suspect is the blamed agent's, by method
    checks: CheckMetrics | None
    silent_checks: list[str]  # that returned nothing
    methods: list[Json]
    methods_by: str | None  # the column that breaks them down
    answers: dict[str, Json]
    calibration: Json | None  # a saved one that was tested


class RepairMetrics(TypedDict):
    oracle_repair: Json
    repair: dict[str, Json]
    repair_skipped: str | None
    equal_tokens: NotRequired[Json]
    tested: NotRequired[Json]


class Metrics(LocalizationMetrics, RepairMetrics):
    left_out: int
    refused: NotRequired[int]  # traces that stay in, though a request for them was refused
    sweep: NotRequired[Json]
    lead: NotRequired[Json]  # of the setting that leads its sweep
    paired: NotRequired[dict[str, Json]]  # by the run that is subtracted

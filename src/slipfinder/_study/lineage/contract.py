"""The import contract of the stages: what the code of each may use.

A job is keyed by all of that, whole, so no change to it can be missed. `lint-imports` holds each
module here to its entry. A name stands for a module, or for a package without its subpackages; with
`.*`, for those too.
"""

# These only declare a job. All that they decide reaches it as params, which are keyed by value.
FRAME = ("_study.job", "_study.declared", "_study.params")
_EVERYWHERE = ("_errors", "_files", "_plugins", "_progress", "_settings", "_trace")
_DECODING = ("_models", "_tasks")
_WRITING = (*_DECODING, "_trace.*", "_tasks.grading", "_tasks.writers")
_SEARCHING = ("_replay.search", "_replay.falls")
_CHECKING = (*_WRITING, "_checks.*", "_study.shards")
_READING = (
    "_formats.*",
    "_trace.*",
    "_tasks",
    "_tasks.grading",
    "_study.datasets",
    "_study.shards",
)
_ANALYSING = ("_localize", "_trace.*", "_study.shards")
_EVALUATING = (*_ANALYSING, "_evaluate", "_models", "_repair.names")
_REPORTING = (
    *_EVALUATING,
    *_CHECKING,
    *_READING,
    "_report.*",
    "_git",
    "_study.stages",
    "_study.sweeps",
)

MAY_IMPORT: dict[str, tuple[str, ...]] = {
    # The stages that run a model. None may use an analysis, but for the policies that follow one.
    "_study.stages.chains": (),
    "_study.stages.decode": ("_models",),
    "_study.stages.rollouts": (
        *_WRITING,
        *_SEARCHING,
        "_study.shards.solutions",
        "_study.datasets",
    ),
    "_study.stages.score": (*_READING, "_models"),
    "_study.stages.check": _CHECKING,
    "_study.stages.redo": (*_WRITING, "_repair"),
    "_study.stages.guided_redo": (*_CHECKING, "_repair", "_repair.guided", "_localize"),
    # What those do for each kind of run, and on each backend.
    "_study.shards.chains.decoding": (*_DECODING, "_study.shards.chains"),
    "_study.shards.chains.opening": (*_WRITING, "_study.shards.chains"),
    "_study.shards.solutions.questions": ("_tasks", "_study.datasets"),
    "_study.shards.solutions.writing": (*_DECODING, "_study.shards.solutions"),
    "_study.shards.solutions.opening": (*_WRITING, "_study.shards.solutions"),
    "_study.shards.records": ("_study.shards",),
    "_models.local.model": ("_models", "_models.local"),
    "_models.served.model": ("_models", "_models.served"),
    # The analysis.
    "_study.stages.traces": ("_study.shards",),
    "_study.labelling.chains": ("_tasks", "_trace.*", "_study.shards.chains"),
    "_study.labelling.solutions": (*_WRITING, "_study.shards.solutions"),
    "_study.labelling.records": _READING,
    "_study.stages.means": _ANALYSING,
    "_study.stages.residuals": _ANALYSING,
    "_study.stages.localize": _EVALUATING,
    "_study.stages.repair": (*_EVALUATING, "_tasks.grading"),
    "_study.stages.figures": _REPORTING,
    "_study.stages.report": _REPORTING,
}


def allowed(module: str) -> list[str]:
    """All that a module of slipfinder's may use, itself included. Empty if it has no entry."""
    name = module.removeprefix("slipfinder.")
    return [name, *_EVERYWHERE, *MAY_IMPORT[name]] if name in MAY_IMPORT else []

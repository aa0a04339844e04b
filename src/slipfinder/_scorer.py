"""Give any trace confidences. A model is loaded only for one that has none of its own."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._trace import Trace

if TYPE_CHECKING:
    from slipfinder._models.base import Model


def model_settings(name: str | None, url: str | None, **more: Any) -> Mapping[str, Any] | None:
    """A command's model options, as params.yaml would give them. NAME@REVISION pins a model."""
    if name is None:
        if url:
            raise SlipfinderError("--url needs --model, the name that the server knows it by")
        return None
    revision = None
    if "@" in name and not url and not Path(name).is_dir():
        name, _, revision = name.rpartition("@")
    given = {"name": name, "revision": revision, "url": url, **more}
    return {key: value for key, value in given.items() if value is not None}


class Scorer:
    def __init__(self, model: str | Mapping[str, Any] | None, problem: str | None = None) -> None:
        self.settings, self.problem = model, problem

    @cached_property
    def model(self) -> "Model":
        from slipfinder._config.load import validated
        from slipfinder._config.models import ModelSettings
        from slipfinder._models.load import cached_model

        return cached_model(validated(ModelSettings, self.settings or ""))

    def prepare(self, trace: Trace) -> None:
        """Fail now if the model cannot be had: that is no fault of this one trace."""
        if trace.kind == "unscored" and self.settings:
            _ = self.model

    def __call__(self, trace: Trace) -> Trace:
        (scored,) = self._scored([trace])
        if isinstance(scored, SlipfinderError):
            raise scored
        return scored

    def all(self, traces: Sequence[Trace]) -> list[Trace]:
        """Every trace that fits the model's context. The others are named in a warning."""
        kept = []
        for trace, scored in zip(traces, self._scored(traces), strict=True):
            if isinstance(scored, Trace):
                kept.append(scored)
            else:
                warnings.warn(f"{trace.id} is left out: {scored}", SlipfinderWarning, stacklevel=2)
        if not kept:
            raise SlipfinderError("no trace is left")
        return kept

    def _scored(self, traces: Sequence[Trace]) -> Sequence[Trace | SlipfinderError]:
        if self.problem:
            traces = [replace(trace, problem=trace.problem or self.problem) for trace in traces]
        if not (unscored := [trace for trace in traces if trace.kind == "unscored"]):
            return traces
        if self.settings is None:
            raise SlipfinderError(
                f"{unscored[0].id if traces[1:] else 'it'} has text, but no 'confidences' and no "
                "logprobs (a table needs a 'confidence' column); name a local model to score the "
                "text, with --model"
            )
        from slipfinder._decoding.driver import run_all
        from slipfinder._decoding.signals import text_signals
        from slipfinder._decoding.text import text_width, with_tokens

        model, name = self.model, self.model.describe()["model"]
        programs = [with_tokens(model, trace) for trace in unscored]
        results = run_all(programs, text_width(model, unscored), "scoring" if traces[1:] else None)
        scored = (text_signals(each, name) if isinstance(each, Trace) else each for each in results)
        return [next(scored) if trace.kind == "unscored" else trace for trace in traces]

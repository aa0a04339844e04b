"""Give any trace confidences, and run its checks. A model is loaded only when one is needed."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._trace import Trace

if TYPE_CHECKING:
    from slipfinder._checks.checker import Checker
    from slipfinder._config.params import CheckSettings
    from slipfinder._models.base import Model

Named = str | Mapping[str, Any]  # as in params.yaml
_ENGINES = RLock()  # a local model's cache is shared, so threads take turns
_FLAT = 0.9  # the confidence of a step that nothing has scored
_UNSCORED = f"It has no confidences, so every step starts at {_FLAT} and is checked."


def model_settings(name: str | None, url: str | None, **more: Any) -> Mapping[str, Any] | None:
    """A command's model options, as params.yaml would give them."""
    if name is None:
        if url:
            raise SlipfinderError("--url needs --model, the name that the server knows it by")
        return None
    if more.get("tokenizer") and not url:
        raise SlipfinderError("--tokenizer goes with --url; a local model has its own")
    given = {"name": name, "url": url, **more}
    return {key: value for key, value in given.items() if value is not None}


def check_settings(given: Sequence[str] | None) -> list[Named]:
    """A command's --check options: each a name, or a mapping as in params.yaml."""
    if not given:
        return []
    import yaml

    try:
        return [yaml.safe_load(text) if text.lstrip().startswith("{") else text for text in given]
    except yaml.YAMLError:
        raise SlipfinderError(
            "--check takes a name, or YAML like '{name: judge, below: 0.9}'"
        ) from None


def _flat(trace: Trace) -> Trace:
    steps = tuple(replace(step, confidence=_FLAT) for step in trace.steps)
    return replace(trace, steps=steps, kind="plain", notes=(_UNSCORED,))


def _doubted(trace: Trace) -> Trace:
    """Without confidences, a trace can be clean only if the checks said something of every step."""
    numbers = (
        [p for f in step.checks.values() for p in f.numbers.values()] for step in trace.steps
    )
    if _UNSCORED not in trace.notes or all(set(found) - {0.5} for found in numbers):
        return trace
    return replace(trace, doubts=("Nothing vouches for some of its steps.",))


class Scorer:
    def __init__(
        self, model: Named | None, problem: str | None = None, checks: Sequence[Named] = ()
    ) -> None:
        self.settings, self.problem = model, problem
        self.checks: list[CheckSettings] = []
        if checks:
            from slipfinder._config.load import validated
            from slipfinder._config.params import Checks

            self.checks = validated(Checks, [checks] if isinstance(checks, str) else list(checks))
        self.check_names = [check.name for check in self.checks]

    @cached_property
    def checkers(self) -> list["Checker"]:
        return list(map(self._checker, self.checks))

    @cached_property
    def model(self) -> "Model":
        from slipfinder._config.load import validated
        from slipfinder._config.models import ModelSettings
        from slipfinder._models.load import cached_model

        return cached_model(validated(ModelSettings, self.settings or ""))

    @property
    def turn(self) -> AbstractContextManager[object]:
        """Hold this while a model works."""
        is_served = isinstance(self.settings, Mapping) and self.settings.get("url")
        of_checks = (check.model.backend != "openai" for check in self.checks if check.model)
        return _ENGINES if (self.settings and not is_served) or any(of_checks) else nullcontext()

    def asks_a_model(self, trace: Trace) -> bool:
        is_scored = trace.kind == "unscored" and self.settings is not None
        return is_scored or any(checker.model for checker in self.checkers)

    def prepare(self, trace: Trace) -> None:
        """Fail now if the model cannot be had: that is no fault of this one trace."""
        if trace.kind == "unscored" and self.settings:
            _ = self.model
        _ = self.checkers

    def __call__(self, trace: Trace) -> Trace:
        (scored,) = self.each([trace])
        if isinstance(scored, SlipfinderError):
            raise scored
        return scored

    def each(self, traces: Sequence[Trace]) -> list[Trace | SlipfinderError]:
        """In batches. One that is past the model's context comes as its error."""
        with self.turn:
            scored = self._scored(traces)
            checked = iter(self._checked([each for each in scored if isinstance(each, Trace)]))
        return [next(checked) if isinstance(each, Trace) else each for each in scored]

    def all(self, traces: Sequence[Trace]) -> list[Trace]:
        """Every trace that fits the model's context. The others are named in a warning."""
        kept = []
        for trace, scored in zip(traces, self.each(traces), strict=True):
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
        if self.settings is None and self.checks:
            return [_flat(trace) if trace.kind == "unscored" else trace for trace in traces]
        if self.settings is None and (advice := unscored[0].advice):
            named = f"{unscored[0].id}: " * bool(traces[1:])
            raise SlipfinderError(
                f"{named}{advice}, or name a model to score its text, with --model"
            )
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

    def _checker(self, check: "CheckSettings") -> "Checker":
        from slipfinder._checks.checker import Checker, asks_a_model

        if check.name == "reverse":
            raise SlipfinderError(
                "the check 'reverse' needs a task's reverse line, so it runs only in a study; "
                "for text, use 'arithmetic' or 'again'"
            )
        if not asks_a_model(check.plugin):
            return Checker(check.plugin, None, check.below, check.most)
        if not (check.model or self.settings):
            raise SlipfinderError(f"the check '{check.name}' needs a model; give --model")
        from slipfinder._models.load import cached_model

        model = cached_model(check.model) if check.model else self.model
        return Checker(check.plugin, model, check.below, check.most)

    def _checked(self, traces: list[Trace]) -> list[Trace]:
        for checker in self.checkers if traces else ():
            from slipfinder._decoding.driver import run_all
            from slipfinder._decoding.text import text_width

            if blank := [trace for trace in traces if not any(step.text for step in trace.steps)]:
                raise SlipfinderError(
                    f"a check needs the text of the 'steps', which {blank[0].id} lacks"
                )
            width = text_width(checker.model, traces, copies=3) if checker.model else 1
            thorough = replace(checker, below=None, most=None)  # for want of a confidence to go by
            programs = [
                (thorough if _UNSCORED in t.notes else checker).all(t.problem, t.steps)
                for t in traces
            ]
            checked = run_all(programs, width, checker.settings.name if traces[1:] else None)
            traces = [replace(t, steps=steps) for t, steps in zip(traces, checked, strict=True)]
        return list(map(_doubted, traces))

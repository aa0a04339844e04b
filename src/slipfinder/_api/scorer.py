"""Give any trace confidences, and run its checks. A model is loaded only when one is needed."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from slipfinder._errors import SlipfinderError, SlipfinderWarning, TokenLimitError, UnfitModelError
from slipfinder._formats.library.recording import is_recording
from slipfinder._trace.trace import Trace, with_findings

if TYPE_CHECKING:
    from slipfinder._checks.checker import Checker
    from slipfinder._checks.settings import CheckSettings
    from slipfinder._models.base import Model
    from slipfinder._models.cache import Cache
    from slipfinder._models.models import Models

Named = str | Mapping[str, Any]  # as in params.yaml
Scored = Trace | SlipfinderError


_BARE = "Nothing judged its steps. Record with --logprobs, give a --check, or use 'bisect'."


class Scorer:
    def __init__(
        self,
        model: Named | None,
        problem: str | None = None,
        checks: Sequence[Named] = (),
        cache: "Cache" = None,
        *,
        models: "Models | None" = None,
        needs_evidence: bool = True,
    ) -> None:
        """Unless it `needs_evidence`, a trace may have neither confidences nor checks."""
        self.settings, self.problem = model, problem
        self._cache, self._models = cache, models
        self.takes_bare_text = bool(checks) or not needs_evidence
        self.checks: list[CheckSettings] = []
        if checks:
            from slipfinder._checks.settings import Checks
            from slipfinder._settings import validated

            if any(not isinstance(check, str | Mapping) for check in checks):
                raise SlipfinderError("give each check by its name, as in 'my_module:MyCheck'")
            self.checks = validated(Checks, [checks] if isinstance(checks, str) else list(checks))
        self.check_names = [check.name for check in self.checks]

    @cached_property
    def models(self) -> "Models":
        from slipfinder._models.models import for_one_call

        return self._models or for_one_call(self._cache)

    @property
    def takes_text(self) -> bool:
        return bool(self.settings) or self.takes_bare_text

    @cached_property
    def checkers(self) -> list["Checker"]:
        return list(map(self._checker, self.checks))

    @cached_property
    def model(self) -> "Model":
        from slipfinder._models.settings import ModelSettings
        from slipfinder._settings import validated

        return self.models.get(validated(ModelSettings, self.settings or ""))

    @property
    def is_served(self) -> bool:
        return isinstance(self.settings, Mapping) and bool(self.settings.get("url"))

    def _needs_scores(self, trace: Trace) -> bool:
        """Whether a model is to score it.

        That sees no context, so for a run it is a last resort.
        """
        if trace.was_checked and self.settings is None:
            return False
        return trace.kind == "unscored" and not (trace.is_run and self.takes_bare_text)

    def asks_a_model(self, trace: Trace) -> bool:
        is_scored = self._needs_scores(trace) and self.settings is not None
        return is_scored or any(checker.model for checker in self.checkers)

    def prepare(self, trace: Trace) -> None:
        """Fail now if the model cannot be had: that is no fault of this one trace."""
        if self._needs_scores(trace) and self.settings:
            _ = self.model
        _ = self.checkers

    def __call__(self, trace: Trace) -> Trace:
        (scored,) = self.each([trace])
        if isinstance(scored, SlipfinderError):
            raise scored
        return scored

    def each(self, traces: Sequence[Trace]) -> list[Scored]:
        """Score and check traces in batches. One that a model refuses comes as its error."""
        if self.checks:  # which take the place of those that a record holds
            traces = list(map(_unchecked, traces))
        return self.checked(self._scored(traces), self.checkers)

    def each_apart(self, traces: Sequence[Trace]) -> list[Scored]:
        """As `each`, but a trace that is at fault in any way costs only itself."""
        for trace in traces:
            self.prepare(trace)
        try:
            return self.each(traces)
        except UnfitModelError:
            raise
        except SlipfinderError as error:
            if len(traces) == 1:
                return [error]
            return [scored for trace in traces for scored in self.each_apart([trace])]

    def all(self, traces: Sequence[Trace]) -> list[Trace]:
        """Every trace that no model refuses. The others are named in a warning."""
        results = self.each(traces)
        if unpaid := [each for each in results if isinstance(each, TokenLimitError)]:
            raise type(unpaid[0])(not_done(unpaid[0], len(unpaid), len(traces)))
        for trace, scored in zip(traces, results, strict=True):
            if not isinstance(scored, Trace):
                warnings.warn(f"{trace.id} is left out: {scored}", SlipfinderWarning, stacklevel=2)
        if not (kept := [each for each in results if isinstance(each, Trace)]):
            raise SlipfinderError("no trace is left")
        return kept

    def checked(self, traces: Sequence[Scored], checkers: Sequence["Checker"]) -> list[Scored]:
        results = list(traces)
        for checker in checkers:
            going = {index: each for index, each in enumerate(results) if isinstance(each, Trace)}
            label = checker.name if len(going) > 1 else None
            findings = checker.run([*going.values()], label=label) if going else []
            for (index, trace), own in zip(going.items(), findings, strict=True):
                if isinstance(own, SlipfinderError):
                    results[index] = own
                else:
                    results[index] = with_findings(trace, checker.name, own)
        return results

    @cached_property
    def _why_not_scored(self) -> str | None:
        """A note, if the server cannot score. Only traces that have checks can do without."""
        from slipfinder._models.scoring import why_not_scored

        return why_not_scored(self.model) if self.is_served and self.takes_bare_text else None

    def _scored(self, traces: Sequence[Trace]) -> Sequence[Scored]:
        if self.problem:
            traces = [replace(trace, problem=trace.problem or self.problem) for trace in traces]
        if not (unscored := [trace for trace in traces if self._needs_scores(trace)]):
            return traces
        if self.settings is None:
            if self.takes_bare_text:
                return traces
            if all(is_recording(trace.record) for trace in unscored):  # whose turns can be shown
                noted = {
                    id(trace): replace(trace, notes=(*trace.notes, _BARE)) for trace in unscored
                }
                return [noted.get(id(trace), trace) for trace in traces]
            raise SlipfinderError(_lacks_confidences(unscored[0], is_alone=len(traces) == 1))
        if note := self._why_not_scored:
            return [
                replace(t, notes=(*t.notes, note)) if t.kind == "unscored" else t for t in traces
            ]

        from slipfinder._models.driver import run_all, width_for
        from slipfinder._models.scoring import with_tokens
        from slipfinder._trace.signals.steps import text_signals

        model, name = self.model, self.model.describe()["model"]
        programs = [with_tokens(model, trace) for trace in unscored]
        results = run_all(programs, width_for(model, unscored), "scoring" if traces[1:] else None)
        scored = (text_signals(each, name) if isinstance(each, Trace) else each for each in results)
        return [next(scored) if self._needs_scores(trace) else trace for trace in traces]

    def _checker(self, check: "CheckSettings") -> "Checker":
        from slipfinder._checks.budget import Budget
        from slipfinder._checks.checker import Checker

        if check.name == "reverse":
            raise SlipfinderError(
                "the check 'reverse' needs a task's reverse line, so it runs only in a study; "
                "for text, use 'arithmetic' or 'again'"
            )
        if not (
            checker := Checker(check.plugin, None, Budget(check.below, check.most))
        ).asks_a_model:
            return checker
        if not (check.model or self.settings):
            raise SlipfinderError(f"the check '{check.name}' needs a model; give --model")
        return replace(checker, model=self.models.get(check.model) if check.model else self.model)


def not_done(limit: TokenLimitError, traces: int, total: int) -> str:
    return (
        f"{limit}, so {traces:,} of {total:,} traces are not done; with the cache, the same "
        "command goes on from here"
    )


def _lacks_confidences(trace: Trace, is_alone: bool) -> str:
    lack = trace.advice or (
        "it has text, but no 'confidences' and no logprobs (a table needs a 'confidence' column)"
    )
    named = "" if is_alone else f"{trace.id}: "
    return f"{named}{lack}; or name a model to score its text, with --model, or give a --check"


def _unchecked(trace: Trace) -> Trace:
    if not trace.was_checked:
        return trace
    return replace(
        trace, steps=tuple(replace(step, checks={}) for step in trace.steps), was_checked=False
    )

"""The answer for one trace."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from slipfinder._errors import NoTurnError, SlipfinderError, SlipfinderWarning, suggest
from slipfinder._files import Json
from slipfinder._localize.calibration import Calibration, evidence_for, judged, weighed
from slipfinder._localize.evidence import Evidence, doubts_of, meant
from slipfinder._localize.features import columns_needed
from slipfinder._localize.formulas import position_means, residuals
from slipfinder._localize.rows import Values
from slipfinder._trace.signals.confidence import weakest_tokens
from slipfinder._trace.signals.steps import DECODED_SIGNALS, TEXT_SIGNALS
from slipfinder._trace.trace import Finding, Source, Step, Token, Trace

METHODS = ("first-slip", "calibrated", "checked", "detrended", "raw")


@dataclass(frozen=True)
class LocatedStep:
    text: str
    confidence: float  # NaN where nothing scored the step
    p_first_slip: float
    weakest: Token | None = None  # with `text`, `probability` and `alternatives`
    checks: dict[str, float] = field(default_factory=dict)  # such as `reverse.previous`
    signals: Mapping[str, float] = field(default_factory=dict)
    agent: str | None = None  # in a run with several
    context: str | None = None  # what others said since the step before
    calls: tuple[str, ...] = ()  # the tools that it calls
    source: Source | None = None  # with `messages`, `trace_id` and `span_id`

    def to_dict(self) -> Json:
        confidence = None if math.isnan(self.confidence) else self.confidence
        shown = "text", "probability", "alternatives"
        weakest = self.weakest and {key: getattr(self.weakest, key) for key in shown}
        source = self.source and self.source._asdict()
        of_runs = ("agent", "context", "calls") if self.context is None else ()
        own = {key: value for key, value in vars(self).items() if key not in of_runs}
        return own | {"confidence": confidence, "weakest": weakest, "source": source}


@dataclass(frozen=True)
class Location:
    """Steps count from 1. `suspect` is always the best step; `verdict` says whether to act."""

    id: str
    suspect: int
    verdict: str  # clean, slip or unclear
    p_clean: float
    candidates: list[int]
    steps: list[LocatedStep]
    method: str
    calibrated: bool  # if not, the probabilities rank the steps but are not frequencies
    notes: list[str] = field(default_factory=list)
    signal: str = "confidence"  # behind each step's confidence and weakest token
    scored: float = 1.0  # the share of the model's text that has logprobs and lies in a step
    left_out: list[str] = field(default_factory=list)  # each part that is in no step
    doubts: list[str] = field(default_factory=list)  # the notes that forbid `clean`
    problem: str = ""
    group: str = ""
    model: str = ""
    reason: str | None = None  # why a check holds the suspect to be wrong
    category: str | None = None
    quote: str | None = None
    agent: str | None = None  # whose step the suspect is
    tokens: int = 0  # that the checks cost
    saw_answer: bool = False  # the known answer, or that it is wrong
    tools: str = ""  # that an agent could call
    after: str = ""  # what others said after a run's last turn
    is_run: bool = False  # its steps are an agent's turns
    passed: bool | None = None  # its known outcome
    blame: str | None = None  # agent, user, tool or setup
    fix: str | None = None  # a suggested change
    recovered: list[int] = field(default_factory=list)  # steps whose error was put right later

    @cached_property
    def has_evidence(self) -> bool:
        """Whether the suspect and the chances rest on anything. If not, they are not shown."""
        return self.verdict != "unclear" or any(map(has_evidence, self.steps))

    def to_dict(self) -> Json:
        """What `slipfinder locate --json` prints."""
        own = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return own | {"steps": [step.to_dict() for step in self.steps]}


def has_evidence(step: LocatedStep) -> bool:
    """A check's 0.5 says nothing."""
    return not math.isnan(step.confidence) or any(n != 0.5 for n in step.checks.values())


def line_without_steps(trace: Trace, why: Exception) -> Json:
    """What `locate --json` prints for a record that was not judged."""
    doubts = [str(why)]
    found = Location(trace.id, 0, "unclear", 0, [], [], "", False, doubts, doubts=doubts)
    own = {key: getattr(trace, key) for key in ("problem", "group", "model", "passed")}
    if isinstance(why, NoTurnError):
        own |= {"category": why.category, "reason": "It ended before the model's first turn."}
    return found.to_dict() | own | {"suspect": None, "p_clean": None, "method": None, "scored": 0}


def _is_same(one: str, other: str) -> bool:
    """Whether two names mean one signal. In text, the default has been each of three."""
    return one == other or {one, other} <= {"confidence", "result", "choices"}


def _agree(method: str, calibration: Calibration | None, checks: Sequence[str]) -> None:
    if (method == "checked") != bool(checks):
        raise SlipfinderError("the method 'checked' and --check go together")
    if method != "checked" and (method == "calibrated") != bool(calibration):
        raise SlipfinderError(
            "the method 'calibrated' and a calibration go together; "
            "make one with 'slipfinder calibrate'"
        )
    if calibration and set(calibration.checks) != set(checks):
        fitted = ", ".join(calibration.checks) or "none"
        raise SlipfinderError(f"give the checks that the calibration was fitted with: {fitted}")
    if "probe" in checks and not calibration:
        raise SlipfinderError(
            "a probe has to be fitted first, by 'slipfinder calibrate --check probe'"
        )


def check_numbers(step: Step) -> dict[str, float]:
    return {f"{n}.{key}": p for n, found in step.checks.items() for key, p in found.numbers.items()}


def _notes(trace: Trace) -> list[str]:
    findings = (
        (n, found) for n, step in enumerate(trace.steps, 1) for found in step.checks.values()
    )
    return [f"Step {number}: {found.note}" for number, found in findings if found.note]


def _is_recovered(step: Step) -> bool:
    return any(found.recovered for found in step.checks.values())


def strongest(findings: Iterable[Finding]) -> Finding:
    """The finding that trusts the step least, among those that say what is wrong."""
    worded = (found for found in findings if found.reason or found.category or found.quote)
    return min(worded, key=lambda found: found.trust, default=Finding({}))


def _what_would_settle(evidence: Evidence, is_calibrated: bool) -> str:
    if (unknown := evidence.unknown).any():
        return (
            f"{'Its' if unknown.all() else 'Some of its'} steps have no confidence, and no check "
            "had anything to say of them. Logprobs would help, or a model to score the text "
            "(--model), or a check that asks one (--check critic)."
        )
    ways = {
        "a judge (--check critic)": "critic" not in evidence.checks,
        "a calibration on labelled traces ('slipfinder calibrate')": not is_calibrated,
        "replays against a test ('slipfinder bisect')": True,
    }
    return f"To settle it, try {', or '.join(way for way in ways if ways[way])}."


class Locator:
    def __init__(
        self,
        method: str | None = None,
        calibration: Calibration | None = None,
        signal: str | None = None,
        checks: Sequence[str] = (),
    ) -> None:
        self.method = method or (
            "checked" if checks else "calibrated" if calibration else "first-slip"
        )
        if self.method not in METHODS:
            raise SlipfinderError(f"unknown method '{method}'; {suggest(self.method, METHODS)}")
        _agree(self.method, calibration, checks)
        if calibration and signal and not _is_same(signal, calibration.signal):
            raise SlipfinderError(
                f"the calibration was fitted on the signal '{calibration.signal}'"
            )
        if calibration and {signal, calibration.signal} == {"result", "choices"}:
            message = f"the signal is '{calibration.signal}', which the calibration was fitted on"
            warnings.warn(message, SlipfinderWarning, stacklevel=3)
        self.calibration = calibration
        self.signal = calibration.signal if calibration else signal or "confidence"
        if self.signal not in (known := (*DECODED_SIGNALS, *TEXT_SIGNALS)):
            raise SlipfinderError(f"unknown signal '{self.signal}'; {suggest(self.signal, known)}")
        self.means: Values | None = None  # by position, which `detrended` needs

    def learn_trend(self, traces: Sequence[Trace]) -> None:
        if len(traces) > 1:
            evidence = Evidence.of(traces, self.signal)
            self.means = position_means(evidence.rows, evidence.confidence)

    def __call__(self, trace: Trace) -> Location:
        misfits, signal = self.vet([trace]), self.signal_of(trace)
        evidence = evidence_for(self.calibration, [trace], signal)
        judgement = judged(self.calibration, evidence)
        chosen, doubts = judgement.candidates, doubts_of(trace)
        suspect, verdict = int(judgement.suspects[0]), str(judgement.verdicts[0])
        if self.method in ("raw", "detrended"):
            own = int(np.argmin(np.nan_to_num(self._published(evidence), nan=np.inf))) + 1
            verdict = "unclear" if verdict == "slip" and own != suspect else verdict
            suspect, chosen[own - 1] = own, True
        own_findings = trace.steps[suspect - 1].checks.values() if verdict != "clean" else ()
        why, unknown = strongest(own_findings), []
        if verdict == "unclear" and (evidence.unknown.any() or not doubts):
            unknown = [_what_would_settle(evidence, bool(self.calibration))]
        # The outcome enters only now, so that no reason and no suspect depends on it.
        if verdict == "clean" and trace.passed is False:
            verdict, unknown = "unclear", ["It failed, but no step was found wrong."]
        figures = evidence.confidence.tolist(), judgement.p_first_slip.tolist()
        rows = zip(trace.steps, *figures, weakest_tokens(trace, signal), strict=True)
        return Location(
            id=trace.id,
            suspect=suspect,
            verdict=verdict,
            p_clean=float(judgement.p_clean[0]),
            candidates=(np.flatnonzero(chosen) + 1).tolist(),
            steps=[
                LocatedStep(
                    *(step.text, value, p, weakest, check_numbers(step), step.signals),
                    agent=step.agent or None,
                    context=step.context if trace.is_run or step.context else None,
                    calls=step.calls,
                    source=step.source,
                )
                for step, value, p, weakest in rows
            ],
            method="checked" if trace.was_checked and self.method == "first-slip" else self.method,
            calibrated=bool(self.calibration),
            notes=[*doubts, *unknown, *trace.notes, *_notes(trace), *misfits],
            signal=meant(signal, [trace]),
            scored=trace.scored,
            left_out=list(trace.left_out),
            doubts=doubts,
            problem=trace.problem,
            group=trace.group,
            model=trace.model,
            saw_answer=trace.saw_answer,
            tools=trace.tools,
            after=trace.after,
            is_run=trace.is_run,
            passed=trace.passed,
            reason=why.reason or None,
            category=why.category or None,
            quote=why.quote or None,
            blame=why.blame or None,
            fix=why.fix or None,
            recovered=[n for n, step in enumerate(trace.steps, 1) if _is_recovered(step)],
            agent=trace.steps[suspect - 1].agent or None,
            tokens=sum(found.tokens for step in trace.steps for found in step.checks.values()),
        )

    def vet(self, traces: Sequence[Trace]) -> list[str]:
        """Refuse traces that the calibration cannot judge. Gives the ways in which it fits ill."""
        is_of_text = self.calibration and columns_needed(weighed(self.calibration))
        if is_of_text and any(trace.kind != "text" for trace in traces):
            raise SlipfinderError(
                "the calibration was fitted on text with logprobs, which this lacks"
            )
        return list(dict.fromkeys(note for trace in traces for note in self._misfits(trace)))

    def signal_of(self, trace: Trace) -> str:
        """A calibration of the first release weighed `result`, and called it the confidence."""
        is_old = self.calibration and self.signal == "confidence"
        return "result" if is_old and "result" in trace.steps[0].signals else self.signal

    def _published(self, evidence: Evidence) -> Values:
        if self.method == "raw":
            return evidence.confidence
        if self.means is None:
            raise SlipfinderError(
                "'detrended' compares a trace with the others in its files, so it needs several"
            )
        return residuals(evidence.rows, evidence.confidence, self.means)

    def _misfits(self, trace: Trace) -> list[str]:
        found, fitted = [], self.calibration
        if fitted and fitted.models and trace.model and trace.model not in fitted.models:
            found.append(
                f"The calibration was fitted on another model, {', '.join(fitted.models)}; "
                f"its probabilities may not hold for {trace.model}."
            )
            warnings.warn(found[0], SlipfinderWarning, stacklevel=7)
        if fitted and trace.kind == "text" and "surprise" not in fitted.weights:
            found.append("The calibration was fitted on plain confidences, not on free text.")
        if fitted and len(trace.steps) > fitted.longest:
            found.append(f"The calibration saw no trace of more than {fitted.longest} steps.")
        return found

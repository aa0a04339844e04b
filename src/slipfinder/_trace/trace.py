"""The one record in the middle. Every source becomes traces; nothing after knows the source."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipfinder._files import Json
from slipfinder._trace.values import Choice

PUBLISHED_RUN, STUDY_PROBLEMS = "published-run", "study-problems"
RECORD_FIELDS = (
    *("id", "problem", "text", "steps", "messages", "tools"),
    *("scores", "answer", "reference", "group", "first_error", "passed"),
)
MOST_STEPS = 100_000  # in one trace
CUT_OFF = "It was cut off by its length limit, so its last step may be incomplete."
# A chain decoded on a scaffold; free text with its tokens; bare confidences; or free text that
# has no confidences.
Kind = Literal["chain", "text", "plain", "unscored"]


class Whole(NamedTuple):
    """The whole vocabulary's distribution at one token. None where it is not known."""

    entropy: float | None = None  # in nats
    self_certainty: float | None = None  # its divergence from a uniform one
    top_logprob: float | None = None  # the mean of the 20 highest


class Token(NamedTuple):
    text: str
    probability: float | None  # None where the source did not say
    alternatives: tuple[tuple[str, float], ...] = ()  # what else the model weighed, best first
    whole: Whole = Whole()

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> "Token":
        """Older files have no `whole`."""
        text, probability, others, *more = stored
        return cls(text, probability, tuple(map(tuple, others)), *map(Whole._make, more))

    @property
    def logprob(self) -> float | None:
        return None if self.probability is None else math.log(max(self.probability, 1e-300))


class Finding(NamedTuple):
    """What one check found about one step."""

    numbers: Mapping[str, float]  # from 0 to 1, rising with trust
    tokens: int = 0  # that it cost
    note: str = ""
    states: NDArray[np.float16] | None = None  # for a probe to be fitted on
    reason: str = ""  # why the step is wrong
    category: str = ""
    quote: str = ""  # the words that are wrong
    doubt: str = ""  # why the check could not do its work, which forbids `clean`
    saw_answer: bool = False
    blame: str = ""  # agent, user, tool or setup
    fix: str = ""  # a suggested change
    recovered: bool = False  # the step was wrong, and a later one put that right

    @property
    def trust(self) -> float:
        """Its highest number, or 0 if any is, since that is a proof."""
        return 0 if 0 in self.numbers.values() else max(self.numbers.values(), default=1)


FINDING_TEXTS = ("note", "reason", "category", "quote", "doubt", "blame", "fix")


class Source(NamedTuple):
    """Where a step lies in the user's own record, or in their store."""

    messages: list[int]  # indexes in the record, from 0
    trace_id: str | None = None
    span_id: str | None = None

    def __str__(self) -> str:
        noun = "message" if len(self.messages) == 1 else "messages"
        parts = [f"{noun} {', '.join(map(str, self.messages))}"] if self.messages else []
        if self.span_id:
            parts.append(f"span {self.span_id} of trace {self.trace_id}")
        return "; ".join(parts)


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    confidence: float = math.nan  # NaN where nothing scored it
    signals: Mapping[str, float] = field(default_factory=dict)  # stand-ins, also from 0 to 1
    weakest: Token | None = None
    tokens: tuple[Token, ...] = ()
    allowed_mass: float | None = None
    value: str | None = None  # what it arrives at, where that is known
    choices: tuple[Choice, ...] = field(default=(), compare=False)  # which spelled that value
    lead: str = field(default="", compare=False)  # in a text, what follows the step before
    checks: Mapping[str, Finding] = field(default_factory=dict)
    agent: str = ""
    context: str = ""  # what others said since the step before; checks see it, and it is not blamed
    calls: tuple[str, ...] = ()  # the tools that it calls, by name
    action: str = field(default="", compare=False)  # those calls, as `action_of` spells them
    source: Source | None = field(default=None, compare=False)
    value_tokens: tuple[Token, ...] = ()  # on a scaffold: the model's own, among the allowed ones

    def signal(self, name: str) -> float | None:
        is_own = name == "confidence" or math.isnan(self.confidence)
        return self.confidence if is_own else self.signals.get(name)


Steps = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Label:
    """Which steps are wrong. None stands for a step that nobody judged."""

    slips: tuple[bool | None, ...]
    answer_correct: bool | None = None
    source: str = "user"  # or rule, rollouts or localizer
    reference: str = ""  # the right answer, where the solution was graded against one
    read: str = ""  # the answer that the grader found in it
    is_ungraded: bool = False  # the grader could not tell, so the answer does not count as right
    agent: str = ""  # who is to blame, where the label says so

    @classmethod
    def from_first_error(cls, first: int | None, steps: int, answer: bool | None = None) -> "Label":
        if first is None:
            return cls((False,) * steps, answer)
        return cls((False,) * (first - 1) + (True,) + (None,) * (steps - first), answer)

    @property
    def is_estimate(self) -> bool:
        return self.source == "rollouts"

    @property
    def is_decisive(self) -> bool:
        """Whether it names the step that lost the run, and not the first error of any kind."""
        return self.is_estimate or bool(self.agent)

    @property
    def is_guess(self) -> bool:
        """Whether it is only a localizer's verdict, which nothing may be scored against."""
        return self.source == "localizer"

    @property
    def judges_steps(self) -> bool:
        return self.slips[0] is not None

    @property
    def first_error(self) -> int | None:
        return self.slips.index(True) + 1 if True in self.slips else None


class History(NamedTuple):
    """The conversation that a trace was read from."""

    before: Callable[[int], list[Json]]  # what the model saw after so many steps, as OpenAI chat
    length: int | None  # of the record's own list of messages, if it has one


@dataclass(frozen=True, slots=True)
class Trace:
    id: str
    steps: Steps
    problem: str = ""
    group: str = ""
    model: str = ""
    label: Label | None = None
    doubts: tuple[str, ...] = ()  # reasons why it cannot be called clean
    notes: tuple[str, ...] = ()
    start: str | None = None  # in a chain, the value before step 1
    kind: Kind = "plain"
    dataset: str = ""  # PUBLISHED_RUN or STUDY_PROBLEMS, if it is of either
    is_run: bool = False  # its steps are turns of a conversation
    tools: str = ""  # that an agent could call
    after: str = ""  # what others said after the last step, such as a tool's last result
    cut_off: bool = False  # by its length limit
    is_graded: bool = False  # against the known answer
    was_checked: bool = False  # its record holds what checks said, so no model is needed
    failed: bool = False  # the user says that it ended wrongly, or asked for it to be graded
    reference: str = ""  # a known answer or solution, for the checks that are told to look
    answer: str = ""  # the known answer, only where the user has asked for grading by it
    scores: str = ""  # what other tools said of its steps, as JSON
    scored: float = 1.0  # the share of the model's text that has logprobs and lies in a step
    left_out: tuple[str, ...] = ()  # each part that is in no step, and why
    advice: str = ""  # for a response without logprobs: how to ask for them
    text: str = field(default="", compare=False)  # a response as it came, where that is known
    place: str = field(default="", compare=False)  # its file, and its line there
    passed: bool | None = None  # its known outcome, which no check is told
    columns: Mapping[str, Any] = field(default_factory=dict)  # the others of its question's file
    record: Any = field(default=None, compare=False, repr=False)  # the input as it was
    history: History | None = field(default=None, compare=False, repr=False)

    @property
    def saw_answer(self) -> bool:
        """Whether anything that judges it knows how it should have ended."""
        findings = (found for step in self.steps for found in step.checks.values())
        return self.failed or self.is_graded or any(found.saw_answer for found in findings)

    @property
    def question(self) -> str:
        """What a model is asked to continue it: the problem, after what opened a plain chat."""
        opening = "" if self.is_run else self.steps[0].context
        return f"{opening}\n\n{self.problem}" if opening else self.problem

    @property
    def whole_text(self) -> str:
        """The response as it came, or else its steps joined."""
        return self.text or joined(self.steps)

    @property
    def needs_context(self) -> bool:
        """Whether its steps answer things that the `question` does not hold."""
        return self.is_run and any(step.context for step in self.steps)

    @property
    def cluster(self) -> str:
        """Traces that share this are resampled and held out together."""
        return self.group or self.problem or self.id


def values_of(steps: Steps) -> list[str]:
    return [step.value or "" for step in steps]


def joined(steps: Steps, joint: str = "\n") -> str:
    """The steps as one text. `joint` goes where it is not known what stood between two."""
    first = [step.lead + step.text for step in steps[:1]]
    return "".join([*first, *((step.lead or joint) + step.text for step in steps[1:])])


def kind_of(traces: Sequence[Trace]) -> Kind:
    """The kind that these traces share. Of a mixture, only the confidences can be compared."""
    kinds = {trace.kind for trace in traces}
    return kinds.pop() if len(kinds) == 1 else "plain"


def with_findings(trace: Trace, check: str, findings: Mapping[int, Finding]) -> Trace:
    steps = list(trace.steps)
    for number, found in findings.items():
        step = steps[number - 1]
        steps[number - 1] = replace(step, checks={**step.checks, check: found})
    return replace(trace, steps=tuple(steps))

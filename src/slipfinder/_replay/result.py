"""`Bisection`: what replays showed of one failed trace."""

from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from slipfinder._files import Json
from slipfinder._localize.locator import Location
from slipfinder._trace.trace import Source


class Replayed(NamedTuple):
    """How one replay ended."""

    passed: bool | None  # None where it cannot tell
    messages: Any = None  # the whole new run, if it is known
    is_earlier: bool = False  # from an interrupted search, since which the agent may have changed


@dataclass(frozen=True)
class BisectedStep:
    text: str
    p_decisive: float
    tried: int  # replays that began here, and could tell
    passed: int
    pass_rate: float  # estimated for a replay that begins here
    low: float  # the 90% interval of that
    high: float
    source: Source | None = None


@dataclass(frozen=True)
class PassingReplay:
    """A repair: the conversation that both share, and how each went on."""

    keep: int
    step: str  # what it did in the suspect's place
    prompt: list[Json]
    chosen: list[Json]
    rejected: list[Json]

    @property
    def messages(self) -> list[Json]:
        return [*self.prompt, *self.chosen]


@dataclass(frozen=True)
class Bisection:
    """Steps count from 1."""

    id: str
    verdict: str  # slip, always-fails or unclear
    suspect: int | None  # the likeliest decisive step; None if it always fails
    candidates: list[int]  # the steps that are not ruled out
    replays: int
    steps: list[BisectedStep]
    without: tuple[int, int]  # the replays that passed, and that were tried, before the suspect
    kept: tuple[int, int]  # the same, of those that kept it
    repair: PassingReplay | None
    tokens: int  # that our own model wrote
    notes: list[str]
    located: Location = field(repr=False)  # what was believed before any replay

    def to_dict(self) -> Json:
        """What `slipfinder bisect --json` prints. A slip is also a label, marked as an estimate."""
        prior = self.located.to_dict()
        agrees = self.suspect == self.located.suspect
        kept = (*_OF_THE_TRACE, *(_OF_ITS_SUSPECT if agrees else ()))
        steps = [
            vars(step) | {key: value for key, value in given.items() if key != "p_first_slip"}
            for step, given in zip(self.steps, prior["steps"], strict=True)
        ]
        own = {key: value for key, value in vars(self).items() if key != "located"}
        own |= {"steps": steps, "repair": self.repair and asdict(self.repair), "passed": False}
        label = {"first_error": self.suspect, "label_source": "rollouts"}
        return own | {key: prior[key] for key in kept} | (label if self.verdict == "slip" else {})


_OF_THE_TRACE = ("problem", "group", "model", "tools", "after", "is_run", "left_out", "doubts")
_OF_ITS_SUSPECT = ("reason", "category", "quote", "blame", "fix")


def conclusion(found: Bisection) -> str:
    """The verdict as a sentence, for the terminal and the page."""
    if found.verdict == "always-fails":
        return (
            f"always-fails: none of {found.replays} replays passed, not even from the start. The "
            "fault lies in the task, the prompt, the tools or the model, and in no one step."
        )
    if not found.without[1] + found.kept[1]:
        return f"unclear: none of {found.replays} replays could tell a pass from a failure."
    counts = "Replays passed {} of {} times before it, and {} of {} after it.".format(
        *found.without, *found.kept
    )
    if found.verdict == "slip":
        return f"slip: step {found.suspect} decided it. {counts}"
    return (
        f"unclear after {found.replays} replays: steps {_ranges(found.candidates)} are not ruled "
        f"out. Step {found.suspect} is the best guess. {counts}"
    )


def _ranges(numbers: list[int]) -> str:
    """Write 1, 2, 3, 7 as `1-3, 7`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)

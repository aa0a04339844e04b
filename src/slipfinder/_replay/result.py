"""`Bisection`: what replays showed of one failed trace."""

from dataclasses import asdict, dataclass, field

from slipfinder._files import Json, clipped
from slipfinder._localize.locator import Location
from slipfinder._trace.trace import Source


@dataclass(frozen=True)
class OtherAction:
    """What some replays did in the suspect's place."""

    action: str
    tried: int
    passed: int


@dataclass(frozen=True)
class BisectedStep:
    text: str
    p_decisive: float
    tried: (
        int  # replays that could tell, and left the run here; or, if that is not known, began here
    )
    passed: int
    pass_rate: float  # estimated for a replay that begins here
    low: float  # the 90% interval of that
    high: float
    source: Source | None = None
    p_repeated: float | None = None  # that the model does this step again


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
    calls: int | None  # that reached a model; None where that cannot be known
    steps: list[BisectedStep]
    without: tuple[int, int]  # the replays that passed, and that were tried, before the suspect
    kept: tuple[int, int]  # the same, of those that kept it
    action: str  # the suspect's calls, or else its text
    others: list[OtherAction]  # the best first
    contrast: str  # between the action and the best other, as a category
    rescue: str | None  # the model that did the live turns, if it was not the agent's own
    repair: PassingReplay | None
    tokens: int  # that our own model wrote
    notes: list[str]
    located: Location = field(repr=False)  # what was believed before any replay
    recorded: Json | None = field(default=None, repr=False)  # the run, for `record --from`

    @property
    def has_curve(self) -> bool:
        """If no replay could tell, the pass rates are only what was believed before."""
        return any(step.tried for step in self.steps)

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
        own |= {"others": list(map(asdict, self.others))} | {key: prior[key] for key in kept}
        if self.verdict != "slip":
            return own
        if self.contrast and not own.get("reason"):
            better = clipped(self.others[0].action, _SHOWN)
            reason = f"{clipped(self.action, _SHOWN)}, where passing replays had {better}"
            own |= {"reason": reason, "category": self.contrast}
        return own | {"first_error": self.suspect, "label_source": "rollouts"}


_OF_THE_TRACE = ("problem", "group", "model", "tools", "after", "is_run", "left_out", "doubts")
_OF_ITS_SUSPECT = ("reason", "category", "quote", "blame", "fix")
_SHOWN = 300  # characters of an action

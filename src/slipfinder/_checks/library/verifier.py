"""A process reward model scores the step."""

from dataclasses import dataclass
from typing import Literal

from slipfinder._checks.base import CheckedStep, Found, Needs
from slipfinder._models.base import NextToken, Prompt, Rate
from slipfinder._models.driver import Program, ask
from slipfinder._trace.values import Options, Partial

_UNSEEN = 1e-6  # for a "+" outside a server's top tokens; 0 would claim a proof
_QWEN_SYSTEM = r"Please reason step by step, and put your final answer within \boxed{}."

_TRIALS = (
    ("What is 2 + 3?", "2 + 3 = 5.", "2 + 3 = 9."),
    ("Tom has 10 pens and loses 4. How many are left?", "10 - 4 = 6.", "10 * 4 = 7."),
    ("A box holds 6 eggs. How many do 3 boxes hold?", "3 * 6 = 18.", "3 + 6 = 50."),
    ("Solve 2x = 8.", "Dividing by 2 gives x = 4.", "Dividing by 2 gives x = 15."),
)


@dataclass(frozen=True)
class Verifier:
    convention: Literal["trl", "qwen", "rlhflow"] = "trl"
    separator: str | None = None  # after each step, for trl and qwen

    needs = Needs(ignores_context=True, trials=_TRIALS)

    def check(self, step: CheckedStep) -> Program[Found]:
        texts = [*step.before, step.text]
        if self.convention == "rlhflow":
            return {"score": (yield from _plus_or_minus(step, texts))}
        if self.convention == "qwen":
            marked = "".join(text + (self.separator or "<extra_0>") for text in texts)
            request = Rate(Prompt((("system", _QWEN_SYSTEM), ("user", step.problem)), marked))
        else:
            parts = step.problem, *(part for t in texts for part in (t, self.separator or "\n"))
            request = Rate(Prompt.plain("".join(parts)), parts)
        return {"score": float((yield from ask(step.model.rate, request)).values[1])}


def _plus_or_minus(step: CheckedStep, texts: list[str]) -> Program[float]:
    asked = [f"{step.problem} {texts[0]}", *texts[1:]]
    turns = [turn for text in asked for turn in (("user", text), ("assistant", "+"))]
    request = NextToken(Prompt(tuple(turns[:-1])), Partial(("+", "-")))
    options = Options((yield from ask(step.model.next_token, request)), can_end=False)
    return options.softmax()[options.pieces.index("+")] if "+" in options.pieces else _UNSEEN

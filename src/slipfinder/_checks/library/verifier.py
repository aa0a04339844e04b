"""A process reward model scores the step."""

import re
from dataclasses import dataclass
from typing import Literal

from slipfinder._checks.base import CheckedStep, Found, Needs
from slipfinder._models.base import NextToken, Prompt, Rate
from slipfinder._models.driver import Program, ask
from slipfinder._trace.values import Options, Partial

_UNSEEN = 1e-6  # for a "+" outside a server's top tokens; 0 would claim a proof
_OWN_NUMBER = re.compile(r"^Step \d+: *")
_QWEN_SYSTEM = r"Please reason step by step, and put your final answer within \boxed{}."

_TRIALS = (
    ("What is 2 + 3?", "2 + 3 = 5.", "2 + 3 = 9."),
    ("Tom has 10 pens and loses 4. How many are left?", "10 - 4 = 6.", "10 * 4 = 7."),
    ("A box holds 6 eggs. How many do 3 boxes hold?", "3 * 6 = 18.", "3 + 6 = 50."),
    ("Solve 2x = 8.", "Dividing by 2 gives x = 4.", "Dividing by 2 gives x = 15."),
)


@dataclass(frozen=True)
class Verifier:
    convention: Literal["trl", "qwen", "rlhflow", "math-shepherd", "skywork"] = "trl"
    separator: str | None = None  # after each step, for trl, qwen and skywork

    needs = Needs(ignores_context=True, trials=_TRIALS)

    def check(self, step: CheckedStep) -> Program[Found]:
        texts = [*step.before, step.text]
        if self.convention == "rlhflow":
            return {"score": (yield from _plus_or_minus(step, _as_turns(step.problem, texts)))}
        if self.convention == "math-shepherd":
            return {"score": (yield from _plus_or_minus(step, _as_tagged(step.problem, texts)))}
        if self.convention == "qwen":
            marked = "".join(text + (self.separator or "<extra_0>") for text in texts)
            request = Rate(Prompt((("system", _QWEN_SYSTEM), ("user", step.problem)), marked))
        else:
            problem = f"{step.problem}\n" if self.convention == "skywork" else step.problem
            parts = problem, *(part for t in texts for part in (t, self.separator or "\n"))
            request = Rate(Prompt.plain("".join(parts)), parts)
        return {"score": float((yield from ask(step.model.rate, request)).values[1])}


def _as_turns(problem: str, texts: list[str]) -> NextToken:
    asked = [f"{problem} {texts[0]}", *texts[1:]]
    turns = [turn for text in asked for turn in (("user", text), ("assistant", "+"))]
    return NextToken(Prompt(tuple(turns[:-1])), Partial(("+", "-")))


def _as_tagged(problem: str, texts: list[str]) -> NextToken:
    """Each step is numbered, and ends in Math-Shepherd's tag. Its signs come with their space."""
    steps = (f"Step {n}: {_OWN_NUMBER.sub('', text)} ки" for n, text in enumerate(texts, 1))
    prompt = Prompt.plain(f"{problem} " + "\n".join(steps))
    return NextToken(prompt, Partial(("+", "-"), needs_space=True))


def _plus_or_minus(step: CheckedStep, request: NextToken) -> Program[float]:
    options = Options((yield from ask(step.model.next_token, request)), can_end=False)
    shares = list(zip(options.pieces, options.softmax(), strict=True))
    plus, minus = (sum(p for piece, p in shares if piece.strip() == sign) for sign in "+-")
    return plus / (plus + minus) if plus else _UNSEEN

"""From what a model weighed to each step's signals."""

import math
from dataclasses import replace

from slipfinder._trace.signals.confidence import scored_steps
from slipfinder._trace.trace import Step, Token, Trace, Whole
from slipfinder._trace.values import END, TOP, Choice, Distribution


def text_signals(trace: Trace, model: str) -> Trace:
    """Work out the signals of a text whose tokens that model has scored."""
    steps = scored_steps([step.tokens for step in trace.steps], trace.problem, foreign=True)
    steps = tuple(
        replace(
            old, text=new.text, confidence=new.confidence, signals=new.signals, weakest=new.weakest
        )
        for new, old in zip(steps, trace.steps, strict=True)
    )
    unseen = (
        ["The model scored it without what users and tools said."] if trace.needs_context else []
    )
    return replace(trace, steps=steps, model=model, kind="text", doubts=(*trace.doubts, *unseen))


def value_signals(step: Step) -> Step:
    margin, entropy, probability, allowed = 1.0, 0.0, 1.0, 1.0
    tokens = []
    for choice in step.choices:
        shares = choice.options.softmax()
        taken, ranked = shares[choice.taken], sorted(shares, reverse=True)
        mass = math.exp(choice.options.log_mass[choice.taken])
        probability *= mass
        allowed *= mass / taken
        margin = min(margin, ranked[0] - sum(ranked[1:2]))
        entropy -= sum(share * math.log(share) for share in shares if share)
        tokens.append((taken, choice, shares))
    # Each signal runs from 0 to 1 and rises with trust, so that any can stand in for confidence.
    signals = {
        "margin": margin,
        "entropy": math.exp(-entropy),
        "probability": min(probability, 1.0),
    }
    own = tuple(_token(*token) for token in tokens)
    weakest = min(own, key=lambda token: token.probability or 0, default=None)
    return replace(
        step, signals=signals, weakest=weakest, value_tokens=own, allowed_mass=min(allowed, 1.0)
    )


def _token(taken: float, choice: Choice, shares: list[float]) -> Token:
    texts = ["(end)" if piece == END else piece for piece in choice.options.pieces]
    others = sorted(set(range(len(texts))) - {choice.taken}, key=lambda i: -shares[i])
    rivals = tuple((texts[i], shares[i]) for i in others)
    return Token(texts[choice.taken], taken, rivals, _whole(choice.options.distribution))


def _whole(each: Distribution) -> Whole:
    has_top = len(each.top_logits) >= TOP
    top = float(each.top_logits[:TOP].mean()) - each.normalizer if has_top else math.nan
    return Whole(*(None if math.isnan(x) else x for x in (each.entropy, each.self_certainty, top)))


DECODED_SIGNALS = ("confidence", "margin", "entropy", "probability")
TEXT_SIGNALS = ("choices", "result", "new", "numbers", "signs", "all", "mean", "min")

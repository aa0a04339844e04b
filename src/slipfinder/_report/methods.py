"""What each method's name means, in a few words."""

import inspect

from slipfinder._checks.base import CHECKS
from slipfinder._repair.names import Policy

LOCALIZERS = {
    "first-slip": "The step most likely to be wrong while all before it are right, by confidence.",
    "calibrated": "By the confidence, refitted on the labels of other problems.",
    "checked": "By the confidence and the run's checks: fitted, if there are labels enough.",
    "unfitted": "By the confidence and the run's checks, with no labels.",
    "detrended": "The study's: the lowest confidence, less the mean at that position.",
    "raw": "The lowest confidence.",
}
GUESSES = {
    "uniform": "picking a step at random",
    "always-first": "always picking step 1",
    "always-last": "always picking the last step",
    "position-prior": "picking the position where most steps are wrong",
    "first-error-prior": "picking the commonest position of a first slip",
    "longest-step": "picking the longest step",
    "most-digits": "picking the step with the most digits",
}
_POLICIES = {
    "none": "The first pass, as it is",
    "located": (
        "Redoes where the fitted localizer points: in a chain, with the value that it trusts most; "
        "in free text, by a vote with 4 redos"
    ),
    "reverse": "Checks a doubtful value and its rivals backwards",
    "alone": "Asks a doubtful step as a problem of its own",
    "resample": "Samples a doubtful step again",
    "escalate": "Asks a doubtful step of a stronger model",
    "greedy-redo": "Redoes greedily from a doubtful step, which should change nothing",
    "stronger": "A stronger model does the whole problem",
    "vote": "A majority vote of the first pass and {more} more solutions",
    "weighted-vote": "A vote of the first pass and {more} more solutions, weighted by confidence",
    "redo": "Unless it looks clean, a vote with {more} redos from the suspect step",
    "redo-random": "Unless it looks clean, a vote with {more} redos from a random step",
    "restart": "Unless it looks clean, a vote with {more} new solutions",
    "stepwise": "Samples each doubtful step again before going on",
}
_PLACES = {"random": ", at random steps", "every": ", at every step", "true": ", at the true slips"}


def of_method(name: str) -> str:
    if name in GUESSES:
        return f"A guess: {GUESSES[name]}."
    return LOCALIZERS.get(name, "A localizer of your own.")


def of_check(name: str) -> str:
    """A built-in check describes itself, in the first line of its module."""
    if name not in CHECKS.built_in:
        return "A check of your own."
    return str(inspect.getmodule(CHECKS.find(name)).__doc__).partition("\n")[0]


def of_policy(name: str) -> str:
    if name == "oracle":
        return "The study's: a perfect solver redoes each wrong answer from its suspect."
    if name == "restart":
        return "One sampled solution, in place of the first."
    policy = Policy.parse(name)
    return f"{_POLICIES[policy.kind].format(more=policy.votes - 1)}{_PLACES.get(policy.where, '')}."

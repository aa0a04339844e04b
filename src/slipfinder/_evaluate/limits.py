"""When a run cannot answer the question, and why."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from slipfinder._evaluate.localization import LEAST_PROBLEMS
from slipfinder._evaluate.metrics import Limits
from slipfinder._evaluate.systematic import systematic_error
from slipfinder._trace.trace import Trace

LEAST_ERRING_CHAINS = 20
MOST_STEP_ERRORS = 0.6
SATURATED, MOST_SATURATED = 0.999, 0.95
LEAST_ALLOWED_MASS = 0.5
_RARE = 0.2  # of the traces err; with more, a harder task would soon fail throughout


def allowed_mass(traces: Sequence[Trace]) -> float | None:
    masses = [s.allowed_mass for trace in traces for s in trace.steps if s.allowed_mass is not None]
    return float(np.mean(masses)) if masses else None


def limits(traces: Sequence[Trace]) -> Limits:
    """Under `limits`, a sentence for each reason that holds; and examples of a misreading."""
    erring = [trace.cluster for trace in traces if trace.label and trace.label.first_error]
    slips = [slip for trace in traces if trace.label for slip in trace.label.slips]
    if slips.count(None) == len(slips):
        advice = _for_more_labels(traces) or "Try 'labels: rollouts'."
        why = f"Its steps have no labels, so where it slips is not measured. {advice}"
        return {"limits": {"no_step_labels": why}, "misread_examples": []}
    errors = slips.count(True) / (len(slips) - slips.count(None))
    saturated = np.mean([step.confidence >= SATURATED for trace in traces for step in trace.steps])
    found = {}
    # A model that fails throughout slips first at step 1, however well it read the prompt.
    if misread := systematic_error(traces, LEAST_ERRING_CHAINS, errors <= MOST_STEP_ERRORS):
        found["systematic_error"] = (
            f"The prompt or the rule is misread: {misread['pattern']}. Such errors are not "
            "slips, so no conclusion is drawn. Read the example traces, and reword the prompt or "
            "add a worked example; in a study, 'slipfinder prompt' shows it."
        )
    if len(erring) < LEAST_ERRING_CHAINS or len(set(erring)) < LEAST_PROBLEMS:
        advice = _for_more_labels(traces) or _for_more_errors(traces, erring)
        found["too_few_errors"] = (
            f"There are too few errors: {len(erring)} of {len(traces)} traces err, in "
            f"{len(set(erring))} problems. It takes {LEAST_ERRING_CHAINS} erring traces, in "
            f"{LEAST_PROBLEMS} problems. {advice}"
        )
    if errors > MOST_STEP_ERRORS:
        found["fails_throughout"] = (
            f"The model fails throughout: {errors:.0%} of steps are wrong, so there is no single "
            "slip to find."
        ) + ("" if _is_recorded(traces) else " Use an easier task or a stronger model.")
    if saturated > MOST_SATURATED:
        found["saturated"] = (
            f"Confidence is saturated: {saturated:.0%} of steps are at {SATURATED} or above, "
            "so it barely tells them apart."
        )
    if (mass := allowed_mass(traces)) is not None and mass < LEAST_ALLOWED_MASS:
        found["little_allowed_mass"] = (
            f"Only {mass:.0%} of the probability fell on allowed values, so the model wanted to "
            "write something else. Change the prompt, or add worked examples."
        )
    return {"limits": found, "misread_examples": misread["examples"] if misread else []}


def _for_more_labels(traces: Sequence[Trace]) -> str | None:
    """If most wrong answers have no step label, say the commonest reason and what mends it."""
    wrong = [(t, t.label) for t in traces if t.label and t.label.answer_correct is False]
    reasons = Counter[str]()
    for trace, label in wrong:
        if label.judges_steps:
            continue
        if trace.cut_off:
            reasons["were cut off; raise max_tokens"] += 1
        elif label.is_ungraded:
            reasons["could not be graded; ask for the answer in a fixed form"] += 1
        elif label.is_estimate:
            advice = "use easier questions, a stronger model or more labels.samples"
            reasons[f"have rollouts that single out no step; {advice}"] += 1
    if 2 * reasons.total() <= len(wrong):
        return None
    ((reason, number),) = reasons.most_common(1)
    return f"Of {len(wrong):,} solutions that are not right, {number:,} {reason}."


def _is_recorded(traces: Sequence[Trace]) -> bool:
    """Whether they come from a file, so that the user cannot choose their task or their model."""
    return not any(trace.label and trace.label.reference for trace in traces)


def _for_more_errors(traces: Sequence[Trace], erring: list[str]) -> str:
    """Say what would give errors enough. `erring` has the problem of each trace that errs."""
    has_one_problem = len({trace.cluster for trace in traces}) == 1
    if len(erring) >= LEAST_ERRING_CHAINS or (has_one_problem and len(traces) > 1):
        return "Use more different problems."
    needed = (
        f"At this rate, about "
        f"{math.ceil(LEAST_ERRING_CHAINS * len(traces) / max(len(erring), 1)):,}"
    )
    if _is_recorded(traces):
        return f"{needed} labelled traces would do." if erring else "Add traces that err."
    if not erring:
        return "Use a harder task, or a weaker model."
    return f"{needed} traces would do" + (
        ", or a harder task." if len(erring) < _RARE * len(traces) else "."
    )

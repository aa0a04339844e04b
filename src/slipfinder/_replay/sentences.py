"""A `Bisection` in words, for the terminal and the page."""

import re
from itertools import groupby

from slipfinder._files import clipped
from slipfinder._replay.contrast import marked
from slipfinder._replay.result import Bisection

_SHOWN, _LEAST_SURE, _UNSURE = 300, 3, 0.9
_CALLS = re.compile(r"[\w.-]+\(.*\)", re.DOTALL)


def conclusion(found: Bisection) -> str:
    if found.verdict == "always-fails":
        return _always_fails(found)
    if not found.without[1] + found.kept[1]:
        return f"unclear: none of {found.replays} replays could tell a pass from a failure."
    if found.suspect is None:
        return "unclear: the run passed when it was done again, so it cannot be bisected."
    if found.verdict != "slip":
        return (
            f"unclear after {found.replays} replays: steps {_ranges(found.candidates)} are not "
            f"ruled out. Step {found.suspect} is the best guess. {_evidence(found)}"
        )
    if found.rescue:
        return (
            f"slip: step {found.suspect} is the point of no return, after which {found.rescue} "
            f"could not save the run. {_evidence(found)}"
        )
    return f"slip: step {found.suspect} decided it. {_evidence(found)}"


def _evidence(found: Bisection) -> str:
    (passed, tried), (still, kept) = found.without, found.kept
    if not (found.others and found.others[0].passed):
        return (
            f"Replays passed {passed} of {tried} times before it, and {still} of {kept} after it."
        )
    best = found.others[0]
    own, other = (
        " ".join(clipped(marked(*pair), _SHOWN).split())
        for pair in ((found.action, best.action), (best.action, found.action))
    )
    verb = "called" if _CALLS.fullmatch(found.action) else "wrote"
    return (
        f"There it {verb} {own.rstrip('.')}. In {best.passed} of {best.tried} replays that {verb} "
        f"{other} instead, the run passed. {still or 'None'} of {kept} that kept step "
        f"{found.suspect} did."
    )


def _always_fails(found: Bisection) -> str:
    chances = {n: s.p_repeated for n, s in enumerate(found.steps, 1) if s.p_repeated is not None}
    if not chances:
        return (
            f"always-fails: none of {found.replays} replays passed, not even from the start. The "
            "fault lies in the task, the prompt, the tools or the model, and in no one step."
        )
    unsure = sorted((n for n in chances if chances[n] < _UNSURE), key=chances.__getitem__)
    shown = ", ".join(f"{n} (repeated {chances[n]:.0%} of the time)" for n in unsure[:_LEAST_SURE])
    where = f"It was least sure at step {shown}." if shown else "It repeats every step."
    calls = f" and {found.calls:,} calls" if found.calls else ""
    replays = f"{found.replays} {'replay' if found.replays == 1 else 'replays'}"
    return f"always-fails: the model found no way to pass in {replays}{calls}. {where}"


def _ranges(numbers: list[int]) -> str:
    """Write 1, 2, 3, 7 as `1-3, 7`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)

"""From a finished search to its `Bisection`."""

from collections.abc import Iterator

from slipfinder._formats.library.recording import is_recording
from slipfinder._localize.evidence import doubts_of
from slipfinder._localize.locator import Location
from slipfinder._replay.branches import Replayed, doing, repair_from
from slipfinder._replay.contrast import category_of, others_of
from slipfinder._replay.replayers import Replays
from slipfinder._replay.result import BisectedStep, Bisection
from slipfinder._replay.search import ReplaySearch
from slipfinder._trace.trace import Step, Trace

_NO_BRANCH = (
    "No passing replay is shown: their 'messages' could not be read, or did not begin with the "
    "kept steps and then differ. They should be the whole new run."
)


def bisection_of(
    trace: Trace, located: Location, search: ReplaySearch, ended: list[Replayed], replays: Replays
) -> Bisection:
    now, suspect, is_hopeless = search.now, search.suspect, search.verdict == "always-fails"
    passing = [each for each in ended if each.seen.passed and now.place_of(each.seen) < suspect]
    passing.sort(key=lambda each: (now.place_of(each.seen), each.seen.keep), reverse=True)
    branches = (repair_from(trace, e.run, e.seen.keep, suspect) for e in passing if e.run)
    repair = None if search.never_falls else next(filter(None, branches), None)
    is_dropped = any(e.run or e.is_unread for e in passing) and not (repair or search.never_falls)

    def shown(step: Step) -> str:
        return step.text if search.by_words else doing(step)

    there = [
        (each.run.steps[suspect - 1], each.seen.passed)
        for each in ended
        if each.run and each.seen.passed is not None and len(each.run.steps) >= suspect
        if now.place_of(each.seen) == suspect - 1 and not is_hopeless
    ]
    own = trace.steps[suspect - 1]
    others = others_of((shown(step), passed) for step, passed in there if shown(step) != shown(own))
    better = (s for s, _ in there if others and others[0].passed and shown(s) == others[0].action)
    passed, tried = now.passed.astype(int), now.tried.astype(int)
    return Bisection(
        id=trace.id,
        verdict=search.verdict,
        suspect=None if is_hopeless else suspect,
        candidates=[] if is_hopeless else search.candidates,
        replays=search.replays,
        calls=replays.calls,
        steps=list(_steps(trace, search)),
        without=(int(passed[:suspect].sum()), int(tried[:suspect].sum())),
        kept=(int(passed[suspect:].sum()), int(tried[suspect:].sum())),
        action="" if is_hopeless else shown(own),
        others=others,
        contrast=next((category_of(own.action, step.action) for step in better), ""),
        rescue=replays.rescue,
        repair=repair,
        tokens=0,
        notes=[*doubts_of(trace), *_notes(search), *([_NO_BRANCH] if is_dropped else [])],
        located=located,
        recorded=trace.record if is_recording(trace.record) else None,
    )


def _steps(trace: Trace, search: ReplaySearch) -> Iterator[BisectedStep]:
    now, belief = search.now, search.now.belief
    on_leaving = belief.rates, belief.rate_quantile(0.05), belief.rate_quantile(0.95)
    rates = [now.from_each_place(each).tolist() for each in on_leaving]
    for n, (step, p_decisive) in enumerate(zip(trace.steps, belief.p_decisive, strict=True)):
        counts = int(now.tried[n]), int(now.passed[n])
        p_repeated = float(now.chances[n]) if now.sees_actions else None
        rate, low, high = (each[n] for each in rates)
        yield BisectedStep(
            step.text, float(p_decisive), *counts, rate, low, high, step.source, p_repeated
        )


def _notes(search: ReplaySearch) -> list[str]:
    notes = []
    if unknown := int(search.now.unknown.sum()):
        notes.append(f"{unknown} of {search.replays} replays timed out, or could not tell.")
    if search.unanswered.any():
        notes.append(f"{int(search.unanswered.sum())} calls for a single turn got no reply.")
    if search.never_falls:
        notes.append("The pass rate never falls, so the failure may have been chance.")
    if any(each.passed and each.keep == len(search.now.chances) for each in search.seen):
        notes.append("Replays that kept every step passed too, so the test itself may vary.")
    return notes

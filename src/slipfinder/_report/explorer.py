"""The traces that a page embeds, within a budget that keeps it small and quick."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any

from slipfinder._files import Json, digest
from slipfinder._formats.library.located import conclusion_in, trace_in
from slipfinder._localize.evidence import doubts_of
from slipfinder._localize.locator import Location, check_numbers, strongest
from slipfinder._report.words import count
from slipfinder._trace.signals.confidence import weakest_tokens
from slipfinder._trace.trace import Step, Token, Trace

_MOST_CHAINS = 4000
_MOST_BYTES = 5_000_000
_MOST_OWN_BYTES = 150_000_000  # of a user's own traces, which are all wanted
_SHARED = 40  # characters, from which a text is stored once


def _token(token: Token) -> list[object]:
    chance = None if token.probability is None else round(token.probability, 3)
    return [token.text, chance, [[text, round(share, 3)] for text, share in token.alternatives]]


def chain_view(trace: Trace, signal: str, suspect: int, verdict: str) -> Json:
    label = None if trace.label and trace.label.is_guess else trace.label
    why = strongest(trace.steps[suspect - 1].checks.values() if verdict != "clean" else ())
    rows = zip(trace.steps, weakest_tokens(trace, signal), strict=True)
    steps = [
        _step_view(step, signal, weakest) | {"slip": label and label.slips[index]}
        for index, (step, weakest) in enumerate(rows)
    ]
    numbers = (number for step in trace.steps for number in check_numbers(step).values())
    is_scored = any(step["confidence"] is not None for step in steps)
    has_evidence = verdict != "unclear" or is_scored or any(number != 0.5 for number in numbers)
    return {
        "id": trace.id,
        "problem": trace.problem,
        "suspect": suspect if has_evidence else None,
        "why": {key: getattr(why, key) for key in ("reason", "category", "quote", "blame", "fix")},
        "tokens": sum(found.tokens for step in trace.steps for found in step.checks.values()),
        "verdict": verdict,
        "notes": [*doubts_of(trace), *trace.notes],
        "cut_off": trace.cut_off,
        "tools": trace.tools,
        "after": trace.after,
        "labelled": bool(label and label.judges_steps),
        "right": label and label.answer_correct,
        "steps": steps,
    }


def _step_view(step: Step, signal: str, weakest: Token | None) -> Json:
    confidence = step.signal(signal) or 0
    return {
        "text": "" if step.tokens else step.text,
        "confidence": None if math.isnan(confidence) else round(confidence, 3),
        "weakest": weakest and _token(weakest),
        "marked": step.tokens.index(weakest) if weakest and weakest in step.tokens else None,
        "tokens": list(map(_token, step.tokens)),
        "agent": step.agent,
        "context": step.context,
        "source": str(step.source or ""),
        "recovered": any(found.recovered for found in step.checks.values()),
        "checks": {name: round(value, 3) for name, value in check_numbers(step).items()},
    }


def located_view(trace: Trace, at: Location) -> Json:
    """A trace's view, with the record that a saved label joins, and its key in the browser."""
    record = at.to_dict()
    for step in record["steps"]:
        step["weakest"] = None
    steps = [(step.text, round(step.confidence, 6)) for step in at.steps]
    around = [trace.problem, [(step.agent, step.context) for step in trace.steps]]
    # With the log's own label in the key, only one that was made in sight of it can replace it.
    own = trace.label.slips if trace.label else None
    content = [step.text or round(step.confidence, 6) for step in trace.steps]  # under any signal
    keys = {
        "key": [at.id, content, around, own],
        "last_key": [at.id, steps, around, own],  # under which earlier pages stored labels
        "older_key": [at.id, steps],
    }
    view = chain_view(trace, at.signal, at.suspect, at.verdict)
    notes = [*at.notes, *(f"Left out: {part}" for part in at.left_out)]
    more: Json = {
        "notes": notes,
        "candidates": at.candidates if at.has_evidence else [],
        "source": trace.place,
    }
    more |= {"passed": at.passed, "tool": next(iter(trace.steps[at.suspect - 1].calls), None)}
    return view | more | {"record": record} | {name: digest(of)[:24] for name, of in keys.items()}


def line_view(line: Json) -> Json:
    """The view of a run, from a line of `locate --json` or `bisect --json`."""
    about: Json = {key: line.get(key) or "" for key in ("id", "problem", "tools")}
    trace = replace(trace_in(line), **about)
    suspect = conclusion_in(line).suspect
    view = chain_view(trace, "confidence", suspect or 1, line["verdict"])
    why = {key: line.get(key) or "" for key in view["why"]}
    own = {key: line.get(key) for key in ("candidates", "passed")}
    return view | own | {"suspect": suspect, "why": why, "id": str(line.get("id", ""))}


def sample(total: int, runs: int) -> list[int]:
    """Which of a run's traces to show. The order is random, so any first part is a fair draw."""
    return Random(0).sample(range(total), min(total, max(1, _MOST_CHAINS // runs)))


def within_budget(views: Iterable[Json], parts: int = 1) -> list[Json]:
    kept, room = [], _MOST_BYTES // parts
    for view in views:
        size = len(text := json.dumps(view)) + 5 * sum(map(text.count, "<>&'"))  # escaped in HTML
        if size <= room:
            kept.append(view)
            room -= size
    return kept


def packed(views: Iterable[Json]) -> tuple[list[Json], list[str]]:
    """The views that fit a page, with each long text replaced by its place in a list of texts."""
    places: dict[str, int] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, str) and len(value) >= _SHARED:
            return {"$text": places.setdefault(value, len(places))}
        if isinstance(value, Mapping):
            return {key: pack(inner) for key, inner in value.items()}
        return list(map(pack, value)) if isinstance(value, list | tuple) else value

    kept, room = [], _MOST_OWN_BYTES
    for view in views:
        known, own = len(places), pack(view)
        added = list(islice(reversed(places), len(places) - known))
        if (size := len(json.dumps([own, added]))) <= room:
            kept.append(own)
            room -= size
        else:
            for text in added:
                del places[text]
    return kept, list(places)


def sampling_note(shown: Mapping[str, Sequence[Json]], totals: Mapping[str, int]) -> str:
    parts = [
        f"{len(views):,} of the {count(totals[run], 'trace')} of {run}"
        for run, views in shown.items()
        if len(views) < totals[run]
    ]
    if not parts:
        return "Every trace is here."
    return f"This page holds a random sample: {'; '.join(parts)}. The figures use them all."

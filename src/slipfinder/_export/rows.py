"""What is exported, and its row in each format. A text in a row's place says why there is none."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json
from slipfinder._formats.files.documents import guarded
from slipfinder._formats.files.records import documents_of
from slipfinder._formats.format import holds
from slipfinder._formats.library.located import conclusion_in, is_located
from slipfinder._formats.reading import UnreadError, read_file
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Label, Trace


class Labelled(NamedTuple):
    trace: Trace
    source: str  # rule, rollouts, localizer or user


class Pair(NamedTuple):
    """Two ways to go on from one prompt, each as chat messages."""

    id: str
    kept: int  # the first steps, which both have
    prompt: list[Json]
    chosen: list[Json]
    rejected: list[Json]
    source: str


def text_pair(name: str, problem: str, kept: int, chosen: str, rejected: str, source: str) -> Pair:
    good, bad = ([{"role": "assistant", "content": text}] for text in (chosen, rejected))
    return Pair(name, kept, [{"role": "user", "content": problem}], good, bad, source)


def with_source(trace: Trace, default: str) -> Labelled:
    """Name the source of a trace's step labels. Tables of older releases call a rule's `user`."""
    assert trace.label
    return Labelled(trace, default if trace.label.source == "user" else trace.label.source)


def by_localizer(trace: Trace, verdict: str, suspect: int | None) -> Labelled | str:
    is_right = trace.label.answer_correct if trace.label else None
    if verdict not in ("clean", "slip") or (verdict == "clean" and is_right is False):
        return "no label, and no verdict to rely on"
    first = suspect if verdict == "slip" else None
    label = Label.from_first_error(first, len(trace.steps), is_right)
    return Labelled(replace(trace, label=label), "localizer")


def label_row(form: str, trace: Trace, source: str) -> Json | str:
    assert trace.label
    steps = [step.text for step in trace.steps]
    if trace.is_run:
        return "an agent's run, whose context these formats cannot hold"
    if not any(steps):
        return "no text"
    if not trace.problem:
        return "no question; name it with --field problem=PATH, or give 'locate' --problem"
    row = _opening(source, trace.id) | {"group": trace.group}
    if form == "trl":  # which has no value for a step that nobody judged
        labels = [not slip for slip in takewhile(lambda slip: slip is not None, trace.label.slips)]
        judged = steps[: len(labels)]
        return row | {"prompt": trace.problem, "completions": judged, "labels": labels}
    first = trace.label.first_error
    return row | {
        "generator": trace.model,
        "problem": trace.problem,
        "steps": steps,
        "final_answer_correct": trace.label.answer_correct,
        "label": first - 1 if first else -1,
    }


def pair_row(pair: Pair) -> Json:
    """A row in TRL's conversational form, so that a trainer applies the chat template."""
    turns = {"prompt": pair.prompt, "chosen": pair.chosen, "rejected": pair.rejected}
    return _opening(pair.source, pair.id, 2) | turns | {"kept_steps": pair.kept}


def _opening(source: str, name: str, version: int = 1) -> Json:
    return {"export_version": version, "label_source": source, "id": name}


_OF_REPAIR = {
    **dict.fromkeys(("id", "problem", "text", "original"), str),
    "kept": list,
    **dict.fromkeys(("accepted", "tested"), bool),
}


def labels(path: Path, settings: TextSettings) -> Iterator[Labelled | str]:
    for place, trace in read_file(path, settings):
        if isinstance(trace, UnreadError) and trace.is_skipped:
            yield "no reasoning"
        elif isinstance(trace, SlipfinderError):
            raise trace
        elif trace.label and trace.label.judges_steps:
            yield with_source(trace, "user")
        elif is_located(trace.record):
            if isinstance(found := guarded(place, conclusion_in, trace.record), SlipfinderError):
                raise found
            yield by_localizer(trace, found.verdict, found.suspect)
        else:
            yield "no label; for a localizer's, export the output of 'slipfinder locate --json'"


def pairs(path: Path) -> Iterator[Pair | str]:
    for place, record, *_ in documents_of(path):
        if isinstance(record, SlipfinderError):
            raise SlipfinderError(f"{place}: {record}")
        read = _of_a_bisection if holds(record, "replays", "repair") else _of_a_repair
        if isinstance(pair := guarded(place, read, record), SlipfinderError):
            raise pair
        yield pair


def _of_a_bisection(record: Json) -> Pair | str:
    if not (found := record["repair"]) or not found["chosen"]:
        return "no passing replay with its messages"
    turns = found["prompt"], found["chosen"], found["rejected"]
    return Pair(record["id"], found["keep"], *turns, "rule")


def _of_a_repair(record: Any) -> Pair | str:
    for key, kind in _OF_REPAIR.items():
        if not (isinstance(record, dict) and isinstance(record.get(key), kind)):
            raise SlipfinderError(
                f"no '{key}' as 'slipfinder repair --json' prints it; pairs come from that "
                "command's output, from that of 'bisect --json', or from a study"
            )
    if not record["accepted"]:
        return "not repaired"
    source = "rule" if record["tested"] else "localizer"
    texts = record["text"], record["original"]
    return text_pair(record["id"], record["problem"], len(record["kept"]), *texts, source)

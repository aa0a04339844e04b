"""The lines of `locate --json` and `bisect --json`, for the commands that work on verdicts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._formats.files.documents import guarded
from slipfinder._formats.files.lines import name_of
from slipfinder._formats.files.records import documents_of
from slipfinder._formats.format import holds
from slipfinder._formats.logprobs import either
from slipfinder._formats.plain import step_number, text_of
from slipfinder._trace.trace import Source


class Verdict(NamedTuple):
    """What one line says of its trace, and of the suspect step."""

    id: str
    verdict: Literal["clean", "slip", "unclear", "always-fails"]
    task: str  # traces that share this are trials of one task
    passed: bool | None
    suspect: int | None
    chance: float | None  # that the suspect is the step
    text: str
    calls: tuple[str, ...]
    source: Source | None
    reason: str
    category: str
    blame: str
    fix: str
    saw_answer: bool
    is_bisected: bool  # so it was picked for having failed


def read_verdicts(path: Path) -> Iterator[Verdict]:
    is_empty = True
    for document in documents_of(path, name_of(path)):
        if isinstance(found := guarded(document.place, _verdict, document.value), SlipfinderError):
            raise found
        is_empty = False
        yield found
    if is_empty:
        raise SlipfinderError(f"{name_of(path)}: the file holds no verdict")


def _verdict(line: Any) -> Verdict:
    if isinstance(line, SlipfinderError):
        raise line
    if not holds(line, "id", "verdict", "suspect", "steps"):
        raise SlipfinderError("it is no line of 'locate --json' or 'bisect --json'")
    suspect = line["suspect"] and step_number(line["suspect"], "suspect", len(line["steps"]))
    step = line["steps"][suspect - 1] if suspect else {}
    if line.get("passed") not in (None, True, False):
        raise SlipfinderError("'passed' should be true, false or null")
    return Verdict(
        id=str(line["id"]),
        verdict=line["verdict"],
        task=text_of(line, "group") or text_of(line, "problem") or str(line["id"]),
        passed=line.get("passed"),
        suspect=suspect,
        chance=either(step, "p_decisive", "p_first_slip"),
        text=text_of(step, "text"),
        calls=tuple(step.get("calls") or ()),
        source=Source(**step["source"]) if step.get("source") else None,
        reason=text_of(line, "reason"),
        category=text_of(line, "category"),
        blame=text_of(line, "blame"),
        fix=text_of(line, "fix"),
        saw_answer=bool(line.get("saw_answer")),
        is_bisected="replays" in line,
    )

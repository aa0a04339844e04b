"""Give each record its format, and gather the records that belong together."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from slipfinder._errors import SlipfinderError
from slipfinder._formats.conversation import Record
from slipfinder._formats.files.documents import END_OF_STREAM, Document, guarded
from slipfinder._formats.format import Format, Scope, holds, session_of
from slipfinder._formats.general import MESSAGE_LINES
from slipfinder._formats.messages import role_of
from slipfinder._formats.registry import marked_format

_MOST_ASIDES = 100  # unknown lines before a transcript's first message


class Gathered(NamedTuple):
    """What a format is to read: a record, a run's entries, or a trace's spans."""

    document: Document  # its value may be an error, or the end of a stream
    format: Format | None = None  # None where the record bears no maker's marks
    raw: list[Any] | None = None  # what the file holds of a trace's spans


def gathered(documents: Iterable[Document], forced: Format | None) -> Iterator[Gathered]:
    marked = (_with_format(document, forced) for document in _once(documents))
    return _runs_of_spans(_runs_of_entries(marked))


def _with_format(document: Document, forced: Format | None) -> Gathered:
    if forced or not isinstance(document.value, Mapping):
        is_record = (
            not isinstance(document.value, SlipfinderError) and document.value is not END_OF_STREAM
        )
        return Gathered(document, forced if is_record else None)
    found = guarded(None, marked_format, document.value)
    if isinstance(found, SlipfinderError):
        return Gathered(document._replace(value=found))
    return Gathered(document, found)


def _once(documents: Iterable[Document]) -> Iterator[Document]:
    """lm-evaluation-harness logs a document again for each filter of its task."""
    filters: dict[int, Any] = {}
    for document in documents:
        if holds(row := document.value, "doc", "resps", "filter"):
            key = hash(repr((row.get("doc_id"), row["doc"], row["resps"], row.get("arguments"))))
            if filters.setdefault(key, row["filter"]) != row["filter"]:
                continue
        yield document


def _runs_of_spans(records: Iterable[Gathered]) -> Iterator[Gathered]:
    """Spans come in any order, so their runs come last."""
    runs: dict[str, Gathered] = {}
    for document, own, _ in records:
        if not own or own.scope is not Scope.SPANS:
            yield Gathered(document, own)
        elif isinstance(spans := guarded(None, own.read, document.value), SlipfinderError):
            yield Gathered(document._replace(value=spans))
        else:
            is_one_run = len({span.run for span in spans}) == 1
            for span in spans:
                run = runs.setdefault(span.run, Gathered(Document(document.place, []), own, []))
                run.document.value.append(span)
                if run.raw is not None and (not is_one_run or span is spans[0]):
                    run.raw.append(document.value if is_one_run else span.record)
    yield from runs.values()


@dataclass
class _Run:
    """The entries of one run, so far."""

    first: Document
    format: Format
    entries: list[Any]
    session: str = ""

    def takes(self, document: Document, own: Format | None) -> bool:
        """Whether this is a further entry: anything but another run, or a record of its own."""
        entry = document.value
        if isinstance(entry, SlipfinderError):
            return True
        if document.array != self.first.array or not isinstance(entry, Mapping):
            return False
        session = session_of([entry])
        if self.format.opens(entry) or (session and self.session not in ("", session)):
            return False
        if own:
            return own.scope is Scope.ENTRIES or (
                own.scope is Scope.RESPONSE and bool(role_of(entry))
            )
        return bool(role_of(entry)) or _is_aside(entry)

    def whole(self) -> Gathered:
        return Gathered(self.first._replace(value=self.entries), self.format)


def _runs_of_entries(records: Iterable[Gathered]) -> Iterator[Gathered]:
    """Gather the lines of a file, or the items of an array, that make one run."""
    run: _Run | None = None
    held: list[Gathered] = []  # asides, in case a run follows
    for document, own, _ in records:
        entry = document.value
        if run and run.takes(document, own):
            run.entries.append(entry)
            run.session = run.session or session_of([entry])
            if own and own.scope is Scope.ENTRIES and run.format is MESSAGE_LINES:
                run.format = own
            if isinstance(entry, SlipfinderError):  # it is named, and the run goes on
                yield Gathered(document)
            continue
        if run:
            yield run.whole()
        run, own = None, own or (MESSAGE_LINES if _is_a_lone_message(entry) else None)
        if own and own.scope is Scope.ENTRIES:
            entries = [*(each.document.value for each in held), entry]
            run = _Run(held[0].document if held else document, own, entries, session_of([entry]))
            held = []
        elif not own and holds(entry, "type") and _is_aside(entry) and len(held) < _MOST_ASIDES:
            held.append(Gathered(document))
        else:
            yield from (*held, Gathered(document, own))
            held = []
    yield from [run.whole()] if run else held


def _is_a_lone_message(entry: Any) -> bool:
    """Whether it can open a run. A record of the user's own can look like a call, or a result."""
    is_typed = isinstance(entry, Mapping) and bool(
        entry.keys() & {"role", "type", "parts", "from", "speaker", "sender", "lc"}
    )
    return is_typed and role_of(entry) not in (None, "tool") and _is_aside(entry)


def _is_aside(entry: Record) -> bool:
    """Whether it lacks every key by which a record of its own holds a model's work."""
    return not entry.keys() & {
        "response",
        "steps",
        "solution",
        "confidences",
        "messages",
        "completion",
    }

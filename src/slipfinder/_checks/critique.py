"""A critic's reply. Only a JSON object counts, though its JSON may be broken; prose never does."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import json_repair
from pydantic import BaseModel, ValidationError, field_validator

from slipfinder._files import Json

BLAMES = ("agent", "user", "tool", "setup")
# An object, or a list of them, up to its first key.
_OPENING = re.compile(r"""(?:\[\s*)?\{\s*(?://[^\n]*\n\s*)?\\?["'“]?[\w -]{1,40}["'”]?\s*:""")
_NO_ERROR = {"none", "null", "nil", "n/a", "na", "-1", "false", "no", "no error", "no errors"}
_LEAST_QUOTE = 3  # characters
_LONGEST_REPLY = 20_000


def schema_for(categories: Iterable[str]) -> str:
    """The reason comes first, so that the model has given it before it commits to a step."""
    keys = {
        "reason": {"type": "string"},
        "recovered": {"type": "array", "items": {"type": "integer"}},
        "first_error": {"type": ["integer", "null"]},
        "quote": {"type": "string"},
        "category": {"type": "string", "enum": [*categories]},
        "blame": {"type": "string", "enum": BLAMES},
        "fix": {"type": "string"},
    }
    return object_schema(keys)


def object_schema(keys: Json) -> str:
    """The schema of an object with just these keys, as strict servers want it."""
    whole = {"type": "object", "properties": keys, "required": [*keys]}
    return json.dumps(whole | {"additionalProperties": False})


class Critique(NamedTuple):
    step: int | None  # None for no error that stands
    quote: str = ""  # as the step has it
    reason: str = ""
    category: str = ""
    note: str = ""
    blame: str = ""
    fix: str = ""
    recovered: tuple[int, ...] = ()


class _Verdict(BaseModel):
    first_error: int | None
    quote: str = ""
    reason: str = ""
    category: str = ""
    blame: str = ""
    fix: str = ""
    recovered: list[int] = []

    @field_validator("recovered", mode="before")
    @classmethod
    def _as_numbers(cls, given: Any) -> list[int]:
        return [each for each in given if type(each) is int] if isinstance(given, list) else []

    @field_validator("first_error", mode="before")
    @classmethod
    def _as_a_number(cls, given: Any) -> str | None:
        spelled = str(given).strip().lower().removesuffix(".")
        return None if spelled in _NO_ERROR else spelled.removeprefix("step").strip()

    @field_validator("quote", "reason", "category", "blame", "fix", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> str:
        return str(given or "").strip()


@dataclass(frozen=True)
class Reader:
    """Reads replies about the steps `shown`. Equal ones let equal requests be answered once."""

    texts: tuple[str, ...]
    shown: range
    material: str

    def __call__(self, said: str) -> Critique | None:
        return read_critique(said, self.texts, self.shown, self.material)


def read_critique(
    said: str, texts: Sequence[str], shown: range, material: str = ""
) -> Critique | None:
    """Read a reply about the steps `shown`. Return None if it has no verdict on them.

    `material` is all else that the critic was shown.
    """
    verdicts = _last_verdicts(said[-_LONGEST_REPLY:], _squeezed("".join([*texts, material])))
    if not verdicts:
        return None
    # Of a list of errors, the earliest counts. Some models write 0 for none.
    erring = [each for each in verdicts if each.first_error]
    recovered = tuple(sorted({n for each in verdicts for n in each.recovered if n in shown}))
    if not erring:
        may_count_from_0 = any(
            each.first_error == 0 and _quoted(each.quote, texts[0]) for each in verdicts
        )
        return None if may_count_from_0 else Critique(None, recovered=recovered)
    first = min(erring, key=lambda each: each.first_error or 0)
    blame = first.blame.lower() if first.blame.lower() in BLAMES else ""
    placed = _placed(first, texts, shown)
    return placed and placed._replace(blame=blame, fix=first.fix, recovered=recovered)


def _placed(verdict: _Verdict, texts: Sequence[str], shown: range) -> Critique | None:
    """The named step, unless the quote is not in it, and lies word for word in just one other."""
    named, quote, why = verdict.first_error or 0, verdict.quote, (verdict.reason, verdict.category)
    if named in shown and (own := _quoted(quote, texts[named - 1])):
        return Critique(named, own, *why)
    words = r"\s+".join(map(re.escape, quote.split()))
    exact = re.compile(rf"(?<![\w.]){words}(?!\w|\.\d)") if len(quote) >= _LEAST_QUOTE else None
    holders = {n: found[0] for n in shown if exact and (found := exact.search(texts[n - 1]))}
    if len(holders) == 1:
        ((step, found_there),) = holders.items()
        return Critique(
            step, found_there, *why, f"The critic named step {named}, but quoted this one."
        )
    note = "The critic's quote is not in this step." if quote else ""
    return Critique(named, "", *why, note) if named in shown else None


def _last_verdicts(said: str, shown: str) -> list[_Verdict]:
    """Those in the reply's last JSON value that has any. Earlier ones are drafts or examples.

    One that clears the trace does not outweigh an earlier one that names a step.
    """
    last: list[_Verdict] = []
    has_named = False
    for text, value in _values(said):
        # Among other words, a reply may repeat an object that a step holds. That is no verdict.
        if text != said and _squeezed(text) in shown:
            continue
        try:
            last = [_Verdict.model_validate(each) for each in _objects(value)] or last
        except ValidationError:
            last = []
        has_named |= any(each.first_error for each in last)
    return [] if has_named and not any(each.first_error for each in last) else last


def _values(said: str) -> Iterator[tuple[str, Any]]:
    """Each outermost JSON value, with its text."""
    at = 0
    while opening := _OPENING.search(said, at):
        try:
            value, at = json.JSONDecoder(strict=False).raw_decode(said, opening.start())
        except (ValueError, RecursionError):
            yield from _repaired(said[opening.start() :])
            return
        yield said[opening.start() : at], value


def _repaired(text: str) -> list[tuple[str, Any]]:
    """The values in a text that opens with a broken one. That is taken to end at a brace."""
    try:
        value = json_repair.loads(text, skip_json_loads=True)
    except (ValueError, RecursionError):
        return []
    first = text[: text.find("}") + 1] or text
    if isinstance(value, list) and value and not text.startswith("["):  # several, side by side
        return [(first, value[0]), *((text, later) for later in value[1:])]
    return [(first, value)]


def _objects(value: Any) -> Iterator[Json]:
    """The objects that have `first_error`, however it is spelled, and inside any wrapper."""
    if isinstance(value, dict):
        own = {re.sub(r"[\W_]", "", key.lower()): each for key, each in value.items()}
        if "firsterror" in own:
            yield own | {"first_error": own["firsterror"]}
            return
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _objects(each)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _quoted(quote: str, text: str) -> str:
    """The words of `text` that are the quote, but for spaces, case and markup."""
    places = [at for at, character in enumerate(text) if _counts(character)]
    plain = "".join(text[at].lower()[0] for at in places)
    wanted = "".join(character.lower()[0] for character in quote.strip(" .…") if _counts(character))
    start = plain.find(wanted) if len(wanted) >= _LEAST_QUOTE else -1
    return "" if start < 0 else text[places[start] : places[start + len(wanted) - 1] + 1]


def _counts(character: str) -> bool:
    return not character.isspace() and character not in "*_`$\\\"'“”‘’"

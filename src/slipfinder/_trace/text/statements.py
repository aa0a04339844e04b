"""Where a solution states its answer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import json_repair

from slipfinder._trace.thinking import said_in

_TAG = re.compile(r"<(?:final_)?answer>(.{0,1000}?)(?=</?(?:final_)?answer>|\Z)", re.I | re.DOTALL)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,;]|\\[()[\]]|\\q?quad|\\text\{|\}|\b(and|or)\b|\b\w ?=)*")
_ANSWER = (
    r"\b(?:answers?|(?:correct|best|right) (?:option|choice)|antwort|antwoord|réponse|respuesta"
    r"|resposta|risposta|odpowiedź|ответ|cevap|jawaban(?:nya)?|jibu|đáp án)"
    r"|答案|答え|答|정답|답|উত্তর|उत्तर|الإجابة|الجواب|คำตอบ"
)
_WHICH = r" (?:to [^.\n]{1,60}?|choice|option|finale?|correct[ae]?|here)"
_IS = (
    r" (?:is|are|\w+ be|ist|lautet|est|es|é|è|adalah|là|ni|هي|هو)\b(?! not\b)| ?(?:是|为|は|은|คือ)"
)
_PHRASE = re.compile(
    rf"(?:{_ANSWER})(?:{_WHICH})?(?:{_IS}|[*_\"]* ?[:：=])"
    r"|\bactually,? it(?:['’]s| is)|\bit(?:['’]s| is) actually"  # a change of mind
    r"|^[#* ]*(?:final )?answer[* ]*$"  # a heading
    r"|^A:(?= ?-?[$\d][^\n]{0,40}\s*\Z)"  # the last line of GSM8K's model solutions
    r"|(?<!#)####(?= *(?:[^A-Za-z\n]+$|.{1,200}\Z))",  # GSM8K's mark, and no Markdown heading
    re.IGNORECASE | re.MULTILINE,
)
_LEAD = re.compile(r"(?:[\s:：]|[*_]+(?=[\s:]))*")
_CLAUSE = re.compile(r"\\\[.*?\\\]|\$\$.*?\$\$|[^\n]*", re.DOTALL)
SENTENCE_END = re.compile(
    r"(?<!\b[A-Za-z]\.[a-z])(?<!\bRs)(?:(?!(?<=\.\.)\. [-+*=])\.|(?<![\d\\])!)\**(?:\s|$)"
    r"|[。।\n]|(?<=\\\]) (?=[A-Z])"
)
_NEXT_QUESTION = re.compile(
    r"^[#*\[ ]*(?:question|problem|q|user|human) ?\d*[*\]]*[:\]]", re.I | re.M
)
_RUN = re.compile(r"(\W)\1{20,}")  # such as a rule, or a model that is stuck

# A few closing words may follow its fence, if they hold no number.
_JSON = re.compile(
    r"""(?:^|```(?:json)?\s*)(\{\s*["']\w.*\})\s*(?:```[^\d`]{0,200})?\Z""", re.M | re.S
)
_LATEX = re.compile(r"(?<!\\)\\(?=frac|boxed|times|text)")  # which JSON would read as escapes
_ANSWER_KEYS = ("finalanswer", "answer", "finalresult", "result")  # the likeliest first
_CLOSING_CHECK = re.compile(
    r"(?:\n[#* ]*|(?<=\.) +)(?:to |let['’]s |let me |we can |double[- ]|quick |sanity )?"
    r"(?:(?:check|verify|verification)(?:ing)?(?: (?:this|it|that|(?:the|our) \w+))?[* ]*[:,.\n]"
    r"|(?:substituting|plugging)(?: \w+)? back (?:in )?(?:gives|confirms)\b[^\n]*= ?-?\d+\W*\Z)",
    re.IGNORECASE,
)
LONGEST = 1000  # characters of a stated answer
_MOST_READ = 50_000  # characters, from a solution's end
_MOST_MARKS = 50  # of each kind, from its end


class Statement(NamedTuple):
    start: int
    text: str
    is_marked: bool  # by a box or a tag, which holds nothing but the answer


def answering_part(solution: str) -> str:
    """The part of a solution that can hold its answer.

    That leaves out its thinking, a closing check, and any further question that the model made up.
    """
    text = said_in(solution).replace("\r\n", "\n")[-_MOST_READ:]
    if answer := _answer_in_json(text):
        return f"<answer>{answer}</answer>"
    text = _RUN.sub(r"\1\1", text)
    if (check := _CLOSING_CHECK.search(text, 1)) and not states_answer(text[check.start() :]):
        text = text[: check.start()].strip()
    first = min((statement.start for statement in statements(text)), default=len(text))
    further = _NEXT_QUESTION.search(text, first)
    return text[: further.start()].strip() if further else text


def _answer_in_json(text: str) -> str:
    """The value of the answer's key, in a reply that is a JSON object or ends in one."""
    if not (found := _JSON.search(text)):
        return ""
    with suppress(ValueError, RecursionError):
        given = json_repair.loads(_LATEX.sub(r"\\\\", found[1]))
        named = (
            {re.sub(r"[\W_]", "", k.lower()): v for k, v in given.items()}
            if isinstance(given, dict)
            else {}
        )
        answer = next((named[key] for key in _ANSWER_KEYS if key in named), None)
        if answer is None and named.keys() & _ANSWER_KEYS:
            return "none"
        listed = answer if isinstance(answer, list) else [answer]
        if all(isinstance(each, str | int | float) for each in listed):
            return ", ".join(map(str, listed))
    return ""


def statements(text: str) -> list[Statement]:
    """The last one first."""
    tags = (Statement(tag.start(), tag[1].strip(), True) for tag in _last(_TAG, text))
    found = sorted([*tags, *boxes(text), *_phrases(text)], reverse=True)
    return [statement for statement in found if statement.text]


def states_answer(text: str) -> bool:
    return bool(statements(text))


def boxes(text: str) -> list[Statement]:
    """Boxes that stand side by side are one answer of several values."""
    found: list[Statement] = []
    end = 0
    for box in _last(_BOX, text):
        content = _to_closing_brace(text[box.end() : box.end() + LONGEST])
        if not content:
            continue
        between = text[end : box.start()]
        is_beside = end <= box.start() < end + 40 and _BETWEEN_BOXES.fullmatch(between)
        if found and is_beside and re.search(",|;|and|or", between):
            start, earlier, _ = found.pop()
            found.append(Statement(start, f"{earlier}, {content}"[:LONGEST], True))
        else:
            found.append(Statement(box.start(), content, True))
        end = box.end() + len(content) + 1
    return found


def _last(mark: re.Pattern[str], text: str) -> list[re.Match[str]]:
    return list(mark.finditer(text))[-_MOST_MARKS:]


def _to_closing_brace(text: str) -> str:
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    return ""


def _phrases(text: str) -> Iterator[Statement]:
    for phrase in _last(_PHRASE, text):
        rest = _LEAD.sub("", text[phrase.end() : phrase.end() + LONGEST], count=1)
        clause = _CLAUSE.findall(rest)[0]
        if not clause.startswith(("\\[", "$$")):
            clause = SENTENCE_END.split(clause)[0]
        # "Answer:" can also open the whole working.
        opens_working = not phrase.start() and "=" in clause and "=" in rest[len(clause) :]
        if not opens_working:
            yield Statement(phrase.start(), clause.strip(), False)

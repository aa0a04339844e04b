"""A solution's final answer, whether it is the reference, and whether two solutions agree."""

import re
from decimal import Decimal
from typing import NamedTuple

from slipfinder._tasks.grading.algebra import are_equal
from slipfinder._tasks.grading.notation import undressed, with_plain_numbers
from slipfinder._tasks.grading.numerals import Numeral
from slipfinder._tasks.grading.sorts import LETTERS, MATHS, NUMBER, TRUTH, VALUES, Sort, words_of
from slipfinder._trace.text.statements import (
    LONGEST,
    SENTENCE_END,
    answering_part,
    boxes,
    statements,
)
from slipfinder._trace.thinking import THINKING_END, THINKING_START

_DECIMAL = re.compile(r"[-+]?\d+(?:\.\d+)?%?")
_OWN_NUMBER = re.compile(r"^\W{0,9}(?:step ?\d+\W{0,9}|\d+[.)] )", re.IGNORECASE | re.MULTILINE)

_DENIED = re.compile(
    r"\banswer (?:is (?:\w+ly )?not|isn['’]t|cannot be|can['’]t be|≠) "
    r"(?!.*\b(?:but|it is|it['’]s)\b)[^;]*$",
    re.I,
)
_DENIED_NUMBER = re.compile(r",? \*{0,2}not\*{0,2} [*$]{0,3}-?\d+(?:[.,/]\d+)*[*$%]{0,3}(?![\w-])")
# From an answer's mark up to what is left, in a clause that rules other choices out.
_RULED_OUT = re.compile(
    r"(?:(?<=:)|(?<=answer is))[^:.\n]{0,200}?"
    r"\b(?:exclud|eliminat|rul\w+ (?:\w+ )?out|is (?:wrong|incorrect))"
    r"(?:[^\n]{0,200}\b(?:leav\w+(?: only)?|so|thus|hence|therefore),?(?: it is)?(?= \(?[A-Z]\b)"
    r"|[^\n]*)"
)
_LAST_SENTENCES = 20  # in which an answer that is not stated as one is looked for


class Graded(NamedTuple):
    is_right: bool | None
    read: str  # the solution's answer; empty if none was found


def grade(solution: str, answer: object) -> bool | None:
    """Whether `solution` ends in `answer`; None where that cannot be told.

    `answer` decides what is looked for: a choice's letter, yes or no, a number, an expression,
    several values, or words. It can be a worked solution that boxes its answer, marks it ####,
    or states it.
    """
    return graded(solution, answer).is_right


def graded(solution: str, answer: object) -> Graded:
    if not (reference := _reference_in(str(answer))):
        return Graded(None, "")
    text, said = answering_part(solution), THINKING_END.split(solution)[-1]
    is_thinking = THINKING_START.match(said) or "<think>" in said
    if is_thinking or _DENIED.search(_last_sentences(text)[0].replace("*", "")):
        return Graded(False, "")
    text = _DENIED_NUMBER.sub("", text)
    if literal := _graded_literal(text, reference):
        return literal
    if not (sort := _sort_of(reference)):
        return _graded_words(text, words_of(reference))
    if sort is LETTERS:
        text = _RULED_OUT.sub("", text)
    if not (given := _read(text, sort)):
        return Graded(None, "")
    expected = sort.opening(reference)
    if sort in (LETTERS, TRUTH):
        return Graded(given == expected, given)
    if re.fullmatch(r"-?\d+,-?\d+", reference) and "," in given:  # two values after all
        expected = reference.replace(",", ", ")
    return Graded(_same_maths(expected, given), given)


def _reference_in(answer: str) -> str:
    """A worked solution is read for the answer that it states, as any solution is."""
    stated = final_answer(answer) if "\n" in answer.strip() and statements(answer) else None
    return marked_answer(answer) or stated or answer.strip()[:LONGEST]


def _graded_literal(text: str, reference: str) -> Graded | None:
    """Grade against a date, a time or their like. Return None for any other reference."""
    if not (expected := Numeral.of(reference)):
        return None
    places = [*(each.text for each in statements(text)[:1]), *_last_sentences(text)[:1]]
    given = next(filter(None, map(expected.last_in, places)), None)
    return Graded(expected.is_same(given), given.text) if given else None


def marked_answer(worked: str) -> str:
    """What a reference solution boxes, or puts after ####."""
    if found := boxes(worked):
        return found[-1].text.strip()
    return worked.rpartition("####")[2].strip()[:LONGEST] if "####" in worked else ""


def final_answer(solution: str) -> str | None:
    """A solution's answer. With no reference to go by, its own last statement decides the sort."""
    text = answering_part(solution)
    stated = statements(text)
    for statement in stated:
        if literal := Numeral.of(statement.text):
            return literal.text
        if sort := _sort_of(statement.text):
            return sort.opening(statement.text)
        if letters := LETTERS.opening(statement.text) or TRUTH.opening(statement.text):
            return letters
        if statement.is_marked:
            return words_of(statement.text)
    if found := _read(text, LETTERS) or _read(text, MATHS):
        return found
    return words_of(stated[0].text) if stated else None


def same_answer(one: str, other: str) -> bool:
    """Whether two final answers agree."""
    if one == other:
        return True
    if (first := Numeral.of(one)) and (second := Numeral.of(other)):
        return first.is_same(second)
    are_maths = all(_sort_of(answer) in (MATHS, VALUES) for answer in (one, other))
    return are_maths and bool(_same_maths(*sorted([one, other])))


def numbers_in(text: str) -> list[str]:
    """The numbers in a text, without a step's or a list's own numbering."""
    return NUMBER.findall(with_plain_numbers(undressed(_OWN_NUMBER.sub("", text))))


def _sort_of(reference: str) -> Sort | None:
    """The sort of answer that a reference is, or None for words."""
    text = undressed(reference).rstrip(".")
    is_choice = re.fullmatch(r"(?:\W|\b(?:[A-Za-z]|and|or)\b)*|\(?[A-Z][).] .*", text)
    if is_choice and not re.search(r"[-+*/^=\\<>]", text[:4]) and LETTERS.opening(reference):
        return LETTERS
    if text.isalpha() and TRUTH.opening(text):
        return TRUTH
    maths = MATHS.opening(reference)
    if not maths or re.fullmatch(r"[A-Za-z ,.']{2,}", maths):
        return None
    return VALUES if all(map(NUMBER.fullmatch, maths.split(", "))) and ", " in maths else MATHS


def _read(text: str, sort: Sort) -> str:
    """The last statement that opens with this sort; or else holds it; or else the last sentence."""
    stated = statements(text)
    for reader in sort:
        for statement in stated:
            if found := reader(statement.text):
                return found
    after = _last_sentences(text[stated[0].start :] if stated else text)
    if sort is TRUTH:  # "No, since ..." answers first
        return sort.within(after[0]) or sort.opening(text[:LONGEST].partition(".")[0])
    looked_at = after[:1] if sort is LETTERS else after
    return next(filter(None, map(sort.within, looked_at)), "")


def _last_sentences(text: str) -> list[str]:
    """The last one first."""
    sentences = filter(str.strip, SENTENCE_END.split(_OWN_NUMBER.sub("", text[-10 * LONGEST :])))
    return [sentence[-LONGEST:] for sentence in sentences][::-1][:_LAST_SENTENCES] or [""]


def _same_maths(expected: str, given: str) -> bool | None:
    if expected.replace(" ", "") == given.replace(" ", ""):
        return True
    ours, theirs = expected.split(", "), given.split(", ")
    if not all(map(_DECIMAL.fullmatch, ours + theirs)):
        return are_equal(expected, given)
    # Exactly, since math-verify rounds to six places, and with no process to start.
    has_all = all(any(_same_number(one, other) for other in theirs) for one in ours)
    return has_all and all(any(_same_number(one, other) for one in ours) for other in theirs)


def _same_number(one: str, other: str) -> bool:
    """35% is 35 or 0.35, since references write it either way."""
    first, second = (Decimal(number.removesuffix("%")) for number in (one, other))
    if one.endswith("%") == other.endswith("%"):
        return first == second
    percent, plain = (first, second) if one.endswith("%") else (second, first)
    return plain in (percent, percent / 100)


def _graded_words(text: str, expected: str) -> Graded:
    """Right if the answer is those words, or a sentence that says so. A mere mention is unclear."""
    stated = sorted(statements(text), key=lambda statement: not statement.is_marked)
    clause = stated[0].text if stated else _last_sentences(text)[0]
    given, words = words_of(clause), re.escape(expected)
    ends_so = rf"(?:.*(?:\bis|\bare|\bwas|\bwere|:) (?:the |an? )?)?{words}"
    says_so = rf"{ends_so}|{words}(?:, (?!or\b)| is | \().*"
    emphasised = [words_of(part) for part in re.findall(r"\*\*(.+?)\*\*", clause)]
    if re.fullmatch(says_so, given) or emphasised == [expected] or _bare(given) == _bare(expected):
        return Graded(True, given)
    is_mentioned = re.search(rf"(?<!\w){words}(?!\w)", given) and " or " not in given
    return Graded(False if stated and not is_mentioned else None, given if stated else "")


def _bare(words: str) -> list[str]:
    return re.findall(r"[^\s,-]+", words)


class MathGrader:
    def is_right(self, solution: str, answer: str) -> bool | None:
        return grade(solution, answer)

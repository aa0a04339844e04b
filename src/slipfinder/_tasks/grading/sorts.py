"""Read one sort of answer from a clause: a choice's letters, yes or no, maths, or words.

Each sort has a reader for a clause that opens with the answer, and one for prose that holds it.
A reader gives "" where it finds none.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from slipfinder._tasks.grading.notation import undressed, with_decimal_commas, with_plain_numbers

_REASON = re.compile(r",? (?:because|since|which|as|so|but|where|when|i\.e)\b| \((?=[a-z]{2}|\d+ )")

_BRACKETED, _BARE = r"[(\[] ?[A-Za-z] ?[)\]]", r"[A-Z](?![A-Za-z\d'’^_]| ?[=+*])\)?"
_LETTER = rf"(?:[Oo]ptions? |[Cc]hoices? )?(?:{_BRACKETED}|{_BARE})"
_LETTERS = re.compile(rf"{_LETTER}(?:(?:, ?|,? (?:and|or) | ?[/&] ?){_LETTER})*")
_ARTICLE = re.compile(r"[AI] (?!(?:because|since|as|and|or|is|with|for)\b)[a-z]")
_NAMED_LETTER = re.compile(
    r"(?<![\w)])\(([A-Z])\)|(?:[Oo]ption|[Cc]hoice|\bis|:) ([A-Z])(?=[.,):]|$| is)"
)
_TRUTH = re.compile(r"\b(?:(yes|true|sí|oui|ja|да)|no|false|non|nein|нет)\b(?!-)", re.IGNORECASE)

_UNITS = "[kcm]?[mgls]|kms|kgs|lbs?|oz|ft|yd|mph|kph|hrs?|min|sec|[ap]m|h|th|st|nd|rd|kw|hz|sq"
_WORD = r"(?=[a-z]{0,9}[aeiou])[a-z]{3,}|of|in|is|to|at|if|on|[ap]\.m"
# After a bare number, these are units. Anywhere else they are variables.
_UNIT = re.compile(
    r"(^|, |= ?)(-?[\d.]+)"
    rf"(?: ?(?i:{_UNITS})(?:\^\{{?[23]\}}?|/[a-z]+\S*)?| [NJVWKLAFC])(?=$|[,.;]| [a-z(])"
)
# Where maths ends and words begin, in Latin letters or in any others.
_PROSE = re.compile(
    rf"(?:^|(?<=[^-+*/=^(] ))(?!(?:and|log|exp)\b)(?:{_WORD})\b|[a-z]{{0,30}}[^\W\d_a-zα-ω]",
    re.IGNORECASE,
)
_SAME_UNIT = re.compile(r"(?<=\d) ([a-z]{3,})(?=,? (?:or|and) [-\d.]+ \1\b)")
_CONJUNCTION = re.compile(r",? (?:and|or|und|et|ou|oder) |; ?|(?<=\d) ?[和或] ?(?=-?\d)")
_EMPHASIS = re.compile(
    r"\*\*(.+?)\*\*|\\\((.+?)\\\)|\\\[(.+?)\\\]|\$+([^\s$](?:[^$]*[^\s$])?)\$(?!\d)"
)
NUMBER = re.compile(r"(?:(?<![\w)])-)?(?:\d*\\frac\{\d+\}\{\d+\}|\d+(?:\.\d+)?(?:/\d+)?)%?")
_CIRCUMSTANCE = re.compile(r"\b(?:in|for|from|after|over|per|on|with|at)(?: the| all)? [\d.]+")
_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: number for number, word in enumerate(_COUNTING.split())}
_NUMBER_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split(), 2)}
_SCALE_WORDS = {"thousand": 10**3, "million": 10**6, "billion": 10**9}


class Sort(NamedTuple):
    opening: Callable[[str], str]
    within: Callable[[str], str]


def _opening_letters(clause: str) -> str:
    text = undressed(clause).strip("\"'")
    if re.match(r"[a-d]$|[a-j]\)", text):
        return text[0].upper()
    if _ARTICLE.match(text) or not (found := _LETTERS.match(text)):
        return ""
    letters = re.findall(r"\b[A-Za-z]\b", found[0])
    return ", ".join(sorted({letter.upper() for letter in letters}))


def _letter_within(clause: str) -> str:
    text = undressed(clause)
    letters = {bracketed or named for bracketed, named in _NAMED_LETTER.findall(text)}
    letters.update(re.findall(r"\*\*([A-Z])(?:\*\*|[).] )", clause))  # in bold
    letters.update(re.findall(r"^([A-Z])(?:\)|$)", text))
    return letters.pop() if len(letters) == 1 else ""


def _opening_truth(clause: str) -> str:
    text = undressed(clause).strip("\"'")
    return _truth_within(_REASON.split(text)[0].partition(",")[0]) if _TRUTH.match(text) else ""


def _truth_within(clause: str) -> str:
    """The yes or no in a clause, but not the "no" of "no solution" or the "true" of "not true"."""
    text = re.sub(r"(?i)\bno (?!or\b)(?=[a-z])", "", undressed(clause))
    text = re.sub(r"(?i)\bnot true\b", "false", text)
    return ", ".join(sorted({"yes" if found[1] else "no" for found in _TRUTH.finditer(text)}))


def _opening_maths(clause: str) -> str:
    """The maths that opens a clause, up to the first word. Several values are parted by commas."""
    text = _REASON.split(undressed(clause))[0].strip("\"'")
    if (number := _number_in_words(text)) is not None:
        return str(number)
    text = _CONJUNCTION.sub(", ", _SAME_UNIT.sub("", _numbers_read(text)))
    text = _UNIT.sub(r"\1\2 units", text)
    maths = _PROSE.split(text)[0]
    if maths and "=" in text[len(maths) :]:  # a sum with units, as in 5 pens + 3 pens = 8 pens
        maths = _PROSE.split(text.rpartition("=")[2].strip())[0]
    maths = maths.rstrip(" ,.:(")
    if not re.search("[A-Za-z,<>]", re.sub(r"\\[a-z]+", "", maths)):  # a sum, and its result
        maths = maths.rpartition("=")[2].strip()
    maths = re.sub(r"^(-?)\\frac\{(\d+)\}\{(\d+)\}$", r"\1\2/\3", maths)
    is_article = maths in ("A", "a", "I", "It", "He", "We", "So", "In") and maths != text
    return "" if is_article or not re.search(r"\w", maths) else maths


def _number_in_words(text: str) -> int | None:
    """The value of a clause that is nothing but a whole number in English words."""
    words = [word for word in re.split(r"[\s,-]+", text.lower().rstrip(".")) if word != "and"]
    if not words or words[0] not in _NUMBER_WORDS:
        return None
    total = group = 0
    for word in words:
        if word == "hundred":
            group *= 100
        elif word in _SCALE_WORDS:
            total, group = total + group * _SCALE_WORDS[word], 0
        elif word in _NUMBER_WORDS and group % (10 if _NUMBER_WORDS[word] < 10 else 100) == 0:
            group += _NUMBER_WORDS[word]
        else:
            return None
    return total + group


def _maths_within(clause: str) -> str:
    """What is emphasised, or else follows an equals sign, or else the last number."""
    for found in reversed(_EMPHASIS.findall(clause)):
        emphasised = "".join(found)
        if re.search(r"[\d\\]", emphasised) and (maths := _opening_maths(emphasised)):
            return maths
    text = _numbers_read(undressed(clause))
    if "=" in text and NUMBER.search(maths := _opening_maths(text.rpartition("=")[2])):
        return maths
    *said, last = re.split(r"\b(?:is|are|be|equals|get|gives) ", text)
    maths = _opening_maths(last) if said else ""
    if re.search(r"\d", maths) and re.search(r"[\\^A-Za-z]", maths):  # as in: the area is 9 pi
        return maths
    numbers = NUMBER.findall(_CIRCUMSTANCE.sub("", text)) or NUMBER.findall(text)
    return numbers[-1] if numbers else ""


def _values_within(clause: str) -> str:
    """Every number, for a reference that has several."""
    return ", ".join(NUMBER.findall(_numbers_read(undressed(clause))))


def _opening_values(clause: str) -> str:
    clause = re.sub(r",(?=\d)(?!\d{3}\b)", ", ", clause)  # no decimal comma, then
    maths = _opening_maths(clause)
    return _values_within(_REASON.split(clause)[0]) if NUMBER.fullmatch(maths) else maths


def _numbers_read(text: str) -> str:
    """Within brackets, a comma parts two values."""
    if re.match(r"(?:\w ?(?:=|\\in) ?)?(?:[(\[]|\\\{)", text):
        return with_plain_numbers(re.sub(", ?", ", ", text))
    is_list = re.search(r"\d,\d{1,2},\d{1,2}(?!\d)", text)
    return with_plain_numbers(text if is_list else with_decimal_commas(text))


def words_of(clause: str) -> str:
    text = _REASON.split(undressed(clause))[0].casefold()
    return re.sub(r"^(?:the|an?) |(?:です|입니다)$", "", re.sub('["“”*]', "", text).strip(" .!'"))


LETTERS = Sort(_opening_letters, _letter_within)
TRUTH = Sort(_opening_truth, _truth_within)
MATHS = Sort(_opening_maths, _maths_within)
VALUES = Sort(_opening_values, _values_within)

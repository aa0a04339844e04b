"""Where a text has numbers and calculations, and which tokens spell them."""

import re

# Beside the digits of every script: raised ones, fractions, and Roman and Chinese numerals.
_DIGIT = r"[\d⁰¹²³⁴-⁹¼-¾⅐-ↂ〇零一二两三四五六七八九十百千万亿]"
_SIGN = r"(?:(?<![\w)\]}%-])[-−–](?=[$€£]?[\d.]|\\d?frac)(?:[$€£]|\\d?frac\{)?|[⁻负])"
_POINT = r"(?<![\w.)])\.(?=\d)"
NUMBER = re.compile(rf"{_SIGN}?(?:{_POINT})?{_DIGIT}+(?:[.,٫]\d+)*(?:[eE][-+]?\d+)?")
NUMERIC = re.compile(rf"{_DIGIT}|^[\s$({{]*[-−–.负]$")  # a token that could start a number

OPERATIONS = {
    spelling: name
    for name, spellings in {
        "+": "+",
        "-": "- − –",
        "*": r"* × x · \times times \cdot cdot",
        "/": r"/ ÷ \div div",
        "^": "^ **",
        "=": r"= ≈ \approx approx",
    }.items()
    for spelling in spellings.split()
}
_OPERATOR = r"(?:[-−–+*×x·/÷^]|\*\*|\\(?:times|cdot|div))"
_OPERAND = r"[ $({\\]{0,4}-?\d{1,40}(?:[.,]\d{1,40}){0,9}[%$)}]{0,4}(?: [a-z]{2,20})?"
CALCULATION = re.compile(
    rf"(?<![\d.,]){_OPERAND}(?: ?{_OPERATOR}{_OPERAND}){{1,50}}(?: ?(?:=|≈|\\approx) ?)?"
)


def digits_of(number: str) -> str:
    return number.lstrip("-−–⁻负$€£")

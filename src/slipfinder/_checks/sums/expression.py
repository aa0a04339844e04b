"""The exact value of a run of lexemes, if all of it is arithmetic."""

import ast
import operator
import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from slipfinder._checks.sums.lexer import Lexeme

# Each unit's size among those that measure the same thing.
_MEASURES: tuple[dict[str, float], ...] = (
    {"second": 1, "sec": 1, "minute": 60, "min": 60, "hour": 3600, "hr": 3600, "h": 3600}
    | {"day": 86_400, "week": 604_800},
    {"month": 1, "year": 12, "decade": 120},
    {"week": 1, "year": 52},
    {"day": 1, "month": 30, "year": 365},
    {"week": 1, "month": 4},
    {"mm": 1, "cm": 10, "centimeter": 10, "m": 1000, "meter": 1000, "km": 1e6, "kilometer": 1e6},
    {"inch": 1, "inche": 1, "foot": 12, "feet": 12, "ft": 12, "yard": 36, "mile": 63_360},
    {"mg": 1, "g": 1000, "gram": 1000, "kg": 1e6, "kilogram": 1e6},
    {"ounce": 1, "oz": 1, "pound": 16, "lb": 16, "ton": 32_000},
    {"ml": 1, "milliliter": 1, "l": 1000, "liter": 1000},
    {"ounce": 1, "oz": 1, "cup": 8, "pint": 16, "quart": 32, "gallon": 128},
    {"cent": 1, "penny": 1, "pennie": 1, "nickel": 5, "dime": 10, "quarter": 25, "dollar": 100},
    {"": 1, "pair": 2, "dozen": 12, "hundred": 100, "thousand": 1e3, "k": 1e3}
    | {"million": 1e6, "billion": 1e9},
)
UNITS = {unit for measure in _MEASURES for unit in measure}
# Beside a number, these words make it part of something that is not read here.
CHANGES_A_NUMBER = re.compile(
    r"times|twice|thrice|double|triple|half|halves|thirds?|fourths|than|squared|cubed|root|sqrt"
    r"|power|factorial|choose|log|ln|sin|cos|tan|exp|gcd|lcm|max|floor|ceil|negative|average|mean"
    r"|less|fewer|off|over|divided|multiplied|subtracted|added|to|into|from|by"
    r"|o['’]clock|loss|radians|[百千万亿倍].*|.*[加减乘除的之比][上去以]?",
    re.IGNORECASE,
)
_ENDS_A_UNIT = ("because", "so", "since", "means", "then", "but")
_SHORT_WORDS = ("in", "at", "on", "of", "is", "as", "or", "if", "L", "mL")  # unlike xy or pm
_MOST_WORDS = 6  # after a number, as its unit
_MOST_BITS = 4000
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Operand(NamedTuple):
    value: Fraction
    places: int  # decimals, as written
    percent: bool = False
    unit: str = ""  # a known one


class Expression(NamedTuple):
    tree: ast.expr  # whose names are the operands' places
    operands: list[Operand]
    text: str

    def value(self, numbers: Sequence[Fraction]) -> Fraction:
        """Work it out with these numbers as its operands. This may raise ArithmeticError."""
        return _evaluate(self.tree, numbers)

    @property
    def meaning(self) -> str:
        """The same for each way to write this sum, as for `$1,200 x 3` and `3 * 1200`."""
        return _meaning(self.tree, [operand.value for operand in self.operands])


def parse(lexemes: Sequence[Lexeme]) -> Expression | None:
    source, operands, words, money = list[str](), list[Operand](), 0, False
    for index, (kind, text, joined) in enumerate(lexemes):
        after_value = bool(operands) and source[-1] not in (*"+-*/(", "**")
        if kind == "money":
            money = True
        elif kind == "number":
            if after_value:
                return None
            try:
                value = lexemes[index].value
            except ZeroDivisionError:
                return None
            places = 0 if "/" in text else len(text.partition(".")[2])
            operands.append(Operand(value, places, unit=("dollar" if money else "")))
            source.append(f"n{len(operands) - 1}")
            words, money = 0, False
        elif kind == "word":
            unit, words = text.lower().removesuffix("s"), words + 1
            if not after_value or words > _MOST_WORDS or not _is_unit(lexemes, index):
                return None
            if unit in UNITS and words == 1:
                operands[-1] = operands[-1]._replace(unit=unit)
        elif text == "%" and index and lexemes[index - 1].kind == "number":
            last = operands[-1]
            operands[-1] = Operand(last.value / 100, last.places and last.places + 2, percent=True)
        elif text == "/" and lexemes[index + 1 : index + 2] and lexemes[index + 1].kind == "word":
            if not words and not lexemes[index + 1].text.islower():
                return None  # as in 1/FP
            words += 1  # as in miles/hour
        elif kind == "sign" and text != "%" and not (text == "^" and words):
            if text == "(" and after_value:
                if not joined and source[-1] != ")":
                    return None  # more likely a remark than a product
                source.append("*")
            source.append("**" if text == "^" else text)
            words = 0
        else:
            return None
    try:
        tree = ast.parse(" ".join(source), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        return None
    return Expression(tree, operands, _as_text(lexemes)) if operands else None


def _is_unit(lexemes: Sequence[Lexeme], index: int) -> bool:
    """Whether a word after a number only says what is counted. In 2m, the m may be a variable."""
    before, word = lexemes[index - 1 : index + 1]
    then = "".join(each.text for each in lexemes[index + 1 : index + 2])
    if is_unspaced(word.text):
        return not CHANGES_A_NUMBER.fullmatch(word.text)
    is_known = word.text.removesuffix("s") in UNITS - {""}
    if word.joined and before.kind == "number":
        return is_known and len(word.text) > 1
    if len(word.text) == 1 and before.kind == "number" and then in ("+", "-"):
        return False
    if len(word.text) == 1 or (len(word.text) == 2 and before.kind == "number"):
        return is_known or word.text in _SHORT_WORDS or (word.text == "a" and then.isalpha())
    return word.text.lower() not in _ENDS_A_UNIT and not CHANGES_A_NUMBER.fullmatch(word.text)


def is_unspaced(word: str) -> bool:
    """Whether a word is Chinese or Japanese, and so no variable, however close to a number."""
    return unicodedata.east_asian_width(word[-1]) == "W"


def in_common_units(operands: Sequence[Operand]) -> list[list[Fraction]]:
    """The operands' values in the smallest unit, once for each measure that they have."""
    used = {operand.unit for operand in operands} - {""}
    return [
        [each.value * Fraction(measure.get(each.unit, 1)) for each in operands]
        for measure in _MEASURES
        if used & measure.keys()
    ]


def conversions(operands: Sequence[Operand]) -> set[Fraction]:
    """The factors that lead from one of their units to another of the same measure."""
    return {
        Fraction(measure[each.unit]) / Fraction(size)
        for each in operands
        for measure in _MEASURES
        if each.unit and each.unit in measure
        for size in measure.values()
    }


def _as_text(lexemes: Sequence[Lexeme]) -> str:
    return "".join((" " if not joined else "") + text for _, text, joined in lexemes).strip()


def _evaluate(node: ast.expr, numbers: Sequence[Fraction]) -> Fraction:
    match node:
        case ast.Name(name):
            return numbers[int(name[1:])]
        case ast.UnaryOp(sign, inner):
            return _evaluate(inner, numbers) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, ast.Pow(), right):
            base, power = _evaluate(left, numbers), _evaluate(right, numbers)
            bits = max(base.numerator.bit_length(), base.denominator.bit_length())
            if power.denominator == 1 and bits * abs(power) <= _MOST_BITS:
                return base ** int(power)
        case ast.BinOp(left, sign, right):
            value: Fraction = _OPERATORS[type(sign)](
                *(_evaluate(n, numbers) for n in (left, right))
            )
            return value
    raise ArithmeticError("it has no exact value")


def _meaning(node: ast.expr, numbers: Sequence[Fraction]) -> str:
    if not isinstance(node, ast.BinOp):
        return str(_evaluate(node, numbers))
    sides = [_meaning(side, numbers) for side in (node.left, node.right)]
    commutes = isinstance(node.op, ast.Add | ast.Mult)
    return f"{type(node.op).__name__}({', '.join(sorted(sides) if commutes else sides)})"

"""The equalities between numbers in a text, and whether each holds.

A false alarm costs more than a miss. So whatever is not understood is passed over, and an equality
holds if it does under any usual reading: rounded, in other units, or as a percentage.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise, takewhile
from typing import NamedTuple

from slipfinder._checks.sums.expression import (
    CHANGES_A_NUMBER,
    UNITS,
    Expression,
    conversions,
    in_common_units,
    is_unspaced,
    parse,
)
from slipfinder._checks.sums.leniency import is_a_piece, is_ambiguous
from slipfinder._checks.sums.lexer import Lexeme, lexemes

LONGEST_STEP = 20_000  # a longer text is passed over
_REACH = 150  # lexemes on one side of an equals sign
_ROUGHLY = Fraction(1, 10)
_WORD = re.compile(r"[^\W\d]")
# A number, and a sign later in its line or at the start of the next. Most program code has none.
_NUMBER_THEN_SIGN = re.compile(r'\d[^\d\n"=≈]*?(?:\n[\s&\\*`]*+)?(?:=(?!=)|≈|approx)')
# Here an equality may belong to another arithmetic than the plain one.
_OTHER_SYSTEM = re.compile(
    r"\b(?:p?mod\d*|modulo|(?:in|to) base|base-\$?\d+|base \$?\d+\$?(?=[.:)]|,? *[\d$]"
    r"| (?:num|not|sys|rep|dig|arith|add|mul))"
    r"|binary|hex|hexadecimal|octal|(?<!\ba )(?<!little )bit|bits(?! of)|bitwise|bytes?)\b|≡"
    r"|\\equiv",
    re.IGNORECASE,
)
# Here the writer does not mean it to hold.
_NOT_ASSERTED = re.compile(
    r"\b(?:contradict\w*|impossible|(?:this|that|which|it|check|test) fails"
    r"|not (?:true|equal|correct|right|possible|valid|the case)"
    r"|(?:is|was|be|are|were|'s|’s|seems|me|clearly|obviously|\bI'm|something) (?:\w+ )?"
    r"(?:false|incorrect|wrong)|(?:an?|my|the) mistake"
    r"|does(?: not|n['’]t) (?:hold|work|satisfy|make sense))\b|\? no\b"
    r"|[(:,.;-] ?(?:false|incorrect|wrong)\b",
    re.IGNORECASE,
)


class Equality(NamedTuple):
    text: str  # as it was read
    holds: bool
    asked: frozenset[str]  # the meanings of its left side, and of the sums that led to that
    is_final: bool  # its right side is one number


def why_passed_over(text: str) -> str | None:
    """Why the text's equalities are not judged, if they are not."""
    if len(text) > LONGEST_STEP:
        return f"it has over {LONGEST_STEP:,} characters"
    found = _OTHER_SYSTEM.search(text) or _NOT_ASSERTED.search(text)
    return f"it says '{found[0].strip(' (:,.;-')}'" if found else None


def plain_equalities(text: str) -> Iterator[Equality]:
    """Each equality as plain arithmetic has it, whatever the words around it say."""
    has_sign = any(sign in text for sign in ("=", "≈", "\\approx"))  # which is quicker to see
    if not (has_sign and _NUMBER_THEN_SIGN.search(text)):
        return
    tokens = lexemes(text)
    edges = [-1, *(at for at, token in enumerate(tokens) if token.kind == "equals"), len(tokens)]
    parts = [tokens[start + 1 : stop] for start, stop in pairwise(edges)]
    reached: dict[str, frozenset[str]] = {}  # by a right side's meaning, the sums equal to it
    for number, (before, after) in enumerate(pairwise(parts)):
        left = _left_side(before, in_chain=number > 0)
        if not (left and (right := _right_side(after))):
            continue
        if _is_shorthand(left, right) or is_ambiguous(left, right):
            continue
        sign, goes_on = tokens[edges[number + 1]].text, number + 2 < len(parts)
        later = tokens[edges[number + 2] : edges[number + 2] + _REACH]
        with suppress(ArithmeticError):
            holds = _holds(left, right, sign == "≈")
            is_compound = bool(right.operands[1:]) and "10^" not in right.text
            is_scratch = sign == "≈" and (is_compound or goes_on or not left.operands[1:])
            asked = reached.get(left.meaning, frozenset()) | {left.meaning}
            reached = {right.meaning: asked} if holds else {}
            if holds or not (is_scratch or is_a_piece(left, right, later)):
                written = f"{left.text} {sign} {right.text}"
                yield Equality(written, holds, asked, is_final=not right.operands[1:])


def _left_side(part: Sequence[Lexeme], in_chain: bool) -> Expression | None:
    """The longest arithmetic that ends at the sign, if nothing unread leads up to it."""
    stops = (at + 1 for at, token in enumerate(part) if token.kind == "stop")
    if len(part) - (first := max(stops, default=0)) > _REACH:
        return None
    for start in range(first, len(part)):
        if found := parse(part[start:]):
            # A lone number is a name or a rate, as in "1 box = 12", unless a chain led to it.
            is_bare = next(t for t in reversed(part) if t.kind != "money").kind != "word"
            is_sum = found.operands[1:] or (
                is_bare and ("/" in found.text or (in_chain and not start))
            )
            return found if is_sum and _begins(part, start) else None
    return None


def _begins(part: Sequence[Lexeme], start: int) -> bool:
    if not start:
        return True
    lead, first = part[start - 1], part[start]
    if lead.text == "(":  # unless it holds a function's argument
        return start < 2 or not lead.joined or part[start - 2].kind in ("stop", "money")
    if lead.kind == "word":
        binds = lead.text.lower() in ("of", "and", "at") or CHANGES_A_NUMBER.fullmatch(lead.text)
        earlier = next((t for t in reversed(part[:start]) if t.kind != "word"), lead)
        if earlier.text in ("+", "*"):  # as in 25 pupils + his 1 teacher + 1
            return False
        if is_unspaced(lead.text):
            return not CHANGES_A_NUMBER.fullmatch(lead.text)
        return len(lead.text) > 1 and not (binds or first.joined or first.text in ("+", "-"))
    return lead.kind == "stop"


def _right_side(part: Sequence[Lexeme]) -> Expression | None:
    """The longest arithmetic that starts at the sign, if nothing unread goes on from it."""
    end = next((at for at, token in enumerate(part) if token.kind == "stop"), len(part))
    for stop in range(end if end <= _REACH else 0, 0, -1):
        if found := parse(part[:stop]):
            return found if _ends(part[stop - 1], part[stop:]) else None
    return None


def _ends(last: Lexeme, rest: Sequence[Lexeme]) -> bool:
    if not rest or rest[0].kind == "stop":  # unless it is the first of a pair, as in 1.8,0.5
        return not (
            rest[1:] and rest[0].text == "," and rest[1].joined and rest[1].kind == "number"
        )
    then = rest[0]
    if last.kind == "money" or then.text == ")":
        return True  # a dollar sign there closes a formula
    if then.text == "(":  # a remark has words, and a factor has none
        inside = takewhile(lambda each: each.text != ")", rest)
        return not then.joined and any(each.kind == "word" for each in inside)
    if then.kind == "word":
        is_prose = last.kind == "word" or then.text in ("because", "so", "since", "but")
        return is_prose and then.text.lower() not in ("times", "than")
    goes_on = last.text.removesuffix("s") in (*UNITS, "and", "of")  # as in 5 feet 8 inches
    return then.kind == "number" and last.kind == "word" and not goes_on


def _is_shorthand(left: Expression, right: Expression) -> bool:
    """Whether it says what things come to, as in 2/5 = 40 pupils or 2 pens + 3 pads = $7."""
    first, result = left.operands[0], right.operands[0]
    if not left.operands[1:]:
        return first.value < 1 < result.value and bool(result.unit or _WORD.search(right.text))
    are_things = _WORD.search(left.text) and not any(each.unit for each in left.operands)
    return bool(are_things) and result.unit == "dollar" and not {*"*/"} & {*left.text}


def _holds(left: Expression, right: Expression, roughly: bool) -> bool:
    operands, split = [*left.operands, *right.operands], len(left.operands)
    written = [operand.value for operand in operands]
    ours, theirs = left.value(written[:split]), right.value(written[split:])
    if right.operands[1:] and abs(ours) == written[split] and right.text[0] != "(":
        # A running total, as in 2 + 3 = 5 * 2 = 10.
        return True
    if any(operand.percent for operand in operands) and _adds_a_percentage(left):
        return True
    slack = _slack(left) + _slack(right) + (abs(theirs) * _ROUGHLY if roughly else 0)
    if not right.operands[1:]:
        slack += _rounding(ours, right)
    factors = {Fraction(1), *conversions(operands)}
    factors |= {Fraction(100)} if any(operand.percent for operand in operands) else set()
    factors |= {1 / factor for factor in factors}
    # With a factor, a result that is rounded to a whole number would match too much.
    half = 1 if right.operands[0].places else Fraction(1, 2)
    return (
        abs(ours - theirs) <= slack
        or any(
            abs(ours * factor - theirs) <= _rounding(ours * factor, right) * half
            for factor in factors
        )
        or any(left.value(n[:split]) == right.value(n[split:]) for n in in_common_units(operands))
    )


def _rounding(exact: Fraction, result: Expression) -> Fraction:
    """How far rounding may have moved a result: just under one in its last written place."""
    operand, *others = result.operands
    if others and not any(each.places or each.percent for each in result.operands):
        return Fraction(0)  # a fraction or a sum of whole numbers is not rounded
    unit = Fraction(1, 10 ** (operand.places or 2 * operand.percent))
    fits = (exact / unit).denominator == 1 or operand.value % unit != 0
    return Fraction(0) if fits else unit * Fraction(999, 1000)


def _slack(expression: Expression) -> Fraction:
    """How far its value can be off, if its long decimals were themselves rounded."""
    numbers = [operand.value for operand in expression.operands]
    slack = Fraction(0)
    for at, operand in enumerate(expression.operands if numbers[1:] else ()):
        digits = len(str(abs(operand.value) * 10**operand.places))  # 0.05 has one, and is exact
        if operand.places >= (1 if "10^" in expression.text else 2) and digits > 1:
            moved = [
                *numbers[:at],
                numbers[at] + Fraction(1, 10**operand.places),
                *numbers[at + 1 :],
            ]
            slack += abs(expression.value(moved) - expression.value(numbers))
    return slack


def _adds_a_percentage(expression: Expression) -> bool:
    """Whether it adds a percentage to a number, as in 50 + 10%, which means 55."""
    return any(
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Add | ast.Sub)
        and isinstance(node.right, ast.Name)
        and expression.operands[int(node.right.id[1:])].percent
        and not expression.operands[0].percent
        and expression.operands[0].value != 1
        for node in ast.walk(expression.tree)
    )

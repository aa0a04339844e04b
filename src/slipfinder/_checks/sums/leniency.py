"""Equalities that look false, but that a sound solution may well hold."""

import ast
import re
from collections import Counter
from collections.abc import Sequence

from slipfinder._checks.sums.expression import Expression
from slipfinder._checks.sums.lexer import Lexeme

# A product after a division, which the writer may mean as the divisor.
_DIVISOR = re.compile(r"/ ?[\d.]+ ?\* ?10 ?\^|/ ?\([^()]*\) ?\(")
# A unit's symbol with a prefix, as in keV or mol.
_PREFIXED = re.compile(r"(?<![^\W\d])[pnµμumckMGT](?:[A-ZΩ][A-Za-z]?|eV|mol|cal|s)\b")


def is_ambiguous(left: Expression, right: Expression) -> bool:
    """Whether its base, its grouping or the scale of its units is in doubt."""
    operands = [*left.operands, *right.operands]
    written = (str(each.value) for each in operands)
    is_binary = all(re.fullmatch(r"[01]{4,}", n) for n in written) and any(
        "1" in str(each.value)[1:] for each in left.operands
    )
    ours, theirs = (set(_PREFIXED.findall(side.text)) for side in (left, right))
    return is_binary or ours != theirs or any(_DIVISOR.search(s.text) for s in (left, right))


def is_a_piece(left: Expression, right: Expression, later: Sequence[Lexeme]) -> bool:
    """Whether the right side is only a part of the work, as in 16 + 36 + 64 = 16 + 36.

    `later` is the text from the next equals sign on, if there is one.
    """
    ours, theirs = ([each.value for each in side.operands] for side in (left, right))
    is_flat, goes_on = "(" not in left.text + right.text, bool(later)
    if theirs[1:] and Counter(theirs) < Counter(ours):
        taken_up = Counter(each.value for each in later if each.kind == "number")
        is_first = ours[: len(theirs)] == theirs
        if is_flat or (goes_on and (is_first or Counter(ours) - Counter(theirs) <= taken_up)):
            return True
    if theirs[1:] and goes_on and _splits_an_operand(left, right):
        return True
    if not isinstance(left.tree, ast.BinOp) or not _is_a_product(left.tree.right):
        return False
    # As in 476 + 34 * 2 = 68, which may lead on to the next product.
    last = left._replace(tree=left.tree.right).value(ours)
    return last == right.value(theirs) or (goes_on and last == theirs[0] and is_flat)


def _splits_an_operand(left: Expression, right: Expression) -> bool:
    """Whether the right side has a part of an operand, as in 413 * 1,200 = 413 * 1,000."""
    is_alike = any(sign in left.text and sign in right.text for sign in "*/")
    if not is_alike or len(right.operands) != 2:
        return False
    shared = sum(each in left.operands for each in right.operands)
    return shared == 2 or (shared == 1 and len(left.operands) == 2)


def _is_a_product(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)

"""Many ways to write one value, brought to the one that math-verify reads."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

_SYMBOLS = str.maketrans(
    {"−": "-", "–": "-", "×": r"\times ", "·": r"\cdot ", "÷": "/", "π": r"\pi ", "∞": r"\infty "}
    | {"±": r"\pm ", "≤": r"\le ", "≥": r"\ge ", "≈": "=", "٫": ".", "٬": ",", "、": ", ", "~": " "}
)
_TEXT = r"\\(?:text\w*|math(?:rm|bf|it)|mbox|boxed)\s*"
_SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALES |= {"lakh": 5, "crore": 7, "milliard": 9, "millon": 6, "万": 4, "億": 8, "亿": 8}
_DIGITS = r"(?:\d{1,3}(?:[, ]\d{3})+(?!\d)|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
_POWER = r"[eE]([-+]?\d{1,3})(?!\d)| ?(?:\\times|\\cdot|[*x]) *10\^\{([-+]?\d{1,3})\}"
_SCALED = re.compile(
    rf"(?<![\d.^_])({_DIGITS})(?:{_POWER})?(?: *({'|'.join(_SCALES)})(?:e?s|en)?(?![a-z]))?",
    re.IGNORECASE,
)
_REPEATING = re.compile(r"(\d{0,20})\.(\d{0,20})\\(?:overline|bar) ?\{(\d{1,20})\}")
# In this order.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\{,\}|,\\! *", ","),
        (r"(?<!\\)\\[,;:! ]|\\q?quad", " "),
        (rf"(?<=[\d}}]) *{_TEXT}\{{ *(?!or|[dei]\}})[A-Za-z]{{1,2}} *\}}", " units"),
        (rf"{_TEXT}\{{([^{{}}]*)\}}", r" \1 "),
        (r"(?<=[\w)])\*\*(?=[\d(])", "^"),
        (r"(?<!\\)\\[()[\]]|\\?[$€£¥₹]|\*\*|__|`|\\(?:left|right|displaystyle)\b", ""),
        (r"\^\{?\\circ\}?|°[CF]?", ""),
        (r"\\[dt]frac", r"\\frac"),
        (r"\\approx", "="),
        (r" *(?:\\?%|per ?cent\b)", "%"),
        (r"\^(-?\d\d+|-\d)|(?<=10)\^(\d)", r"^{\1\2}"),
        (r"\\?sqrt ?\(([^()]*)\)", r"\\sqrt{\1}"),
        (r"(?<![A-Za-z])\\?exp ?\(((?:[^()]|\([^()]*\))*)\)", r"e^{\1}"),
        (r"\+ ?-(?=[\d.])", "- "),
        (r"\((-?[\d.]+[-+][\d.]+)j\)", r"\1i"),  # as Python prints a complex number
        (r"(?<=[-+] )1(?:\.0+)?(?=i\b)|(?<=[-+])1(?=i\b)", ""),
        (r"√ ?(\d+|\w|\([^()]*\))", r"\\sqrt{\1}"),
        (r"(?<![\\A-Za-z])(pi|sqrt|sin|cos|tan|ln)(?![A-Za-z])", r"\\\1"),
        (r"(?<![\d/])(\d+) +(\d+)/(\d+)", r"\1\\frac{\2}{\3}"),
        (r"(?<=\d) +(?=\\frac)", ""),
        (r"\s+", " "),
    )
]


def undressed(text: str) -> str:
    """The text without emphasis, currency or LaTeX's spacing, and in ASCII digits."""
    text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda raised: f"^{{{_compatible(raised[0])}}}", text)
    text = "".join(map(_plain_character, text)).translate(_SYMBOLS)
    text = _REPEATING.sub(_as_fraction, text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def _as_fraction(repeating: re.Match[str]) -> str:
    whole, once, again = repeating.groups()
    tail = Fraction(int(again), 10 ** len(again) - 1)
    value = (int(whole + once or 0) + tail) / 10 ** len(once)
    return rf"\frac{{{value.numerator}}}{{{value.denominator}}}"


def with_plain_numbers(text: str) -> str:
    """Each number without separators, exponent or scale word: 2.4 million is 2400000."""

    def plain(number: re.Match[str]) -> str:
        digits, power, raised, scale = number.groups()
        exponent = int(power or raised or 0) + _SCALES.get((scale or "").lower(), 0)
        written = f"{Decimal(re.sub('[, ]', '', digits) + f'e{exponent}'):f}"
        return written.rstrip("0").rstrip(".") if "." in written else written

    return _SCALED.sub(plain, text)


def with_decimal_commas(text: str) -> str:
    """Read commas as much of Europe means them: 1.234,5 is 1234.5."""
    text = re.sub(r"(?<=\d)\.(?=\d{3}(?:[.,]\d))|(?<=\d\.\d{3})\.(?=\d{3})", "", text)
    return re.sub(r"(?<=\d),(?=\d)(?!\d{3}\b)", ".", text)


def _plain_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if character in "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞":
        return r"\frac{{{}}}{{{}}}".format(*_compatible(character).split("⁄"))
    return _compatible(character)


def _compatible(text: str) -> str:
    return unicodedata.normalize("NFKC", text)

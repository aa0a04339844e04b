"""Prose with arithmetic in it, as tokens. LaTeX and words for signs become plain signs."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_PLAIN = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"<<[^<>]*>>", ""),  # GSM8K's calculator notes
        (r"</?[a-z_]{3,}>", "\n"),  # such as <think>
        (r"(?<=\d)\s?(?:\{,\}|,\\!|\\,)(?=\d{3})", ","),
        (r"(?<=\d)\s?\*\*\s?(?=\d)", "^"),
        (r"\*\*|\\(?:left|right|[bB]igg?|displaystyle)\b|\\!|`", ""),
        (r"(?:[^\S\n]|&|\\[,;:]|(?<!\\)\\ )+", " "),
        (r" ?\n\s*", "\n"),
        (r"(?:\\\\\s?|\n)(?==|\\approx|≈)", " "),  # a chain that goes on in the next line
        (r"\\\\\s?(?:\\q?quad ?)?[-+]|\n\+", " … "),  # perhaps a sum that goes on
        (r"\\\\|\\(?:begin|end)\{\w+\*?\}", "\n"),
        (r"\\[()\[\]]|\$\$|(?<![-+] )\\(?:q?quad|implies|Rightarrow)|[⇒✓]", " ; "),
        (r"\^\\circ|\^\{\\circ\}|°", " degrees "),
        (r"\\[dt]?frac ?(\d)(\d)", r"\\frac{\1}{\2}"),
        (rf"\\(?:text\w*|math\w\w|mbox)\s*{_GROUP}", r" \1 "),
        (rf"\\boxed{_GROUP}", r"\1"),
        (r"(\d) ?\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1 \2/\3"),  # a mixed number
        (rf"\\[dt]?frac{_GROUP}\s*{_GROUP}", r"((\1)/(\2))"),
        (rf"\\[dt]?frac{_GROUP}\s*{_GROUP}", r"((\1)/(\2))"),  # one that was inside another
        (rf"\^{_GROUP}", r"^(\1)"),
        (r"\\(?:times|cdot)(?![a-z])|[×·⋅✕]|\b(?:times|multiplied by)\b(?= [\\$(]*\d)", "*"),
        (r"(?<=[\d)%])(?<!\b0)x(?=\d)|(?<=[\w)%] )[xX](?= [\\$(]*\.?\d)", "*"),
        (r"\\div(?![a-z])|÷|\bdivided by\b", " / "),
        (r"[−–]|\bminus\b", "-"),
        (r"\bplus\b", "+"),
        (r"\\approx|~=", "≈"),
        (r"\\(?=[%$])", ""),
        (r"\s?\bpercent\b", "%"),
        (r"(%|\d/\d+\)*) of (?=[$(]*\d)", r"\1 * "),
        (r"\b(total|comes?) (?:of|to)\b", r"\1"),
        (r"\((?:[^\W\d]{2,}\b[ ,'’/-]*)+\)", " "),  # a label, as in 5 (apples)
        (r"(?m)^ *(?:[-*•]|\(?\w\)(?! [-+])) ", " "),  # a bullet, or the mark of an item
        (r"²", "^2"),
        (r"³", "^3"),
    )
]
_NOT_READ = (
    r"[<>!=]=+|=>|\\[a-zA-Z]+|\. ?\. ?\.|\b(?:and|or) \$?-",
    r"\d+(?:(?::| : )\d+)+",  # a time or a ratio
    r"\d+(?:\.\d+){2,}|\d+,(?:\d{1,2}|\d{4,})(?!\d)|\d+,? \d{3}(?![\d/])",  # other separators
    r"\d+(?:\.\d+)?[eE][-+]?\d+|\d+\.\d*\(\d+\)",  # 1e3 and 0.1(6)
    r"(?<![\d.])0[\dxb][\da-fA-F]*",  # 007 and 0x20
    r"(?<=[/^])\d+/\d+|\d+-\d/\d|\d+ \d+/\d+[%^/]",  # a fraction of unclear extent
    r"(?:Step|Case|Day|Week|Month|Year) \d+|\(\d\) [-+] \(\d\)",  # numbers that are names
)
_TOKEN = re.compile(
    rf"(?P<other>{'|'.join(_NOT_READ)})"
    r"|(?P<number>(?:\d+ (?=\d+/\d))?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?"
    r"(?:(?<=\d)/\d+(?![\d.,]*[\d^/%]))?)"
    r"|(?P<word>[^\W\d_]+(?:['’-][^\W\d_]+)*)"
    r"|(?P<sign>[-+*/^()\[\]%])|(?P<equals>[=≈])|(?P<money>[$€£₹¥])|(?P<stop>[.,;:?\n\"“”。，：])"
    r"|(?P<unknown>\S)"
)
_MOST_DIGITS = 200
_ROUND = {"[": "(", "]": ")"}


class Lexeme(NamedTuple):
    kind: str  # number, word, sign, equals, money, stop, or other for what is not understood
    text: str
    joined: bool  # to the one before, with no space

    @property
    def value(self) -> Fraction:
        return _value(self.text)


def lexemes(text: str) -> list[Lexeme]:
    for pattern, plain in _PLAIN:
        text = pattern.sub(plain, text)
    found = []
    for match in _TOKEN.finditer(text):
        kind, written, start = str(match.lastgroup), match[0], match.start()
        if kind == "unknown" or len(written) > _MOST_DIGITS:
            kind = "other"
        joined = not text[start - 1 : start].isspace()
        found.append(Lexeme(kind, _ROUND.get(written, written), joined))
    return found


@lru_cache(maxsize=4096)
def _value(number: str) -> Fraction:
    return sum(map(_fraction, number.replace(",", "").split()), Fraction())


def _fraction(text: str) -> Fraction:
    top, _, bottom = text.partition("/")
    return Fraction(top) / int(bottom or 1)

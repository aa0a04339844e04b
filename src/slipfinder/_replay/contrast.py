"""What the suspect step did, set against what replays did in its place."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from slipfinder._formats.parts import parsed
from slipfinder._replay.result import OtherAction

_CALL = re.compile(r"([^\n(]*)\((.*)\)")
_MOST_WORDS = 2000  # that are compared


def others_of(outcomes: Iterable[tuple[str, bool]]) -> list[OtherAction]:
    """From each replay's action and outcome. Those that saved the run most often come first."""
    counts = Counter(outcomes)
    others = [
        OtherAction(action, counts[action, True] + counts[action, False], counts[action, True])
        for action in dict.fromkeys(action for action, _ in counts)
    ]
    return sorted(others, key=lambda other: (-other.passed, other.tried))


def differing(text: str, other: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether the other text lacks it."""
    own, theirs = (re.findall(r"\w+|\W", each) for each in (text, other))
    matcher = SequenceMatcher(None, own[:_MOST_WORDS], theirs[:_MOST_WORDS], autojunk=False)
    pieces = [("".join(own[a:b]), tag != "equal") for tag, a, b, _, _ in matcher.get_opcodes()]
    return [piece for piece in (*pieces, ("".join(own[_MOST_WORDS:]), False)) if piece[0]]


def marked(text: str, other: str) -> str:
    return "".join(f"«{piece}»" if is_own else piece for piece, is_own in differing(text, other))


def category_of(action: str, better: str) -> str:
    """A name that slips with the same kind of contrast share. Each is calls, or else empty."""
    old, new = (dict(_CALL.findall(each)) for each in (action, better))
    if missing := sorted(new.keys() - old.keys()):
        return f"should call {missing[0]}"
    if old.keys() != new.keys():
        return "needless call"
    for tool in (tool for tool in old if old[tool] != new[tool]):
        was, now = parsed(old[tool]), parsed(new[tool])
        if not (isinstance(was, dict) and isinstance(now, dict)):
            return "wrong arguments"
        keys = (key for key in sorted(was | now) if was.get(key) != now.get(key))
        return f"wrong {' and '.join(keys)}"
    return "wrong words"

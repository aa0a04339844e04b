import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slipfinder._trace.text.split import SPLITS, split_steps


def steps(text, how="auto"):
    return [text[start:end] for start, end in split_steps(text, how)]


@pytest.mark.parametrize(
    ("before", "joint", "expected"),
    [
        (
            "Let's solve it.\n\n",
            "\n\n",
            ["**Step 1:** Add.\n1. a\n2. b", "### Step 2. As in step 1, add."],
        ),
        ("", " ", ["Step 1: 3 * 4 = 12.", "Step 2: 12 - 5 = 7."]),
        ("# Solution\n", "\r\n", ["1. Take 2.5\n   1. of it", "2) Double it"]),
        ("Here is how:\n", "\n", ["- one\n  - inner", "- two"]),
        ("", "\n", ["So x = 4 to begin.", "1. Add", "2. Halve"]),
        ("## Working\n\n", "\n\n---\n\n", ["From 1:\n\n$$\na = 1\n\nb = 2\n$$", "Then 3."]),
        ("", "\n\n", ["```\nx = 1\n\nStep 1: no\nStep 2: no\n```", "Done."]),
        ("Sure, happy to help.\n", "\n", ["a = 1", "b = 2"]),
        ("", " ", ["It costs $3.50, e.g. Tom's.", "Dr. Li pays $2.", r"So \(a. B\) is 1.5."]),
        (
            "",
            "\n\n",
            ["3 boxes of 12 is 38.", "That leaves 33.", "Summary:\n- eaten: 5\n- left: 33"],
        ),
        ("", "\n\n", ["Given:\n- 3 boxes\n- 12 each", "3 * 12 = 36", "36 - 5 = 32", "32 * 2 = 64"]),
        ("", "\n", ["3 * 4 = 12", "12 + 5 = 17", "#### 18"]),
        ("", "", ["まず3.5を足す。", "答えは31個です。"]),
        ("", "\n", ["第一步：3 + 4 = 7\n好", "第二步：7 - 2 = 5"]),
        ("", "\n", ["Шаг 1: да\nтак", "Шаг 2: нет"]),
    ],
)
def test_auto(before, joint, expected):
    assert steps(before + joint.join(expected)) == expected


def test_a_flag_or_a_pattern_decides():
    text = "Step 1: a. B c.\nStep 2: d"
    assert steps(text, "sentences") == ["Step 1: a.", "B c.", "Step 2: d"]
    assert steps(text, "paragraphs") == [text]
    assert steps("intro => a => b", re.compile("=>")) == ["=> a", "=> b"]


PARTS = ["Step 1:", "1. ", "- ", "\n", "\n\n", "$", "$$", "```", "A. ", "3.5", "# ", "。", " ", ":"]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join), st.sampled_from(SPLITS))
def test_steps_are_in_order_and_never_blank(text, how):
    spans = split_steps(text, how)
    assert bool(spans) == bool(text.strip())
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert all(left[1] <= right[0] for left, right in pairwise(spans))

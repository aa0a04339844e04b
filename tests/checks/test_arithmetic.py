"""The check `arithmetic`, on cases worked by hand and against Python's own fractions."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import slipfinder
from slipfinder._checks.sums.equalities import plain_equalities, why_passed_over


def verdicts(text):
    return [] if why_passed_over(text) else [each.holds for each in plain_equalities(text)]


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("Step 3: 55 + 37 = {}", "92", "72"),
        ("2. So she has 3 boxes * 12 pens/box = {} pens left.", "36", "38"),
        ("It costs $1,200.50 + $99.50 = ${}.", "1,300", "1,400"),
        ("So $4 \\times 6 = {}$ in all.", "24", "26"),
        ("\\[ \\frac{{3}}{{4}} \\cdot 12 = \\boxed{{{}}} \\]", "9", "8"),
        ("\\(1{{,}}234 - 34 \\text{{ eggs}} = {} \\text{{ eggs}}\\)", "1{,}200", "1{,}100"),
        ("x &= 2^{{3}} + 1 \\\\\n &= {}", "9", "7"),
        ("<think>3 * 46 = {}</think>", "138", "148"),
        ("10 / 3 = {}", "3.33", "3.43"),
        ("2 ÷ 3 = {}", "0.66", "0.6611"),
        ("17 / 5 = {} remainder 2", "3", "5"),
        ("22/7 * 100 ≈ {}", "310", "400"),
        ("20% of 50 = {}", "10", "12"),
        ("15 / 60 * 100 = {}%", "25", "30"),
        ("2 hours + 30 minutes = {} minutes", "150", "230"),
        ("5 * 20 cents = ${}", "1", "3"),
        ("2 1/2 + 1/2 = {}", "3", "4"),
        ("1/2 / 1/4 = {}", "2", "8"),
        ("**7 − 10 = {}**", "−3", "3"),
        ("3 x 4 = {}", "12", "7"),
        ("2(3 + 4) = {}", "14", "10"),
        ("- 5 (apples) + 3 (pears) = {} (fruits)", "8", "9"),
        ("He has 48/2 = <<48/2=24>>{} clips", "24", "42"),
        ("A = (9 - -7 + -1) = {}.", "15", "14"),
        ("$\\frac12 + \\frac{{1}}{{3}} = \\frac{{{}}}{{6}}$", "5", "4"),
        ("$7\\times8={} \\Rightarrow x > 0$", "56", "54"),
        ("$180^\\circ - 110^{{\\circ}} = {}^\\circ$", "70", "60"),
        ("(a) That is a total of 12 + 15 = {} marbles.", "27", "28"),
        ("6.02 × 10^23 × 3 = {} × 10^24", "1.8", "2.4"),
    ],
)
def test_a_right_result_holds_and_a_wrong_one_does_not(text, right, wrong):
    assert (verdicts(text.format(right)), verdicts(text.format(wrong))) == ([True], [False])


@pytest.mark.parametrize(
    "text",
    [
        "x + 3 = 5",
        "her 20 pupils + her 2 aides + 1 = 23",
        "2m + 55 = 215",
        "3 + 2 = 1 + y",
        "1 hour = 60 minutes",
        "Day 1 = 3 + 4",
        "half of 10 + 2 = 7",
        "sqrt(9 + 16) = 5",
        "\\sqrt{9 + 16} = 5",
        "5! / 2 = 60",
        "3:30 + 45 = 4:15",
        "7 + 8 = 3 (mod 12)",
        "Then 2 + 2 = 5, a contradiction.",
        "3 + 4 <= 10 and 3 + 4 != 8",
        "2 + 3 = 5 * 2 = 10",
        "50 + 10% = 55",
        "0.33 * 90 = 30",
        "1,5 + 1,5 = 3",
        "1 + 2 + ... + 9 + 10 = 55",
        "S &= 1 + 2 + 3 \\\\ &\\quad + 4 + 5 = 15",
        "(-2)^3 = -8 and -2^2 = -4",
        "8^2/2 = 32",
        "6/4 = 3 : 2",
        "1/3 = 33 1/3%",
        "11 am + 3 hours = 2 pm",
        "60 + 8 = 5 feet 8 inches",
        "$5 m + 3 = 18$ and $3 xy + 2 = 14$",
        "2 apples + 3 bananas = $7",
        "So 2/5 = 40 students.",
        "Step 2 - 14 + 6 = 20",
        "1 / 0 = 0",
        "9^9^9^9 = 1",
        "__import__('os').getpid() + 1 = 2",
        "(" * 5000 + "1 + 1 = 3",
    ],
)
def test_what_is_right_or_not_understood_raises_no_alarm(text):
    assert all(verdicts(text))


@pytest.mark.parametrize(
    "lead", ["\n" * 19_000, "1," * 9000, "(" + "ab" * 40 + " 1)"], ids=["lines", "list", "label"]
)
def test_repetitive_text_does_not_stall_it(lead):
    assert verdicts(f"{lead}; 1 + 1 = 3") == [False]


@pytest.mark.parametrize(
    "text",
    [
        "7 * 68 = 476 + 34*2 = 68 gives the total",
        "So 51200 / 18 = 51200 / 2 = 25600; 18 / 2 = 9.",
        "14^4 = 21^2 mod25",
        "1 - (-0.866),0 - (-0.5)=1.866,0.5",
        "-991 - 22 = -1013 + 195 = -818",
        "13.6 * 73^2 = 72.5 keV",
        "1011 + 0110 = 10001",
    ],
)
def test_scratch_work_raises_no_alarm(text):
    assert all(verdicts(text))


@pytest.mark.parametrize(
    "text",
    ["1200*0.05=65", "一共有14×6=86支。", "He got 3 wrong, so 20 - 3 = 18.", "1000 + 1000 = 1100"],
)
def test_a_plainly_false_sum_is_found(text):
    assert verdicts(text) == [False]


def test_a_modulus_holds_for_the_steps_after_it():
    steps = ["Work modulo 289.", "Then 110^2 = 251."]
    assert slipfinder.locate({"steps": steps}, checks=["arithmetic"]).verdict == "unclear"
    assert slipfinder.locate({"steps": steps[1:]}, checks=["arithmetic"]).verdict == "slip"


def test_a_chain_is_checked_link_by_link():
    assert verdicts("B = (7 - -7 * 4) = (7 - 28) = -21") == [False, True]


def joined(children):
    def join(left, sign, right):
        value = {"+": left[1] + right[1], "-": left[1] - right[1], "*": left[1] * right[1]}[sign]
        return f"({left[0]} {sign} {right[0]})", value

    return st.builds(join, children, st.sampled_from("+-*"), children)


NUMBERS = st.integers(-99, 99).map(lambda n: (str(n), Fraction(n)))


@given(joined(st.recursive(NUMBERS, joined, max_leaves=6)), st.integers(-2, 2))
def test_whole_numbers_are_exact(expression, error):
    text, value = expression
    assert verdicts(f"We get A = {text} = {value + error}.") == [error == 0]


@given(st.text("0123456789 +-*/^()=.,%$x\\{}≈", max_size=25))
def test_no_text_breaks_it(text):
    assert set(verdicts(text)) <= {True, False}


def test_it_overrules_confidence_and_says_why():
    record = {"steps": ["2 + 2 = 4", "4 + 1 = 6"], "confidences": [0.7, 1.0]}
    found = slipfinder.locate(record, checks=["arithmetic"])
    assert (found.method, found.suspect, found.verdict) == ("checked", 2, "slip")
    assert found.notes == ["Step 2: 4 + 1 = 6 is false."]
    assert [step.p_first_slip for step in found.steps] == pytest.approx([0.3, 0.7])


def test_text_that_nothing_scored_is_never_clean(cli, write):
    file = write([{"steps": ["2 + 2 = 4", f"4 + 1 = {last}"]} for last in (5, 6)])
    rows = cli("locate", file, "--check", "arithmetic", "--json").rows()
    assert [row["verdict"] for row in rows] == ["unclear", "slip"]
    assert rows[1]["steps"][1]["checks"] == {"arithmetic.holds": 0}


@pytest.mark.parametrize(
    "words",
    [
        "Each hexagon has",
        "A bit later,",
        "The bits of wood:",
        "With base 4 and height 3,",
        "If Tom fails,",
    ],
)
def test_an_innocent_word_does_not_turn_it_off(words):
    found = slipfinder.locate({"steps": [f"{words} 6 * 7 = 43 sides."]}, checks=["arithmetic"])
    assert found.verdict == "slip"


@pytest.mark.parametrize("step", ["In binary, 6 * 7 = 43.", "6 * 7 = 43. " + "x" * 20_000], ids=len)
def test_a_step_that_it_passes_over_is_never_clean(step):
    found = slipfinder.locate({"steps": [step], "confidences": [1]}, checks=["arithmetic"])
    assert (found.verdict, "passed over" in found.doubts[0]) == ("unclear", True)


@pytest.mark.parametrize(
    ("text", "is_false"),
    [
        ("12 + (95 - 30) = (95 - 30) = 65; 12 + 65 = 77", False),
        ("(1 + 7 + 9) = (7 + 9) = 16", True),
    ],
)
def test_a_bracketed_piece_is_excused_only_if_the_rest_is_taken_up(text, is_false):
    assert any(not each.holds for each in plain_equalities(text)) == is_false

"""The grader, against cases worked by hand and against two benchmarks' own keys."""

import json
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import slipfinder
from slipfinder import grade
from slipfinder._tasks.grading.answers import final_answer, same_answer

FIELD = Path(__file__).parents[1] / "fixtures/field-2"


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    "path", sorted(FIELD.parent.glob("field-[23]/grade_*")), ids=lambda path: path.stem
)
def test_the_field_cases(path):
    assert [r for r in rows_of(path) if grade(r["solution"], r["answer"]) != r["is_right"]] == []


@pytest.mark.parametrize(
    ("solution", "right", "wrong"),
    [
        ("The answer is .5", "1/2", "5"),
        ("The answer is −5.", "-5", "5"),
        ("So she has -$5.", "-5", "5"),
        (r"\boxed{1{,}234}", "1234", "234"),
        ("The answer is 9. Hope this helps!", "9", "90"),
        (r"\boxed{\frac{\sqrt{2}}{2}}", r"1/\sqrt{2}", "2"),
        ("<think>The answer is 3.</think>\n#### 18", "18", "3"),
        ("The answer is Tom.", "tom", "mot"),
        ("Answer: A magnet has two poles, so (B).", "B", "A"),
        ("I think the answer is option C.", "(c)", "I"),
        ("**Answer:** (b)", "B", "A"),
        ("### Final Answer\n\n**D. 33**", "D", "A"),
        ('{"answer": "C"}', "C", "A"),
        ("Therefore, option (B) is correct.", "B", "C"),
        ("B", "B", "C"),
        ("The answers are A and C.", "C, A", "A"),
        ("Ответ: B", "B", "C"),
        ("정답은 C입니다.", "C", "B"),
        (r"\boxed{2 x+1}", "1+2x", "2 x+5"),
        (r"\boxed{8ab}", "8 b a", "8"),
        (r"\boxed{3 m + 2}", "2+3m", "3"),
        (r"\boxed{4xy}", "4yx", "4"),
        (r"\boxed{5t}", "5 t", "5"),
        (r"\boxed{2\pi}", r"2 \pi", "2"),
        ("The answer is 2 pi.", r"2\pi", "2"),
        ("The answer is 3√2.", r"\sqrt{18}", "3"),
        ("The answer is x² + 1.", "1+x^2", "x+1"),
        ("The answer is 2^10.", "1024", "20"),
        ("The answer is 2**3.", "8", "23"),
        (r"\boxed{5!}", "120", "5"),
        ("The answer is 12 cm.", "12", "1"),
        ("The answer is 12km/h.", "12", "1"),
        (r"\boxed{9.8\ \mathrm{m/s^2}}", "9.8", "2"),
        (r"\boxed{45^\circ}", "45", "4"),
        ("The answer is 3 1/2 cups.", "3.5", "15.5"),
        ("The answer is 3½.", "7/2", "31/2"),
        (r"\boxed{-2 \dfrac{1}{4}}", "-2.25", "-0.5"),
        ("The answer is $1.5 billion.", "1,500,000,000", "1.5"),
        ("The answer is 2000000.", "2 million", "2"),
        ("答案是3万元。", "30000", "3"),
        (r"\boxed{2 \times 10^{-8}}", "2e-8", "3e-8"),
        ("Die Antwort ist 1.234,5 Euro.", "1234.5", "1.234"),
        ("उत्तर: ४२", "42", "4"),
        ("The answer is five.", "5", "4"),
        ("The answer is 5 pens + 3 pens = 8 pens.", "8", "5"),
        ("The answer is 42, which is 6 * 7.", "42", "7"),
        ("The answer is 42 (6 * 7).", "42", "1764"),
        ("Answer: She earns 84 dollars in 3 days.", "84", "3"),
        ("Answer: 6 + 7 = 13\n13 - 2 = 11", "11", "13"),
        ("#### Step 1\n3 + 4 = 7\n#### Step 2\nSo she has 7 pens.", "7", "2"),
        ("So \\boxed{17}. This answer is correct, as 3 checks show.", "17", "3"),
        ("First \\boxed{15}. No, the answer is 17.", "17", "15"),
        ("The answer is 7.\n\nQ: And 2 + 2?\nA: The answer is 4.", "7", "4"),
        ("The answer is 1/2 or 0.5.", "0.5", "2"),
        ("The answer is 5 apples or 8 apples.", "5, 8", "5"),
        ("The answer is 16 apples and 81 pears.", "16, 81", "16, 80"),
        (r"\boxed{3,5}", "5, 3", "3, 6"),
        (r"\boxed{1,2,3}", "3, 2, 1", "1, 2"),
        (r"\boxed{\pm 3}", "3, -3", "3"),
        (r"\boxed{(1,200)}", "(1, 200)", "(200, 1)"),
        (r"\boxed{[2, \infty)}", r"[2,\infty)", r"(2,\infty)"),
        (r"So $x = \boxed{2}$ or $x = \boxed{3}$.", "2, 3", "3"),
        (r"\boxed{y = 4x - 2}", "y=-2+4 x", "y = 4x + 2"),
        (
            r"\boxed{\begin{pmatrix} 1 \\ 2/4 \end{pmatrix}}",
            r"\begin{pmatrix}1\\0.5\end{pmatrix}",
            "1",
        ),
        ("The answer is:\n\\[\n\\frac{3}{4}\n\\]", "0.75", "4"),
        ("The area is 9π.", r"9\pi", "9"),
        ("So the derivative is 3x^2 + 2.", "3x^2+2", "2"),
        ("I first thought the answer is A, but it's actually B.", "B", "A"),
        ("The answer is 12. Wait, actually it's 14.", "14", "12"),
        ("The answer is b) mitochondria.", "B", "A"),
        ("The answer is sqrt(8).", r"2\sqrt{2}", "8"),
        ("La respuesta es sí.", "yes", "no"),
        ("答えは東京です。", "東京", "京都"),
        ("No, it is too short.", "no", "yes"),
        ("So the statement is **False**.", False, True),
        ("The answer is yes, there is no other way.", "Yes", "No"),
        ("Answer: The capital is Paris.", "Paris", "Rome"),
        (r"\boxed{\text{New York}}", "new york", "Newark"),
        ("So the answer is invalid.", "invalid", "valid"),
        ("So the answer is ] )", "] )", ") ]"),
        ("The answer is 18.", "So 9 * 2 = 18.\n#### 18", r"It is $\boxed{9}$."),
    ],
)
def test_an_answer(solution, right, wrong):
    assert [grade(solution, each) for each in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    ("solution", "answer"),
    [
        ("", "4"),
        ("I cannot solve this.", "4"),
        ("2 + 2 = 4, but the answer is unknown.", "4"),
        ("The answer is 48.", "C"),
        ("It could be (A), but (B) fits too.", "A"),
        ("The answer is New York.", "York"),
        (r"\boxed{\frac{1}{+}}", "2"),
        ("The answer is 4.", ""),
    ],
)
def test_it_says_when_it_cannot_tell(solution, answer):
    assert grade(solution, answer) is None


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("The answer is (B).", "Answer: B) 48 jars", True),
        ("The answer is B because 3 < 4.", "The answer is A because 3 < 4.", False),
        (r"\boxed{\frac{1}{2}}", "So it takes 0.5 hours.", True),
        (r"\boxed{2 x+1}", r"\boxed{2 x+5}", False),
        ("Answer: No, it is short.", "<answer>no</answer>", True),
        ("The answer is Tom.", "The answer is Mot.", False),
    ],
)
def test_whether_two_solutions_agree(one, other, agree):
    one, other = final_answer(one), final_answer(other)
    assert same_answer(one, other) == same_answer(other, one) == agree


@given(st.integers(-(10**12), 10**12), st.integers(0, 3), st.sampled_from(["", " pens", " kg"]))
def test_a_number_is_right_however_it_is_written(whole, places, unit):
    value = Fraction(whole, 10**places)
    solution = f"The answer is {whole / 10**places:,.{places}f}{unit}."
    assert grade(solution, f"{float(value):.{places}f}")
    assert grade(solution, f"{float(value + 1):.{places}f}") is False


def test_any_thread_gets_the_same():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: grade(f"The answer is 3^{n}.", 3**n), range(2, 12)))


def test_a_pathological_answer_is_given_up_and_the_next_is_graded():
    assert grade(r"\boxed{9^{9^{9^{9}}}}", "7") is None
    assert grade(r"\boxed{2^5}", "32")


@pytest.mark.parametrize("piece", ["\\boxed{", "<answer>", "answer is ", "\n", "#", " ", "$"])
def test_a_model_that_is_stuck_gives_no_answer(piece):
    assert not grade(piece * 100_000, "7")


def test_the_keys_of_mmlu_pro(data):
    rows = rows_of(data("graded/mmlu-pro.jsonl"))
    agree = [bool(grade(row["solution"], row["answer"])) == row["is_right"] for row in rows]
    assert sum(agree) >= 0.99 * len(rows)


def test_the_references_of_gsm8k(data):
    for row in rows_of(data("gsm8k/test.jsonl")):
        answer = int(row["answer"].rpartition("#### ")[2].replace(",", ""))
        assert [grade(row["answer"], each) for each in (answer, answer + 1)] == [True, False]


@pytest.mark.parametrize(
    ("solution", "answer", "is_right"),
    [
        ("The answer is 25 December 2020.", "25 March 1999", False),
        ("The answer is March 25th, 1999.", "25 March 1999", True),
        ("The answer is 7 a.m.", "7 p.m.", False),
        ("The answer is 7:00 PM.", "7pm", True),
        ("The answer is 17:20.", "5:20 PM", True),
        ("The answer is 17:20.", "5:20 AM", False),
        ("So the answer ≠ 19.", "19", False),
        ("The answer is 14-18 years.", "6-10 years", False),
        ("The answer is 1.5-2.5", "2.5-3.5", False),
        ("The answer is 8:00-10:00", "9:00-10:00", False),
        ("The answer is 555-123-4567", "556-124-4567", False),
        ("The answer is **not** 19.", "19", False),
        ("The total is 20, not 19.", "20", True),
        ("The total is 20, not 19.", "19", False),
        ("Sure.\n<think>The answer is 64. Hold on", "64", False),
        ("So y = 6.\n\nSubstituting back gives 4 * 6 + 5 = 29.", "6", True),
        ('{"answer": null, "tried": 54}', "54", None),
        (r'{"answer": "\frac{1}{2}", "steps": 3}', "1/2", True),
        ('Here:\n```json\n{"answer": 27, "confidence": 0.8}\n```\nHope this helps.', "27", True),
        ("The answer is (3-1j)", "3 - i", True),
        ("The answer is exp(-(x+1))", "e^{-x-1}", True),
    ],
)
def test_only_the_whole_of_what_is_asserted_is_graded(solution, answer, is_right):
    assert slipfinder.grade(solution, answer) is is_right

"""Files of questions, as benchmarks ship them and spreadsheets save them."""

import json
from pathlib import Path

import pytest

from slipfinder import SlipfinderError
from slipfinder._tasks.files.questions import read_question_file


@pytest.mark.parametrize(
    "content",
    [
        "question,answer\nHow many?,1200\n",
        "\ufeffMy questions,\r\n\r\nQuestion,Answer\r\nHow many?,1.2E+03\r\n",
        "```csv\nquestion,answer\nHow many?,1200\n```\n",
        "sep=;\nquestion;answer\nHow many?;1\u00a0200\n",
        "answer\tquestion\n１２００\tHow many?\n",
        '[{"Problem": "How many?", "answer": 1200}]',
        '{"question": "How many?", "answer": "So 600 * 2.\\n#### 1200"}',
    ],
)
def test_it_reads_like_a_clean_one(write, content):
    (question,) = read_question_file(write(content, "q.txt")).questions.values()
    assert (question.text, question.answer) == ("How many?", "1200")


@pytest.mark.parametrize(("answer", "cause"), [("#DIV/0!", "missing value"), ("2,5", "comma")])
def test_an_answer_that_would_be_misread_is_refused(write, answer, cause):
    with pytest.raises(SlipfinderError, match=f"q.csv:2: .*{cause}"):
        read_question_file(write(f"question;answer\nHow many?;{answer}\n", "q.csv"))


def test_a_question_without_an_answer_is_named(write):
    with pytest.raises(SlipfinderError, match=r"input.jsonl:3: its 'answer' is empty"):
        read_question_file(write("question,answer\na,1\nb,\n"))


FIELD = Path(__file__).parents[1] / "fixtures/field-2"
CASES = json.loads((FIELD / "expected.json").read_text())


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["kind"] == "questions"])
def test_the_field_cases(name):
    read, case = read_question_file(FIELD / name), CASES[name]
    first, *rest = read.questions.values()
    assert (len(rest) + 1, read.unread) == (case["count"], {})
    assert all(part in first.text for part in case["first_question_contains"])
    assert first.answer == case["first_answer"] or f"({first.answer}) 29" in first.text


@pytest.mark.parametrize(
    "record",
    [
        {"choices": ["red", "blue", "teal"], "answer": "blue"},
        {"choices": ["red", "blue", "teal"], "answer": "(b)"},
        {"choices": ["red", "blue", "teal"], "label": "1"},
        {"choices": ["red", "blue", "teal"], "label": 1.0},
        {"choices": "['red', 'blue', 'teal']", "answer": 1},
        {"options": ["A)red", "B)blue", "C)teal"], "correct": "B"},
        {"options": "a ) red , b ) blue , c ) teal", "correct": "b"},
        {"options": {"A": "red", "B": "blue", "C": "teal", "D": None}, "answer": "B"},
        {"choices": {"text": ["red", "blue", "teal"], "label": ["1", "2", "3"]}, "answerKey": "2"},
        {"option_1": "red", "option_2": "blue", "option_3": "teal", "answer": 2},
        {"target_scores": {"red": 0, "blue": 1, "teal": 0}},
    ],
)
def test_choices_in_any_layout(write, record):
    (question,) = read_question_file(write([{"question": "Sky?"} | record])).questions.values()
    assert question.text.startswith("Sky?\n\n(A) red\n(B) blue\n(C) teal\n\n")
    assert question.answer == "B"


def test_the_whole_file_says_whether_a_key_counts_from_one(write):
    rows = [{"question": f"Q{key}", "choices": ["x", "y", "z"], "answer": key} for key in (1, 3)]
    assert [q.answer for q in read_question_file(write(rows)).questions.values()] == ["A", "C"]
    with pytest.raises(SlipfinderError, match=r"jsonl:3: its answer 7 is no letter"):
        read_question_file(write([*rows, rows[0] | {"answer": 7}]))


def test_a_right_choice_that_always_comes_first_is_shuffled_by_the_seed(write):
    path = write([{"question": f"Q{n}", "choices": list("wxyz"), "answer": 0} for n in range(40)])
    one, same, other = (read_question_file(path, seed=seed).questions for seed in (0, 0, 1))
    assert one == same != other
    assert {question.answer for question in one.values()} == set("ABCD")
    assert all(f"({question.answer}) w" in question.text for question in one.values())


def test_fields_name_any_other_layout(write):
    path = write([{"item": {"ask": "Sky?", "opts": ["red", "blue"]}, "The key": 1}])
    with pytest.raises(SlipfinderError, match=r"keys are: item, The key.*fields: \{question"):
        read_question_file(path)
    fields = {"question": "item.ask", "choices": "item.opts", "answer": "The key"}
    assert read_question_file(path, fields).questions["q1"].answer == "B"
    with pytest.raises(SlipfinderError, match="JMESPath"):
        read_question_file(path, fields | {"question": "item.["})


def test_other_columns_go_by_their_trimmed_titles(write):
    path = write("question ,answer ,subject ,\nWhat is 2 + 2?,4,algebra,\n", "q.csv")
    (question,) = read_question_file(path).questions.values()
    assert question.columns == {"subject": "algebra"}

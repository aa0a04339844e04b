"""Files of questions, as spreadsheets save them."""

import pytest

from slipfinder import SlipfinderError
from slipfinder._readers.questions import read_question_file


@pytest.mark.parametrize(
    "content",
    [
        "question,answer\nHow many?,1200\n",
        "\ufeffMy questions,\r\n\r\nQuestion,Answer\r\nHow many?,1.2E+03\r\n",
        "sep=;\nquestion;answer\nHow many?;1\u00a0200\n",
        "answer\tquestion\n１２００\tHow many?\n",
        '{"question": "How many?", "answer": "So 600 * 2.\\n#### 1200"}',
    ],
)
def test_it_reads_like_a_clean_one(write, content):
    (question,) = read_question_file(write(content, "q.txt")).values()
    assert (question["text"], question["answer"]) == ("How many?", "1200")


@pytest.mark.parametrize(("answer", "cause"), [("#DIV/0!", "missing value"), ("2,5", "comma")])
def test_an_answer_that_would_be_misread_is_refused(write, answer, cause):
    with pytest.raises(SlipfinderError, match=f"q.csv:2: .*{cause}"):
        read_question_file(write(f"question;answer\nHow many?;{answer}\n", "q.csv"))

import pytest

from slipfinder._tasks.grading.traces import read_labelled


@pytest.mark.parametrize(
    "content",
    [
        "id,step,text,confidence\na,1,café,0.9\na,2,y,0.25\nb,1,z,1\n",
        "\ufeffMy run;;\r\n\r\nID;Step;Text;Confidence\r\n"
        "a;1;café;0,9\r\n;2;y;0,25\r\n;;;\r\nb;1;z;1\r\n",
        "Trace ID\ttext\tconfidence\na\tcafé\t90%\na\ty\t25 %\nb\tz\t100%\n".encode("utf-16"),
        'id,step,text,confidence\na,2,"y","0,25"\nb,1,z,1\na,1,café,.9\n',
        "id|step|text|logprob\na|0|café|-0.105360516\na|1|y|-1.386294361\nb|0|z|-0.001\n",
    ],
)
def test_tables_as_people_save_them(cli, write, content):
    first, second = cli("locate", write(content), "--json").rows()
    assert [(step["text"], step["confidence"]) for step in first["steps"]] == [
        ("café", pytest.approx(0.9)),
        ("y", pytest.approx(0.25)),
    ]
    assert (first["id"], second["id"], second["verdict"]) == ("a", "b", "clean")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,0.9\na,2,", ":3: step 2: the confidence '' is not a number"),
        ("a,1,0,9", ":2: more cells than the header"),
        ("a,1,0.9\na,1,0.8", ":3: step 1 comes twice"),
        ("a,1,0.9\na,3,0.8", "skip a number"),
        ("a,1,97", "percentage"),
    ],
)
def test_a_bad_row_costs_only_its_trace(cli, write, rows, message):
    done = cli("locate", write(f"id,step,confidence\n{rows}\nb,1,0.5\n"), "--json")
    assert (done.status, [row["id"] for row in done.rows()]) == (2, ["b"])
    assert message in done.err


@pytest.mark.parametrize(
    "content",
    [
        "id,confidence,first_error\na,0.9,2\na,0.2,\nb,0.9,\nb,0.9,\n",
        [{"generator": "m", "problem": "p", "steps": ["x", "y"], "label": n} for n in (1, -1)],
        [{"input": "p", "steps": ["x", "y"], "mistake_index": index} for index in (1, None)],
    ],
)
def test_every_formats_labels_count_from_1(write, content):
    assert [record.label.first_error for record in read_labelled(write(content))] == [2, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id\ttext\tconfidence\na\t"open\t0.1\na\tclose"\t0.99', "quote that is not closed"),
        ("step,confidence,first_error\n0,0.9,1\n1,0.2,1", "ambiguous"),
        ("step,confidence,first_error\n1,0.9,\n2,0.2,1", "ambiguous"),
    ],
)
def test_an_ambiguous_table_is_refused(cli, write, content, message):
    assert message in cli("locate", write(content)).err


def test_a_table_of_zero_logprobs_is_not_clean(cli, write):
    rows = cli("locate", write("[Export]\nrequest_id,logprob\na,0\na,0\nb,-0.01"), "--json").rows()
    assert [row["verdict"] for row in rows] == ["unclear", "clean"]


def test_any_lone_id_column_tells_traces_apart(cli, write):
    rows = "conversation_id,row_id,confidence\na,1,0.9\na,2,0.2\nb,3,0.9\n"
    assert [row["id"] for row in cli("locate", write(rows), "--json").rows()] == ["a", "b"]
    assert "two columns" in cli("locate", write(rows.replace("row_id", "user_id"))).err


def test_a_table_in_a_legacy_encoding_is_refused_and_not_guessed_at(cli, write):
    done = cli("locate", write("id,text,confidence\na,café,0.9\n".encode("cp1252")))
    assert (done.status, done.out) == (2, "")
    assert "UTF-8" in done.err


def test_a_field_names_a_column_and_one_that_finds_nothing_is_told(cli, write):
    path = write("id,confidence,ok\na,0.9,TRUE\na,0.9,\nb,0.9,0\n", "steps.csv")
    done = cli("locate", path, "--field", "passed=ok", "--json")
    assert ([row["passed"] for row in done.rows()], "finds nothing" in done.err) == (
        [True, False],
        False,
    )
    assert "'passed' finds nothing at 'okay'" in cli("locate", path, "--field", "passed=okay").err

"""Files that were misread in silence. Their right results are model-labelled."""

import json
import re
import shlex
from pathlib import Path
from random import Random

import pytest

import slipfinder
from slipfinder._formats.files.documents import Document
from slipfinder._formats.files.records import documents_of
from slipfinder._formats.parts import parsed
from slipfinder._formats.reading import read_records
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import Trace

FIELD = Path(__file__).parents[1] / "fixtures/field-4"
CASES = json.loads((FIELD / "expected.json").read_text())


def of_kind(kind):
    return [name for name, case in CASES.items() if case["kind"] == kind]


@pytest.mark.parametrize("name", of_kind("log"))
def test_a_log_is_read_rightly_or_refused_with_no_hint_that_misreads_it(cli, name):
    case, command = CASES[name], ("locate", FIELD / name, "--json", *CASES[name]["args"])
    done = cli(*command)
    if "error_contains" in case:
        assert (done.status, case["error_contains"] in done.err) == (2, True)
        return
    if done.status and case.get("may_refuse"):
        if not (hint := re.search(r"as in (--field .*)", done.err)):
            assert ("slipfinder record" in done.err, done.judged()) == (True, [])
            return
        done = cli(*command, *shlex.split(hint[1]))
    rows = done.judged()
    first, texts = rows[0], [step["text"] for step in rows[0]["steps"]]
    found = {"traces": len(rows), "steps": len(texts), "suspect": first["suspect"]}
    stated = {key: case[key] for key in found if case[key] is not None}
    assert {key: found[key] for key in stated} == stated
    assert first["verdict"] != case["not_verdict"]
    if "suspect_contains" in case:
        assert case["suspect_contains"] in texts[first["suspect"] - 1]
        assert case["problem_contains"] in first["problem"]
        assert all(tool in "".join(texts) for tool in case.get("tools", ()))
        assert not first["doubts"]


@pytest.mark.parametrize("name", of_kind("grading"))
def test_grades(name):
    rows = list(map(json.loads, (FIELD / name).read_text().splitlines()))
    grades = [slipfinder.grade(row["solution"], row["answer"]) for row in rows]
    assert grades == [row["is_right"] for row in rows]


def test_a_result_belongs_to_its_own_call_after_a_turn_with_two():
    asked = []
    record = json.loads((FIELD / "run_two_calls_one_observation.jsonl").read_text())
    slipfinder.bisect(record, replay=lambda request: asked.append(request) or True, max_replays=9)
    messages = max((request["messages"] for request in asked), key=len)
    results = {each["tool_call_id"]: each["content"] for each in messages if each["role"] == "tool"}
    assert (results["a"], results["c"]) == ("enough\n17", "fee is nine")


def test_prose_and_calls_that_no_reader_took_leave_a_doubt_and_bookkeeping_none():
    def located(**more):
        return slipfinder.locate({"confidences": [0.99], "steps": ["So it is 4."], **more})

    assert located(usage={"note": "three words here"}, id="a b c").verdict == "clean"
    prose = ({key: "First I add them."} for key in ("scratch", "said", "candidate"))
    for more in (*prose, {"did": {"name": "add", "arguments": {}}}):
        found = located(**more)
        assert (found.verdict, found.left_out) == ("unclear", [f"its '{next(iter(more))}'"])


def read(values):
    documents = [Document(f"line {n}", value) for n, value in enumerate(values)]
    return [trace for _, trace in read_records(documents, TextSettings())]


def records_in(path):
    values = [document.value for document in documents_of(path)]
    are_plain = all(isinstance(value, dict) for value in values)
    return values if are_plain and all(isinstance(t, Trace) for t in read(values)) else None


FIXTURES = {
    f"{path.parent.name}/{path.name}": records
    for path in sorted(FIELD.parent.glob("field*/*.json*"))
    if not path.name.startswith(("expected", "gate", "grade", "reply"))
    if (records := records_in(path))
}


def test_a_records_result_does_not_depend_on_the_others_in_its_file():
    def results(records):
        return [(t.steps, t.problem, t.doubts, t.left_out, t.is_run) for t in read(records)]

    alone = [(each[0], results(each)) for each in FIXTURES.values() if len(each) == 1]
    # Spans and the pieces of a stream are gathered by their ids, which fixtures share.
    alone = [pair for pair in alone if results([pair[0]] * 2) == pair[1] * 2]
    assert len(alone) > 40
    for seed in range(3):
        order = Random(seed).sample(alone, len(alone))
        expected = [result for _, own in order for result in own]
        assert repr(results([record for record, _ in order])) == repr(expected)


PLANTED = "Quokkas adore marmalade"


def plantings(value):
    """Each copy of the value that has the sentence in one more of its texts."""
    if isinstance(value, str) and (inner := parsed(value)) is not value:
        yield from map(json.dumps, plantings(inner))
    elif isinstance(value, str) and len(value.split()) > 2:
        yield f"{value} {PLANTED}."
    elif isinstance(value, list):
        for n, each in enumerate(value):
            yield from ([*value[:n], new, *value[n + 1 :]] for new in plantings(each))
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from (value | {key: new} for new in plantings(each))


@pytest.mark.parametrize("name", FIXTURES)
def test_a_planted_sentence_is_in_the_trace_or_something_is_listed_as_left_out(name):
    copies = list(plantings(FIXTURES[name]))
    for records in Random(0).sample(copies, min(len(copies), 12)):
        traces = read(records)
        if all(isinstance(trace, Trace) for trace in traces):
            assert any(PLANTED in repr(trace) or trace.left_out for trace in traces), records

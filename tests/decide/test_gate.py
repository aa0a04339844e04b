"""A gate passes only on what it saw."""

import json
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import slipfinder

FIELD = Path(__file__).parents[1] / "fixtures/field-4"
GATE = "--fail-on", "worse"


def run(task, passed, trial=0, **more):
    asked = {"role": "user", "content": "Help me."}
    about = {"id": f"{task}-{trial}", "group": f"t{task}", "passed": passed}
    return about | {"messages": [asked, {"role": "assistant", "content": "1 + 1 = 2"}]} | more


def runs(outcomes):
    """From each task's outcomes."""
    return [run(task, way, n) for task, own in enumerate(outcomes) for n, way in enumerate(own)]


@pytest.fixture(params=["raw", "located"])
def gate(request, cli, write):
    def compare(old, new, *options, fields=()):
        paths = [write(old, "old.jsonl"), write(new, "new.jsonl")]
        if request.param == "raw":
            return cli("compare", *paths, *options, *fields)
        for path in paths:
            path.write_text(cli("locate", path, "--check", "arithmetic", "--json", *fields).out)
        return cli("compare", *paths, *options)

    return compare


CRASHES = [
    {"messages": [{"role": "user", "content": "Help me."}]},
    {"messages": [{"role": "user", "content": "Help me."}], "error": "Timeout"},
    {"messages": [{"role": "user", "content": "Help me."}, {"role": "assistant", "content": ""}]},
    {"messages": []},
    {"messages": None, "error": {"message": "out of memory"}},
]


@pytest.mark.parametrize("crash", CRASHES)
def test_a_run_that_crashed_before_its_first_reply_counts(gate, crash):
    old = [run(task, task % 3 > 0) for task in range(60)]
    new = [
        run(task, True) if task % 3 == 0 and task < 51 else run(task, False, **crash)
        for task in range(60)
    ]
    done = gate(old, new, *GATE, "--json")
    assert (done.status, json.loads(done.out)["pass_rate"]["new"]) == (
        1,
        pytest.approx(17 / 60, abs=1e-5),
    )


def test_every_record_gives_a_line_and_a_crash_is_a_cause(cli, write):
    records = [*(run(n, False, **crash) for n, crash in enumerate(CRASHES)), run(9, True)]
    done = cli("locate", write(records), "--check", "arithmetic", "--json")
    assert (done.status, [row["id"] for row in done.rows()]) == (
        0,
        [each["id"] for each in records],
    )
    assert cli("locate", write(records), "--check", "arithmetic", "--fail-on", "slip").status == 2
    again = cli("locate", write(done.out, "lines.jsonl"), "--json").rows()
    for lines in (done.rows(), again):
        (cause,) = slipfinder.causes(lines)["causes"]
        assert (cause["name"], cause["runs"]) == ("no turn", len(CRASHES))
    done = cli("locate", write([{"id": "odd"}, run(9, True)]), "--check", "arithmetic", "--json")
    assert (done.status, [row["suspect"] for row in done.rows()]) == (2, [None, 1])


def test_failed_runs_that_lack_their_outcome_shut_the_gate(gate):
    old = [run(task, None, won=task % 2 == 0) for task in range(60)]
    new = [run(task, None, **({"won": True} if task % 4 == 1 else {})) for task in range(60)]
    done = gate(old, new, *GATE, fields=("--field", "passed=won"))
    assert (done.status, done.out.split(":")[0]) == (2, "unclear")
    assert "0 old and 45 new" in done.err


@pytest.mark.parametrize(("old", "new"), [(20, 2), (1, 20), (20, 12)])
def test_tasks_that_did_not_run_shut_the_gate(gate, old, new):
    assert gate(runs([[True]] * old), runs([[True]] * new), *GATE).status == 2


def test_runs_that_all_count_as_one_task_shut_the_gate(gate):
    old, new = ([run(n, way, group=None) for n in range(60)] for way in (True, False))
    done = gate(old, new, *GATE)
    assert (done.status, "--field group=" in done.err) == (2, True)


@pytest.mark.parametrize("name", ["gate_mostly_unmeasured.jsonl", "gate_small_overlap.jsonl"])
def test_the_field_cases(gate, name):
    rows = [json.loads(line) for line in (FIELD / name).read_text().splitlines()]
    old, new = ([row for row in rows if row["version"] == side] for side in ("old", "new"))
    assert gate(old, new, *GATE).status == 2


def test_a_few_missing_runs_do_not_shut_it(gate):
    new = runs([[None]] * 2 + [[True]] * 57)
    assert gate(runs([[True]] * 60), new, *GATE).status == 0
    assert (
        gate(runs([[True], [False]] * 30), runs([[True] * 3, [False] * 3] * 30), *GATE).status == 0
    )


def test_ids_that_repeat_are_refused(gate):
    done = gate(runs([[True]] * 9), runs([[True]] * 9) * 2)
    assert (done.status, "new.jsonl:10: an earlier run has the id '0-0'" in done.err) == (2, True)


def test_tolerate_asks_for_a_fall_to_be_ruled_out(gate):
    old, new = runs([[True]] * 20), runs([[False]] * 3 + [[True]] * 17)
    assert gate(old, new, *GATE).status == 0
    assert [gate(old, new, "--tolerate", points).status for points in (10, 40, 0)] == [1, 0, 2]
    assert gate(old, new[3:], "--tolerate", 20).status == 2


def test_python_gives_what_the_commands_print(cli, write):
    old, new = runs([[True]] * 9), runs([[False]] * 9)
    paths = write(old, "old.jsonl"), write(new, "new.jsonl")
    printed = json.loads(cli("compare", *paths, "--json").out)
    assert slipfinder.compare(old, new) == slipfinder.compare(*paths) == printed
    assert (printed["verdict"], printed["gate"]) == ("worse", "fail")
    located = [slipfinder.locate([0.9, 0.1]), slipfinder.locate([0.1, 0.9])]
    assert slipfinder.causes(located)["causes"][0]["runs"] == 2


def passes(old, new, tolerate):
    try:
        return slipfinder.compare(old, new, tolerate=tolerate)["gate"] == "pass"
    except slipfinder.SlipfinderError:
        return False


@st.composite
def two_files(draw):
    tasks, trials = draw(st.integers(3, 12)), draw(st.integers(1, 3))
    outcomes = st.lists(st.booleans(), min_size=trials, max_size=trials)
    old = draw(st.lists(st.just([True] * trials) | outcomes, min_size=tasks, max_size=tasks))
    return runs(old), runs(draw(st.lists(outcomes, min_size=tasks, max_size=tasks)))


@settings(max_examples=150)
@given(two_files(), st.sampled_from([None, 20, 60]), st.sampled_from([0, 1]), st.data())
def test_no_removal_of_failed_runs_opens_a_gate(files, tolerate, side, data):
    thinned = list(files)
    thinned[side] = [each for each in files[side] if each["passed"] or data.draw(st.booleans())]
    assert passes(*files, tolerate) or not passes(*thinned, tolerate)


@given(two_files(), st.sampled_from([None, 40, 60]), st.data())
def test_a_gate_that_passes_would_pass_however_the_missing_runs_had_ended(files, tolerate, data):
    unknown = data.draw(st.lists(st.sampled_from([*files[0], *files[1]]), max_size=3))

    def passes_with(outcomes):
        for each, way in zip(unknown, outcomes, strict=True):
            each["passed"] = way
        return passes(*files, tolerate)

    if passes_with([None] * len(unknown)):
        assert all(map(passes_with, product([True, False], repeat=len(unknown))))

"""Free-form runs through the whole DAG, in this process, on a scripted model."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support import teller
from support.dag import keys_in_a_new_process, run_plan, run_study
from support.responses import chat
from support.server import scripted

import slipfinder
from slipfinder._files import read_json
from slipfinder._models.settings import BACKENDS
from slipfinder._study.params import Params
from slipfinder._study.plan import Plan
from slipfinder._study.store.tables import read_traces

MODEL = {"name": "m", "backend": "teller"}
STORIES = {"model": MODEL, "task": "stories", "depths": [3], "chains_per_depth": 70}


@pytest.fixture(autouse=True)
def _study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(BACKENDS, "teller", teller.__name__)


def study(run, until="repair", **params):
    """Run what is not fresh. Gives the stages that ran, and the traces."""
    return run_study(run, until, **params), read_traces(Path("results/traces/a.parquet"))


def questions(count):
    _, traces = study(STORIES | {"chains_per_depth": count}, until="traces")
    events = [teller.events(trace.problem) for trace in traces]
    starts = [int(next(w for w in t.problem.split() if w.isdigit())) for t in traces]
    answers = [s + sum(int(a + b) for _, a, b in e) for s, e in zip(starts, events, strict=True)]
    rows = zip(traces, answers, strict=True)
    return [{"question": t.problem, "answer": f"Some work.\n#### {a}"} for t, a in rows]


def test_stories_from_the_questions_to_the_report():
    policies = ["vote-3", "weighted-vote-3", "redo-3", "redo-random-3", "restart-3", "stepwise"]
    run = STORIES | {"checks": ["arithmetic"]}
    _, traces = study(run, until="report", repair={"policies": [*policies, "alone"]})
    assert [t.label.first_error for t in traces] == [teller.true_slip(t.problem) for t in traces]

    metrics = json.loads(Path("reports/metrics.json").read_text())["a"]
    assert metrics["answers"]["first-slip"]["wrong_called_clean"]["value"] == 0
    assert "checked" in metrics["localization"]["all"]["first"]
    repair, equal = metrics["repair"], metrics["equal_tokens"]
    assert repair["none"]["accuracy"] == metrics["final_accuracy"]
    assert repair["none"]["tokens"] == 3 * 8 + 3
    assert repair["vote-3"]["tokens"] == 3 * repair["none"]["tokens"]
    assert repair["redo-3"]["tokens"] < repair["restart-3"]["tokens"] < repair["vote-3"]["tokens"]
    assert equal["tokens"] == min(repair[name]["tokens"] for name in policies)
    assert len(equal["policies"]) == 6
    report = Path("reports/report.md").read_text()
    assert "Run a leaves out alone" in report
    assert "Over a restart" in report


def test_no_request_holds_an_answer_or_a_label(write):
    rows = [row | {"answer": "987654"} for row in questions(3)]
    teller.ASKED.clear()
    run = {"model": MODEL, "questions": str(write(rows)), "labels": "rollouts"}
    _, traces = study(run, repair={"policies": ["redo-3", "stepwise"]})
    assert teller.ASKED
    assert "987654" not in repr(teller.ASKED)
    assert not any(trace.label.judges_steps for trace in traces)  # no rollout can get there


def test_other_steps_or_more_questions_need_no_new_pass(write):
    rows = questions(6)
    run, shards = {"model": MODEL, "questions": str(write(rows[:4]))}, {"shard_size": 2}
    assert study(run, "traces", decode=shards)[0].count("decode") == 2
    ran, traces = study(run | {"split": "paragraphs"}, "traces", decode=shards)
    assert (ran, len(traces[0].steps)) == (["traces"], 1)
    write(rows)
    assert study(run, "traces", decode=shards)[0] == ["chains", "decode", "traces"]


def test_a_run_without_labels_reports_answers_repair_and_what_was_cut_off(tmp_path):
    rows = questions(60)
    rows[0]["question"] = rows[0]["question"].replace(". ", ". It sells 1 pens. ", 1)
    pd.DataFrame(rows).to_parquet(tmp_path / "q.parquet")
    run = {"model": MODEL, "questions": "q.parquet", "max_tokens": 27}
    _, traces = study(run, until="report", repair={"policies": ["redo-3", "vote-3"]})
    metrics = json.loads(Path("reports/metrics.json").read_text())["a"]
    assert (metrics["chains"], metrics["cut_off"], metrics["unlabelled"]) == (60, 1, 60)
    assert (metrics["clean_chains"], metrics["verdicts"]) == (0, {})
    assert traces[0].label.answer_correct is False
    assert metrics["answers"]["first-slip"]["auroc"]["value"] > 0.8
    report = Path("reports/report.md").read_text()
    for words in ("noticed?* **Yes.", "The redo-3 policy", "length limit: 1 solution"):
        assert words in report


@pytest.mark.slow
def test_rollouts_find_the_exact_labels_within_their_budget():
    run = STORIES | {"labels": {"name": "rollouts", "samples": 24}}
    _, traces = study(run, until="report")
    erring = [t for t in traces if t.label.first_error]
    assert len(erring) > 20
    assert all(t.label.first_error == teller.true_slip(t.problem) for t in erring)
    (shard,) = (p for p in Path("results/rollouts").iterdir() if "lineage" not in p.name)
    assert max(s["tokens"] for s in read_json(shard)["solutions"].values()) <= 24 * 3 * 27
    assert "labels are estimates" in Path("reports/report.md").read_text()


def test_samples_do_not_depend_on_the_sharding():
    run = STORIES | {"chains_per_depth": 12, "temperature": 1}
    whole, parts = (study(run, "traces", decode={"shard_size": n})[1] for n in (12, 5))
    assert whole == parts != study(run | {"temperature": 0}, "traces")[1]


def test_a_grader_of_ones_own():
    Path("lenient.py").write_text("class All:\n    def is_right(self, text, answer): return True")
    run = STORIES | {"chains_per_depth": 9, "labels": "none"}
    assert not all(t.label.answer_correct for t in study(run, "traces")[1])
    ran, traces = study(run | {"grader": "lenient:All"}, "traces")
    assert ran == ["traces"]
    assert all(trace.label.answer_correct for trace in traces)


def test_a_served_model_thinks_in_one_request_per_solution(write):
    text, bodies = "<think>\nSo 3 * 12 = 36.\nThen 36 - 5 = 29.\n</think>\nThe answer is 29.", []
    with scripted(lambda body: bodies.append(body) or (200, chat(text))) as url:
        file = write([{"question": f"Q{n}", "answer": 29 + n} for n in range(2)])
        run = {"model": {"name": "m", "url": url}, "questions": str(file), "thinking": True}
        _, traces = study(run, "traces")
    assert [body["chat_template_kwargs"] for body in bodies] == [{"enable_thinking": True}] * 2
    assert [trace.label.answer_correct for trace in traces] == [True, False]
    assert [step.confidence < 0.5 for step in traces[0].steps] == [False, True, False]


def test_another_reference_answer_is_graded_again_and_writes_nothing(write):
    rows = questions(3)
    run = {"model": MODEL, "questions": str(write(rows))}
    before = study(run, "traces")[1][0].label
    write([rows[0] | {"answer": "-1" if before.answer_correct else before.read}, *rows[1:]])
    ran, traces = study(run, "traces")
    assert (ran, traces[0].label.answer_correct) == (["traces"], not before.answer_correct)


def test_the_grader_is_no_part_of_what_writes_a_solution(write):
    file = {"model": MODEL, "questions": str(write([{"question": "Q", "answer": 1}]))}
    plan = Plan(Params(runs={"a": STORIES, "b": file, "c": {"model": MODEL, "dataset": "gsm8k"}}))
    keyed = {name for job in (*plan.stage("chains"), *plan.stage("decode")) for name in job.modules}
    assert [name for name in keyed if "grading" in name] == []
    assert all("slipfinder._tasks.grading.answers" in job.modules for job in plan.stage("traces"))


def test_answers_that_cannot_be_read_are_counted_shown_and_warned_of(write):
    rows = [row | {"answer": "B"} for row in questions(4)[:2]] + questions(4)[2:]
    _, traces = study(
        {"model": MODEL, "questions": str(write(rows)), "labels": "rollouts"}, "report"
    )
    metrics = json.loads(Path("reports/metrics.json").read_text())["a"]
    assert [trace.label.is_ungraded for trace in traces] == [True, True, False, False]
    assert not any(t.label.judges_steps or t.label.answer_correct for t in traces[:2])
    assert metrics["ungraded"] == 2
    report = Path("reports/report.md").read_text()
    for words in ("grades be trusted?* **No.", "| q1 | ungraded | B |", traces[2].label.read):
        assert words in report


def test_a_column_that_may_belong_in_the_question_is_warned_of(write):
    row = {"setting": "A stall has 5 figs.", "question": "How many?", "answer": 5, "level": "easy"}
    run = {"model": MODEL, "questions": str(write([row]))}
    (note,) = Plan(Params(runs={"a": run})).stage("report")[0].params.notes
    assert "add 'fields: {context: setting}'" in note
    for context in ("setting", None):
        assert not Plan(Params(runs={"a": run | {"fields": {"context": context}}})).notes


def test_rollouts_that_never_get_there_get_fitting_advice(write):
    rows = [row | {"answer": "987654"} for row in questions(3)]
    study({"model": MODEL, "questions": str(write(rows)), "labels": "rollouts"}, "report")
    report = Path("reports/report.md").read_text()
    assert "3 have rollouts that single out no step; use easier questions" in report
    for words in ("labels: rollouts'", "harder task", "differ in their rendered prompt"):
        assert words not in report


def test_located_redoes_free_text_from_the_fitted_suspect():
    study(STORIES, repair={"policies": ["located", "restart-5"]})
    repair = read_json(Path("results/repair/a.json"))["metrics"]["repair"]
    assert repair["located"]["fixed"] > 0
    assert repair["none"]["tokens"] < repair["located"]["tokens"] < repair["restart-5"]["tokens"]


def test_checks_count_in_a_run_without_step_labels():
    Path("harsh.py").write_text("class Last:\n    def check_trace(self, t): return {4: {'ok': 0}}")
    study(STORIES | {"chains_per_depth": 9, "labels": "none", "checks": ["harsh:Last"]}, "report")
    traces, metrics = (
        slipfinder.results().traces,
        json.loads(Path("reports/metrics.json").read_text()),
    )
    assert {*zip(traces.suspect_checked, traces.verdict_checked, strict=True)} == {(4, "slip")}
    assert metrics["a"]["answers"]["checked"]["right_called_clean"]["value"] == 0


OWN_TASK = """
from slipfinder._tasks.stories.task import Stories

class Mine:
    def draw(self, rng, depth):
        story = Stories().draw(rng, depth)
        return {"question": story["question"], "answer": story["answer"], "blame": depth}

    def first_error(self, drawn, steps, is_right):
        return None if is_right else drawn["blame"]
"""


def test_a_free_form_task_of_ones_own():
    Path("my_task.py").write_text(OWN_TASK)
    run = STORIES | {"task": "my_task:Mine", "chains_per_depth": 12, "max_tokens": 99}
    labels = {(t.label.answer_correct, t.label.first_error) for t in study(run, "traces")[1]}
    assert labels == {(True, None), (False, 3)}


def test_a_stage_that_reruns_pays_only_for_new_requests(write):
    rows, settings = questions(6), {"decode": {"shard_size": 2}, "repair": {"policies": ["vote-3"]}}
    run = {"model": MODEL, "questions": str(write(rows)), "labels": "rollouts"}
    study(run, "repair", **settings)
    teller.ASKED.clear()
    assert "rollouts" in study(run | {"split": "lines"}, "repair", **settings)[0]
    write(rows[1:])
    assert study(run | {"labels": "none"}, "traces", **settings)[0].count("decode") == 3
    assert teller.ASKED == []
    plan = Plan(Params(runs={"a": run}, decode=settings["decode"]))
    records = (read_json(job.record) for job in plan.stage("decode"))
    assert sum(record["ran"]["replies"]["reused"] for record in records) == 5


def test_a_refused_question_is_named_and_left_out(write, capsys):
    with scripted(lambda body: (400, {}) if "Q1" in str(body) else (200, chat())) as url:
        file = write([{"question": f"Q{n}", "answer": 30} for n in range(3)])
        _, traces = study({"model": {"name": "m", "url": url}, "questions": str(file)}, "report")
    assert [trace.id for trace in traces] == ["q1", "q3"]
    assert "'q2' is left out" in capsys.readouterr().out
    assert json.loads(Path("reports/metrics.json").read_text())["a"]["left_out"] == 1


def test_seeds_that_give_the_same_solutions_count_once(write):
    run = {"model": MODEL, "questions": str(write(questions(5))), "sweep": {"seed": [0, 1, 2]}}
    plan = Plan(Params(runs={"a": run}, analysis={"resamples": 100}))
    run_plan(plan, "figures")
    assert read_json(plan.job("localize", "a").outputs[0])["chains"] == 5


@pytest.mark.parametrize("name", ["'helper_of_test'", "'helper_of_' + suffix"])
def test_a_helper_that_is_imported_by_name_is_keyed(name):
    Path("helper_of_test.py").write_text("LEAST = 1")
    Path("by_name.py").write_text(
        "from importlib import import_module\nclass Grader:\n"
        f"    def __init__(self, suffix='test'): self.least = import_module({name}).LEAST\n"
        "    def is_right(self, text, answer): return True"
    )
    Path("params.yaml").write_text(
        json.dumps({"runs": {"a": {"model": "m", "task": "stories", "grader": "by_name:Grader"}}})
    )

    before = keys_in_a_new_process("traces")
    Path("helper_of_test.py").write_text("LEAST = 22")
    assert keys_in_a_new_process("traces") != before


def test_a_job_that_plans_only_its_own_part_gets_the_same_key():
    run = STORIES | {"checks": ["arithmetic"], "labels": "rollouts", "sweep": {"seed": [0, 1]}}
    runs = {"a": run, "b": {"model": MODEL, "task": "totals", "sweep": {"seed": [0, 1]}}}
    params = Params(
        runs=runs, decode={"shard_size": 50}, repair={"policies": ["located", "vote-3"]}
    )
    jobs = Plan(params).jobs.values()
    for job in (job for job in jobs if not job.params.layout.is_shard and job.stage != "report"):
        own = Plan(params, [job.name]).job(job.stage, job.name, job.key)
        assert [gate.key for gate in own.gates] == [gate.key for gate in job.gates]

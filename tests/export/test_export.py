"""Exports, read back by `evaluate` and by the `datasets` library."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from support import teller
from support.dag import run_study
from support.hosted import Hosted, critique
from support.server import scripted

import slipfinder
from slipfinder._models.settings import BACKENDS
from slipfinder._study.store.tables import read_traces

STEPS = ["3 * 4 = 12", "oops: 12 + 5 = 18", "The answer is 18."]
WRONG = {"id": "a", "problem": "How many?", "steps": STEPS}
STORIES = {"model": {"name": "m", "backend": "teller"}, "task": "stories", "depths": [4]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, chdir(tmp_path_factory.mktemp("study")):
        patch.setitem(BACKENDS, "teller", teller.__name__)
        repair = {"policies": ["tested", "redo-3", "vote-3"], "tokens": 150}
        run_study(STORIES | {"chains_per_depth": 30}, repair=repair)
        folder = Path.cwd()
    return folder


@pytest.fixture
def export(cli, tmp_path):
    def export(source, form, name="out.jsonl", options=()):
        done = cli("export", source, "--format", form, "--out", tmp_path / name, *options)
        assert done.status == 0, done.err
        return [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]

    return export


def loaded(path):
    from datasets import Dataset

    return Dataset.from_json(str(path), cache_dir=str(path.parent / "datasets")).to_list()


@pytest.mark.parametrize("form", ["trl", "processbench"])
def test_a_studys_labels_come_back(study, export, tmp_path, form):
    rows = export(study, form)
    assert loaded(tmp_path / "out.jsonl") == rows
    assert {row["label_source"] for row in rows} == {"rule"}
    firsts = [t.label.first_error for t in read_traces(study / "results/traces/a.parquet")]
    erring = list(filter(None, firsts))
    metrics = slipfinder.evaluate(tmp_path / "out.jsonl", checks=["arithmetic"])
    found = metrics["localization"]["all"]
    assert (metrics["chains"], found["n"]) == (30, len(erring))
    assert found["first"]["always-first"] == pytest.approx(erring.count(1) / len(erring), abs=1e-5)
    again = export(tmp_path / "out.jsonl", "processbench", "again.jsonl")
    assert [(row["label"] + 1 or None, row["label_source"]) for row in again] == [
        (first, "rule") for first in firsts
    ]


def test_a_studys_pairs_share_their_kept_steps(study, export, tmp_path):
    rows = export(study, "pairs")
    assert loaded(tmp_path / "out.jsonl") == rows
    traces = {f"a/{t.id}": t for t in read_traces(study / "results/traces/a.parquet")}
    assert any(row["kept_steps"] for row in rows)
    for row in rows:
        answer, kept = traces[row["id"]].label.reference, row["kept_steps"]
        grades = [
            slipfinder.grade(row[key][0]["content"], answer) for key in ("chosen", "rejected")
        ]
        assert grades == [True, False]
        chosen, rejected = (row[key][0]["content"].splitlines() for key in ("chosen", "rejected"))
        assert chosen[:kept] == rejected[:kept]
        assert chosen[kept] != rejected[kept]


@pytest.mark.slow
def test_trl_applies_a_chat_template_to_the_pairs(study, export, tmp_path, smol):
    from trl.data_utils import maybe_apply_chat_template

    export(study, "pairs")
    row = loaded(tmp_path / "out.jsonl")[0]
    turns = {key: row[key] for key in ("prompt", "chosen", "rejected")}
    texts = maybe_apply_chat_template(turns, smol.tokenizer)
    for key, (message,) in turns.items():
        assert message["content"] in texts[key]
        assert message["content"] != texts[key]


def test_a_users_label_goes_before_a_localizers_and_an_unclear_one_is_left_out(cli, write, export):
    log = [WRONG, WRONG | {"id": "b", "first_error": 1}, {"id": "c", "steps": ["2 + 2 = 4"]}]
    rows = cli("locate", write(log), "--check", "arithmetic", "--json").rows()
    assert [row["id"] for row in export(write(rows), "trl")] == ["b"]
    first, second = export(write(rows), "trl", options=["--guesses"])
    assert (first["label_source"], first["labels"]) == ("localizer", [True, False])
    assert (first["prompt"], first["completions"]) == ("How many?", STEPS[:2])
    assert (second["label_source"], second["labels"]) == ("user", [False])


def test_a_files_repairs_become_pairs(cli, write, export):
    new = "3 * 4 = 12\n12 + 5 = 17\nThe answer is 17."  # which repeats the kept step
    with scripted(Hosted(lambda body: critique(body) if "response_format" in body else new)) as url:
        options = "--model", "m", "--url", url, "--check", "critic", "--field", "answer=key"
        wrong = {"problem": "How many?", "solution": "\n".join(STEPS)}
        log = write([wrong | {"key": 17}, wrong | {"key": 18}])
        repaired = cli("repair", log, *options, "--max-tokens", "700", "--json").rows()
    (row,) = export(write(repaired), "pairs")
    assert (row["label_source"], row["kept_steps"]) == ("rule", 1)
    assert row["prompt"] == [{"role": "user", "content": "How many?"}]
    assert row["chosen"][0]["content"].split() == new.split()
    assert row["rejected"] == [{"role": "assistant", "content": wrong["solution"]}]


@pytest.mark.parametrize(
    ("record", "form", "said"),
    [
        (WRONG, "trl", "locate --json"),
        (WRONG, "pairs", "input.jsonl:1: no 'text'"),
        (WRONG | {"label": 1, "export_version": 2}, "trl", "upgrade slipfinder"),
        ({"steps": STEPS, "first_error": 1}, "trl", "no question"),
        ({"confidences": [0.5], "first_error": 1}, "trl", "no text"),
    ],
)
def test_with_nothing_to_export_an_earlier_export_stays(cli, write, export, record, form, said):
    export(write([WRONG | {"first_error": 2}]), "trl")
    out = write([record]).with_name("out.jsonl")
    before = out.read_bytes()
    done = cli("export", write([record]), "--format", form, "--out", out)
    assert (done.status, out.read_bytes()) == (2, before)
    assert said in done.err


def test_a_broken_line_is_named(cli, write, tmp_path):
    done = cli("export", write('{"id": 1,}'), "--format", "pairs", "--out", tmp_path / "out")
    assert "input.jsonl:1: not valid JSON" in done.err


def test_another_file_is_not_replaced(cli, write):
    notes, log = write("mine", "notes.txt"), write([WRONG | {"first_error": 2}])
    assert cli("export", log, "--format", "trl", "--out", notes).status == 2
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("command", [["evaluate"], ["calibrate", "--out", "fit.json"]])
def test_nothing_is_scored_against_a_guess(cli, write, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    guess = WRONG | {"label": 1, "export_version": 1, "label_source": "localizer"}
    located = cli("locate", write([guess]), "--check", "arithmetic", "--json").rows()
    for rows in ([guess], located):
        done = cli(*command, write(rows), "--check", "arithmetic")
        assert (done.status, "guesses" in done.err) == (2, True)


def test_a_stored_record_chooses_no_module(study, cli, tmp_path):
    copy = shutil.copytree(study, tmp_path / "study")
    (copy / "planted.py").write_text("open('ran', 'w')")
    (copy / "params.yaml").write_text("runs: {a: {model: m, task: stories}}")
    record = copy / "results/repair/a.lineage.json"
    record.write_text(record.read_text().replace('"math"', '"planted:Grader"'))
    done = cli("export", copy, "--format", "pairs", "--out", tmp_path / "pairs.jsonl")
    assert (done.status, (copy / "ran").exists()) == (2, False)

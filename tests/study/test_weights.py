"""Which weights a study's shards come from, and what happens where they are absent."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.dag import run_plan, run_study
from support.server import scripted

import slipfinder
from slipfinder._errors import SlipfinderError
from slipfinder._study.load import load_params
from slipfinder._study.plan import Plan

TOTALS = {"task": {"name": "totals", "digits": 1}, "depths": [2], "chains_per_depth": 2}


@pytest.fixture(autouse=True)
def _in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(model, until="traces", **settings):
    params = {"runs": {"a": TOTALS | {"model": model} | settings}, "decode": {"shard_size": 2}}
    Path("params.yaml").write_text(yaml.safe_dump(params | {"analysis": {"resamples": 100}}))
    return run_plan(Plan(load_params()), until)


def revisions():
    records = Path("results/logits").glob("*.lineage.json")
    return [json.loads(path.read_text())["ran"]["revision"] for path in records]


@pytest.fixture
def hub(tiny_folder, tmp_path, monkeypatch):
    """A hub with one model, whose main branch can be moved."""
    main = ["first"]
    for commit in ("first", "second"):
        shutil.copytree(tiny_folder, tmp_path / "snapshots" / commit)
    found = lambda name, revision, *_, **__: tmp_path / "snapshots" / (revision or main[0])  # noqa: E731
    monkeypatch.setattr("slipfinder._models.hub._snapshot", found)
    return main


@pytest.mark.parametrize("is_pulled", [False, True])
def test_a_hub_model_stays_at_the_revision_of_its_first_use(hub, is_pulled):
    run("org/model")
    hub[0] = "second"
    if is_pulled:
        shutil.rmtree(".slipfinder")
    run("org/model", chains_per_depth=4)
    assert revisions() == ["first", "first"]


def test_shards_of_two_revisions_are_never_analysed_together(hub):
    run("org/model", chains_per_depth=4)
    record = next(Path("results/logits").glob("*.lineage.json"))
    record.write_text(record.read_text().replace('"first"', '"second"'))
    Path("results/traces/a.parquet").unlink()
    with pytest.raises(SlipfinderError, match="two sets of weights"):
        run("org/model", chains_per_depth=4)


def test_a_server_that_has_other_weights_by_now_is_refused():
    def answer(body):
        logprobs = {"tokens": ["So 4."], "token_logprobs": [-0.1]}
        return 200, {"choices": [{"message": {"content": "So 4."}, "logprobs": logprobs}]}

    entry = {"id": "m", "root": "one"}
    with scripted(answer, models=lambda: [entry]) as url:
        run({"name": "m", "url": url}, task="stories")
        entry["root"] = "two"
        with pytest.raises(SlipfinderError, match="now has another 'm'"):
            run({"name": "m", "url": url}, task="stories", chains_per_depth=4)


@pytest.mark.parametrize("name", ["checkpoints/step-9", "./model"])
def test_results_stay_valid_where_their_checkpoint_is_absent(tiny_folder, cli, name):
    shutil.copytree(tiny_folder, name)
    run(name, "report")
    shutil.rmtree(Path(name).parts[0])
    assert (cli("verify").status, cli("prune", "--delete").out) == (0, "")
    with pytest.raises(SlipfinderError, match="there is no model in the folder"):
        run(name, chains_per_depth=4)


def test_prune_spares_the_logits_of_a_folder_that_it_cannot_find(tiny_folder, cli):
    shutil.copytree(tiny_folder, "one")
    run("one")
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace("one", "renamed"))
    cli("prune", "--delete")
    assert len(list(Path("results/logits").glob("*.safetensors"))) == 1


def test_results_name_the_signal_that_they_rest_on(tiny_folder):
    run_study(TOTALS | {"model": str(tiny_folder), "chains_per_depth": 30}, signal="margin")
    lines = Path("reports/report.md").read_text().splitlines()
    published = "| Mean confidence at step 1 | 0.66 |", "| Mean confidence at step 7 | 0.96 |"
    report = "\n".join(line for line in lines if line not in published)
    assert ("Mean 'margin'" in report, "Mean confidence" in report) == (True, False)
    assert set(slipfinder.results().steps["signal"]) == {"margin"}


def test_the_commands_that_rebuild_a_report_stop_at_the_first_failure(tiny_folder):
    run(str(tiny_folder), "report")
    (commands,) = re.findall(r'id="commands"[^>]*>([^<]*)', Path("reports/report.html").read_text())
    Path("params.yaml").write_text("mine")
    script = f"slipfinder() {{ false; }}; snakemake() {{ touch ran; }}\n{html.unescape(commands)}"
    subprocess.run(["sh", "-c", script], check=False)
    assert (Path("params.yaml").read_text(), Path("ran").exists()) == ("mine", False)


def test_no_override_of_direction_reaches_a_report(cli, write):
    rows = [{"confidences": [0.5], "first_error": 1, "model": "a\u202eb"}]
    assert cli("evaluate", write(rows), "--out", "report").status == 0
    assert not any(
        "\u202e" in Path("report", f"report.{kind}").read_text() for kind in ("md", "html")
    )
